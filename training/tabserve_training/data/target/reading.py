"""Reading the target column. This is where its family is chosen; from here on the family answers for itself."""

from __future__ import annotations

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.families import family_of
from tabserve.families.amounts import Amounts
from tabserve.families.binary import likely_adverse
from tabserve.families.target import Target, Task
from tabserve.tables.options import TableError
from tabserve_training.data.columns import Column
from tabserve_training.data.fields import beyond_limits, check_size
from tabserve_training.data.kinds import stray_error
from tabserve_training.data.target.classes import MIN_CLASS_ROWS, is_numeric, named_class, rarest, read_classes
from tabserve_training.data.target.costs import takes_recoveries
from tabserve_training.data.target.wording import possible_outcomes
from tabserve_training.spec.spec import AUTO, SpecError, TargetSpec

MIN_ROWS = 20

Reading = tuple[Target, Floats, list[str]]
"""The target, each row's value or class position (NaN where a row is left out), and notes for the user."""


def read_target(spec: TargetSpec, column: Column) -> Reading:
    filled = int(np.sum(~column.gaps))
    if filled < MIN_ROWS and (spec.task == "regression" or len(column.lines) < MIN_ROWS):
        raise _too_few(column, filled)
    task = spec.task or _guess_task(spec, column)
    read = _read_amounts if task == "regression" else _read_classes
    target, values, notes = read(spec, column)
    usable = int(np.sum(~np.isnan(values)))
    if usable < MIN_ROWS:
        raise _too_few(column, usable)
    return target, values, notes


def _too_few(column: Column, rows: int) -> TableError:
    return TableError(f"Too few rows: {rows} have a value for '{column.name}', and training needs at least {MIN_ROWS}.")


def _guess_task(spec: TargetSpec, column: Column) -> Task:
    if spec.implies_regression:
        return "regression"
    if spec.labels or spec.positive or not is_numeric(column):
        return "multiclass"
    _, counts = np.unique(column.numbers[~np.isnan(column.numbers)], return_counts=True)
    if len(counts) <= 2:
        return "multiclass"
    # A stray 9 among many 0s and 1s is reported as a class too rare to learn, and does not make a regression.
    *strays, second, _ = np.sort(counts)
    return "multiclass" if sum(strays) < min(MIN_CLASS_ROWS, second / MIN_CLASS_ROWS) else "regression"


def _read_amounts(spec: TargetSpec, column: Column) -> Reading:
    values = column.numbers
    strays = column.strays(values)
    if not is_numeric(column):
        raise TableError(f"Regression needs numbers, but '{column.name}' holds {column.cite(strays)}.")
    if len(strays):
        raise stray_error(column, values, "numbers", "; if they are classes, pass --task multiclass")
    if np.nanmin(values) == np.nanmax(values):
        raise TableError(f"The target '{column.name}' has a single value, so there is nothing to predict.")
    check_size(column, values)
    _refuse_class_keys(spec, "a number")

    described = spec.model_dump(include={"unit", "description", "min", "max", "power", "cap"})
    described["blank_is_zero"] = spec.blank == "zero"
    target = Target(column=column.name, family=spec.family or "gaussian", **described)
    family = family_of(target)
    assert isinstance(family, Amounts)
    costs = values.clip(min=0) if takes_recoveries(target) else values
    if len(impossible := np.flatnonzero(family.impossible(costs))):
        raise TableError(
            f"The family {target.family} is for {possible_outcomes(family)}, "
            f"but '{column.name}' holds {column.cite(impossible)}. "
            "Correct those cells, or choose another --family."
        )
    notes = [] if spec.exposure else beyond_limits(column, costs, spec.min, spec.max)
    return target, values, notes


def _read_classes(spec: TargetSpec, column: Column) -> Reading:
    sizes, values, notes = read_classes(spec, column)
    described = spec.model_dump(include={"unit", "description"})
    described |= {"column": column.name, "classes": tuple(sizes)}
    if len(sizes) == 2:
        rarer = rarest(sizes)
        (commoner,) = sizes.keys() - {rarer}
        named = named_class(sizes, "adverse", spec.adverse)
        adverse = named.label if named else likely_adverse(rarer.label, commoner.label)
        threshold = 0.5 if spec.threshold == AUTO else spec.threshold
        return Target(family="binary", adverse=adverse, threshold=threshold, **described), values, notes
    if spec.task == "binary":
        raise TableError(f"A binary target has two classes, but '{column.name}' has {len(sizes)}: use multiclass.")
    _refuse_class_keys(spec, f"{len(sizes)} classes")
    return Target(family="multiclass", **described), values, notes


def _refuse_class_keys(spec: TargetSpec, holds: str) -> None:
    if spec.adverse is not None:
        raise SpecError(f"Only a target of two classes has an adverse one, and '{spec.column}' is {holds}.")
