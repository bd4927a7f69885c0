"""Opening a project by a model's name, or by a table from which a spec is inferred."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tabserve.common.errors import TabserveError, listing
from tabserve.common.notes import Concern, Note
from tabserve.store.folder import Store, examples_folder
from tabserve.tables.options import ReadOptions
from tabserve.tables.readers.source import Source
from tabserve.tables.readers.table import Table
from tabserve_training.data.columns import RawTable, load_table
from tabserve_training.data.counts import written_out
from tabserve_training.data.filtering import filtered
from tabserve_training.project.amending import amended
from tabserve_training.project.drafting import draft_with_statements
from tabserve_training.project.perils.opening import part_project
from tabserve_training.project.project import Project, make_project
from tabserve_training.project.sources import as_source, spec_path, spec_table, table_location
from tabserve_training.project.writing import new_spec, save_spec
from tabserve_training.spec.overrides import Overrides
from tabserve_training.spec.reading import parse_spec, read_spec_text
from tabserve_training.spec.spec import SPEC_FILE, Spec, TableSpec


def model_name(file: Path) -> str:
    stem = re.sub(r"(\.(csv|tsv|tab|txt|dat|data|xlsx|parquet))?(\.gz)?$", "", file.name, flags=re.IGNORECASE)
    return re.sub(r"[^\w-]+", "-", stem.lower()).strip("-")[:80] or "model"


class Subject(NamedTuple):
    """What is to be trained."""

    name: str
    table: Path | Source | None
    is_by_name: bool
    """Whether it must have a spec already."""


def open_project(store: Store, subject: Subject, options: ReadOptions, overrides: Overrides) -> Project:
    name, table, is_by_name = subject
    if is_by_name or table is None:
        return open_named(store, name, table, options, overrides, adopt_example=True)
    if not overrides.target:
        names = Table(as_source(table), options).names
        raise TabserveError(f"Say which column to predict with --target. The columns are: {listing(names, 40)}.")
    return open_file(store, name, table, options, overrides)


def subject_of(store: Store, source: str, name: str | None, data: Path | None, overrides: Overrides) -> Subject:
    """`source` is a model's name, or a table's path."""
    file = Path(source)
    has_spec = file.name == source and _has_spec(store, source)
    is_like_a_table = file.is_file() or bool(file.suffix) or any(file.glob("*.parquet"))
    if (overrides.target and (file.is_file() or not has_spec)) or (is_like_a_table and not has_spec):
        if data:
            raise TabserveError("Give the table once: either 'train FILE --target COLUMN' or 'train NAME --data FILE'.")
        return Subject(name or model_name(file), file, is_by_name=False)
    if name:
        raise TabserveError("--name names a new model, in 'tabserve train FILE --target COLUMN --name NAME'.")
    return Subject(source, data, is_by_name=True)


def open_named(
    store: Store,
    name: str,
    data: Path | Source | None = None,
    options: ReadOptions | None = None,
    overrides: Overrides | None = None,
    *,
    adopt_example: bool = False,
    saves: bool = True,
) -> Project:
    """Use the model's own spec. `overrides` are written into it, and the user's other edits stay."""
    path = spec_path(store, name, adopt_example)
    text = read_spec_text(path)
    spec = parse_spec(text, path)
    if spec.part:
        return part_project(store, path, data, overrides)
    if spec.claims:
        raise TabserveError(f"'{name}' adds up its parts, and this needs one of those. 'tabserve models' lists them.")
    opened = spec_table(spec, path.parent, data, options)
    table = filtered(opened.load(), (overrides and overrides.where) or spec.table.where)
    table = written_out(table, _count_column(spec, table, overrides or Overrides()))
    changed, notes = amended(text, path, table, options if opened.is_own else None, overrides)
    project = make_project(name, changed, path, table, opened.is_own, notes, opened.reopen)
    if saves and overrides and changed != text:
        save_spec(path, changed)
    return project


def open_without(store: Store, name: str, data: Path | None, options: ReadOptions, columns: Sequence[str]) -> Project:
    """As `--ignore` would make it, but the spec stays as it is."""
    return open_named(store, name, data, options, Overrides(ignore=columns), saves=False)


def open_file(store: Store, name: str, file: Path | Source, options: ReadOptions, overrides: Overrides) -> Project:
    """Infer a spec and write it down, unless the model has one already."""
    path = store.folder(name) / SPEC_FILE
    if path.exists():
        return open_named(store, name, file, options, overrides)
    table = filtered(load_table(as_source(file), options, overrides.columns), overrides.where)
    table = written_out(table, overrides.count)
    place = table_location(file, store, name) if isinstance(file, Path) else None
    spec, notes = draft_with_statements(table, overrides, TableSpec(path=place, **options.model_dump()))
    text = new_spec(spec)
    notes.append(Note(f"The spec is in {path}: edit it, then run 'tabserve train {name}'.", Concern.NEXT))
    reopen = partial(Table, as_source(file), options, expected=overrides.columns)
    project = make_project(name, text, path, table, True, notes, reopen)
    if store.add_file(name, SPEC_FILE, text.encode()):
        return project
    return open_named(store, name, file, options, overrides)  # another training wrote its spec meanwhile


def _has_spec(store: Store, name: str) -> bool:
    return any((root / name / SPEC_FILE).is_file() for root in (store.root, examples_folder()))


def _count_column(spec: Spec, table: RawTable, overrides: Overrides) -> str | None:
    is_now_the_weight = overrides.weight and table.require("weight column", overrides.weight).name == spec.table.count
    return overrides.count or (None if is_now_the_weight else spec.table.count)
