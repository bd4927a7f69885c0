"""The columns that say how much a row counts: its exposure, offset and weight."""

from __future__ import annotations

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.fields.field import PER_YEAR, ExposureUnit, Field
from tabserve.tables.options import TableError
from tabserve_training.data.columns import Column
from tabserve_training.data.fields import check_size
from tabserve_training.data.kinds import stray_error

_EXPOSURE_REACH = 1000  # a fleet is many policies, but not so many that its answer overflows


def read_amounts(column: Column, role: str) -> Floats:
    """An exposure's or a weight's numbers, with NaN for a gap."""
    values = column.numbers
    if len(column.strays(values)):
        raise stray_error(column, values, "numbers", f", since it is the {role}")
    check_size(column, values)
    return values


def read_weights(column: Column) -> Floats:
    weights = read_amounts(column, "weight")
    unusable = np.flatnonzero(~(weights >= 0))
    if len(unusable):
        raise TableError(f"Every row needs a weight of 0 or more, but '{column.name}' holds {column.cite(unusable)}.")
    return weights


def as_exposure(field: Field, values: Floats, unit: ExposureUnit | None) -> Field:
    """The field as requests see it: optional, and then a year, or one unit of what is no length of time."""
    year = PER_YEAR[unit or "years"]
    longest = max(float(values.max()), year)
    limits = {"min": 0.0, "max": _EXPOSURE_REACH * longest, "range": (0.0, longest)}
    kind = {"role": "exposure", "optional": True, "type": "number", "monotone": None, "flat": False}
    units = {"exposure_unit": unit, "unit": field.unit or unit, "example": year}
    return field.model_copy(update=limits | kind | units)


def as_offset(field: Field, column: Column, values: Floats) -> Field:
    """An input that every request gives, and from which nothing is learned."""
    if len(unusable := np.flatnonzero(~(values > 0))):
        raise TableError(f"Every row needs an offset above 0, but '{column.name}' holds {column.cite(unusable)}.")
    lowest = max(field.min or 0.0, 0.0)
    return field.model_copy(update={"optional": False, "monotone": None, "flat": False, "min": lowest})
