"""What the user asked to have monitored."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from tabserve.tables.options import ReadOptions


@dataclass(frozen=True)
class Question:
    log: Path
    outcomes: Path | None = None
    options: ReadOptions = field(default_factory=ReadOptions)
    on: str | None = None
    """The column of the outcomes that holds the id."""
    window: int | None = None
    """The months that an outcome takes to be known."""
    as_of: date | None = None
    """The day up to which the outcomes are complete."""
    outcome_date: str | None = None
    time: str | None = None
    """The field that dates a decision, in place of the log's own time."""
    output: str | None = None
    """A policy's price."""
