"""What a spec says of a second table, with a row a claim, and how a part of a premium inherits that spec."""

from __future__ import annotations

import datetime
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from tabserve.common.errors import listing
from tabserve.common.frozen import Frozen
from tabserve.common.names import fold
from tabserve.tables.options import ReadOptions

RISK_PREMIUM = "risk_premium"
"""The output of the policy that adds the perils up."""
Measure = Literal["frequency", "severity"]
Treatment = Literal["load", "drop"]
Document = dict[str, Any]

_OWN_SECTIONS = ("title", "description", "part", "target", "fields", "rating", "recipes")
_OWN_TARGET_KEYS = ("description", "cap", "develop", "trend", "as_of")


class ClaimsSpec(ReadOptions):
    path: str | None = None
    on: tuple[str, ...] = Field(min_length=1)
    """Each a column of both tables, or POLICIES'=CLAIMS'."""
    peril: str | None = None
    date: str | None = None
    start: str | None = None
    """This and `end` are columns of the policies. It may hold calendar years."""
    end: str | None = None
    since: datetime.date | None = None
    until: datetime.date | None = None
    """The first and last days whose claims the table has. Cover on other days is no exposure."""
    where: str | None = None
    unmatched: Treatment | None = None
    outside: Treatment | None = None
    cover: dict[str, str] = Field(default_factory=dict)
    """For a peril, the condition under which a policy holds it."""

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.since and self.until and self.until < self.since:
            raise ValueError("until is before since")
        return self


class PartSpec(Frozen):
    of: str = Field(pattern=r"^\w[\w.-]*$")
    peril: str = ""
    measure: Measure


def inherited(whole: Document, part: Document, measure: Measure) -> Document:
    """The spec of a part in full. Raises `ValueError`."""
    foreign = [key for key in part if key not in _OWN_SECTIONS]
    if not isinstance(part.get("target", {}), dict):
        return part
    foreign += [f"target.{key}" for key in part.get("target", {}) if key not in _OWN_TARGET_KEYS]
    if foreign:
        raise ValueError(f"{listing(foreign)} must be the same in all parts, so it belongs in the whole's spec")
    shared = {key: value for key, value in whole.items() if key not in ("title", "description")}
    return _merged(shared | {"target": _target(whole, measure)}, part)


def _target(whole: Document, measure: Measure) -> Document:
    """Claims that are still to come are more claims, and a trend is in their cost."""
    target = whole["target"]
    if measure == "severity":
        kept = {key: target[key] for key in ("column", "unit", "cap", "trend", "as_of") if key in target}
        return kept | {"task": "regression", "family": "gamma", "min": 0}
    kept = {key: target[key] for key in ("exposure", "exposure_unit", "offset", "develop", "as_of") if key in target}
    kept |= {"trend": 0} if "trend" in target else {}
    columns = {fold(field.get("column", name)) for name, field in whole["fields"].items()}
    column = "matched claims" if "claims" in columns else "claims"
    return kept | {"column": column, "task": "regression", "family": "poisson", "min": 0}


def _merged(base: Document, changes: Document) -> Document:
    merged = dict(base)
    for key, value in changes.items():
        are_sections = isinstance(value, dict) and isinstance(base.get(key), dict) and key != "develop"
        merged[key] = _merged(base[key], value) if are_sections else value
    return merged
