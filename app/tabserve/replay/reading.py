"""Reading a decision log, a few lines at a time."""

from __future__ import annotations

import gzip
import io
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from tabserve.common.errors import NotFound, TabserveError

_FILE_NAME = re.compile(r".*\.jsonl([.-][\d-]+)?(\.gz)?")  # logrotate adds a number or a date
_BATCH_LINES = 2000
_EXAMPLES = 10
_EXPLANATION = ("explains", "baseline", "reasons", "adverse_reasons")


class Decision(BaseModel, strict=True):
    """One line of the log."""

    request_id: str | None = None
    model: str
    version: int
    trial: bool = False
    inputs: dict[str, Any]
    answer: dict[str, Any]


@dataclass(frozen=True)
class Batch:
    """Decisions of one version, all with reasons or all without."""

    model: str
    version: int
    explained: bool
    decisions: dict[str, Decision]
    """By their file and line, in words."""


@dataclass
class Findings:
    """A count with its first few cases, so that memory stays flat."""

    count: int = 0
    examples: list[str] = field(default_factory=list)

    def add(self, case: str) -> None:
        self.count += 1
        if len(self.examples) < _EXAMPLES:
            self.examples.append(case)


class LogReader:
    def __init__(self, location: Path) -> None:
        """`location` is the log's folder, or one of its files."""
        if not location.exists():
            raise NotFound(f"The decision log '{location}' does not exist.")
        self.files = _files_in(location) if location.is_dir() else [location]
        self.cut_short = Findings()
        self.damaged = Findings()
        self.earlier_reasons = 0
        """The decisions whose reasons came from an earlier release's method. They are read without them."""

    def batches(self, only_model: str | None = None) -> Iterator[Batch]:
        lines = self._decisions()
        while some := list(islice(lines, _BATCH_LINES)):
            alike: dict[tuple[str, int, bool], dict[str, Decision]] = defaultdict(dict)
            for place, decision in some:
                if only_model in (None, decision.model):
                    self._drop_earlier_reasons(decision.answer)
                    alike[decision.model, decision.version, "reasons" in decision.answer][place] = decision
            for key, decisions in alike.items():
                yield Batch(*key, decisions)

    def _drop_earlier_reasons(self, answer: dict[str, Any]) -> None:
        """Releases before 0.3.0 did not say whom they compared a row with."""
        if "explains" in answer and "compared_with" not in answer:
            self.earlier_reasons += 1
            for key in _EXPLANATION:
                answer.pop(key, None)

    def _decisions(self) -> Iterator[tuple[str, Decision]]:
        for path in self.files:
            for number, line in enumerate(_lines(path), start=1):
                place = f"{path}, line {number}"
                try:
                    yield place, Decision.model_validate_json(line)
                except ValidationError:
                    if not line.endswith(b"\n"):
                        self.cut_short.add(place)
                    elif line.strip():
                        self.damaged.add(place)


def _files_in(folder: Path) -> list[Path]:
    """Unlike a glob, this fails on a folder that may not be read."""
    files = []
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name == "lost+found":
            continue
        if path.is_dir():
            files += _files_in(path)
        elif _FILE_NAME.fullmatch(path.name):
            files.append(path)
    return files


def _lines(path: Path) -> Iterator[bytes]:
    with opened(path) as file:
        yield from file


@contextmanager
def opened(path: Path) -> Iterator[io.BufferedIOBase]:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise TabserveError(f"'{path}' is a damaged gzip file ({error}).") from None
