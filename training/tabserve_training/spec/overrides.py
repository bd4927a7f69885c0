"""What the user said on the command line, which overrules inference and amends a spec."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date as Date
from typing import Literal

from tabserve.families.target import Task
from tabserve.fields.field import ExposureUnit


@dataclass(frozen=True)
class Overrides:
    target: str | None = None
    task: Task | None = None
    ignore: Sequence[str] = ()
    id: str | None = None
    protect: Sequence[str] = ()
    use: Sequence[str] = ()
    """Columns that would otherwise be protected."""
    control: Sequence[str] = ()
    increasing: Sequence[str] = ()
    decreasing: Sequence[str] = ()
    free: Sequence[str] = ()
    require: Sequence[str] = ()
    category: Sequence[str] = ()
    number: Sequence[str] = ()
    date: Sequence[str] = ()
    text: Sequence[str] = ()
    derive: Sequence[str] = ()
    """Each as NAME=FORMULA."""
    formula_only: Sequence[str] = ()
    """Columns that are to move the answer only through a formula."""
    special: Sequence[str] = ()
    """Codes among numbers, each as COLUMN=VALUE."""
    missing: Sequence[str] = ()
    """Values that mean a gap: VALUE in any column, or COLUMN=VALUE."""
    family: str | None = None
    exposure: str | None = None
    exposure_unit: ExposureUnit | None = None
    offset: str | None = None
    cap: float | None = None
    blank: Literal["zero", "unknown"] | None = None
    develop: Sequence[str] | Mapping[str | int, float] = ()
    """Each as PERIOD=FACTOR. They take the place of all that the spec has."""
    trend: float | str | None = None
    """In percent, with or without the sign."""
    as_of: Date | str | None = None
    adverse: str | None = None
    threshold: float | None = None
    weight: str | None = None
    count: str | None = None
    group: str | None = None
    time: str | None = None
    shuffle: bool = False
    where: str | None = None

    @property
    def columns(self) -> list[str]:
        single = filter(None, [self.target, self.exposure, self.offset, self.weight, self.count, self.group, self.time])
        return [
            *single,
            *self.ignore,
            *filter(None, [self.id]),
            *self.protect,
            *self.control,
            *self.category,
            *self.number,
            *self.date,
            *self.text,
        ]
