"""The document's prose: the Markdown files beside this one, filled in for this server."""

from __future__ import annotations

import json
import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from importlib.resources import files
from string import Template
from urllib.parse import quote

from tabserve.api.openapi import meanings
from tabserve.api.openapi.examples import Example
from tabserve.api.prediction.call import MAX_CELLS
from tabserve.api.schemas import markdown_text
from tabserve.api.settings import Settings
from tabserve.api.v2.metadata import DATATYPES
from tabserve.model.predictor import Predictor


def introduction(settings: Settings, examples: Sequence[Example]) -> str:
    keys = "`Bearer` and your key, on every route but the probes" if settings.api_keys else "This server needs no key"
    return _filled(
        "introduction.md",
        command=_command(min(examples, key=lambda example: len(example.row), default=None), settings),
        warnings=_lines((f"`{code}`", meaning) for code, meaning in meanings.WARNINGS.items()),
        keys=keys,
        limits=_lines(_limits(settings)),
    )


def file_rules(model: Predictor) -> str:
    columns = defaultdict(list)
    for name in model.table_columns(explain=True):
        columns[meanings.of_column(name)].append(name)
    added = [(_names(names), meaning) for meaning, names in columns.items()]
    return _filled("files.md", needed=_names(field.name for field in model.inputs), added=_lines(added))


def tensor_rules() -> str:
    return _filled("tensors.md", datatypes=_lines((kind, f"`{datatype}`") for kind, datatype in DATATYPES.items()))


def _command(example: Example | None, settings: Settings) -> str:
    name, row = (example.model.name, example.row) if example else ("MODEL", {"FIELD": 1})
    key = ' -H "Authorization: Bearer $KEY"' if settings.api_keys else ""
    # As JSON's escape, a backtick in a table's words cannot end the block of code.
    body = json.dumps(row, ensure_ascii=False).replace("`", r"\u0060")
    return f'curl "$SERVER/predict/{quote(name)}"{key} -d {shlex.quote(body)}'


def _limits(settings: Settings) -> list[tuple[str, ...]]:
    return [
        ("A body, also once decompressed", f"{settings.max_body_mb:g} MB", "413"),
        ("Rows in a batch or a file", f"{settings.max_rows:,}", "413"),
        ("Rows with `explain=true`", f"{settings.max_explain_rows:,}", "413"),
        ("Cells in a batch, and in its answer", f"{MAX_CELLS:,}", "413"),
        ("An answer", f"{settings.max_answer_mb:g} MB", "413"),
        ("Large batches waiting for a worker", f"{settings.max_queue_jobs:,}, in {settings.max_queue_mb:g} MB", "503"),
        ("Time to send the headers, or each 64 KB", f"{settings.client_seconds:g} seconds", "408"),
        ("An idle connection", f"{settings.idle_seconds:g} seconds", "Closed"),
    ]


def _names(names: Iterable[str]) -> str:
    return ", ".join(markdown_text(" ".join(name.split())) for name in names)


def _lines(rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _filled(name: str, **parts: str) -> str:
    return Template(files("tabserve.api.openapi").joinpath(name).read_text("utf-8")).substitute(parts)
