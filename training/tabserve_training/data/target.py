"""Reading the target column: its task, its classes and its values."""

from __future__ import annotations

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.errors import listing
from tabserve.common.names import category_key
from tabserve.families import family_of
from tabserve.families.target import Target, Task
from tabserve.fields.field import Level
from tabserve.tables.numbers import FILE_GAPS
from tabserve.tables.options import TableError
from tabserve_training.data.columns import Column, RawTable
from tabserve_training.data.fields import beyond_limits, check_size
from tabserve_training.data.kinds import natural_order, stray_error
from tabserve_training.spec.overrides import Overrides
from tabserve_training.spec.spec import SpecError, TargetSpec

MIN_ROWS = 20
MIN_CLASS_ROWS = 5  # one for each fold
MAX_CLASSES = 100
_POSITIVE = ("1", "true", "yes", "y", "t", "approved", "accepted", "positive", "ja", "oui", "是", "예")


def infer_target(table: RawTable, overrides: Overrides) -> TargetSpec:
    assert overrides.target is not None
    column = table.require("target column", overrides.target)
    target, values, _ = read_target(TargetSpec(column=column.name, task=overrides.task), column)
    task = family_of(target).task
    if task == "regression":
        lowest = 0 if np.nanmin(values) >= 0 else None
        return TargetSpec(column=column.name, task=task, min=lowest, unit=column.unit)
    positive = target.classes[1].code if task == "binary" else None
    return TargetSpec(column=column.name, task=task, positive=positive)


def read_target(spec: TargetSpec, column: Column) -> tuple[Target, Floats, list[str]]:
    """The target, each row's value or class position (NaN where a row is left out), and notes for the user."""
    if (filled := int((~column.gaps).sum())) < MIN_ROWS and (spec.task == "regression" or len(column.lines) < MIN_ROWS):
        raise _too_few(column, filled)
    task = spec.task or _guess_task(spec, column)
    described = spec.model_dump(include={"unit", "description", "threshold"})
    described["column"] = column.name
    notes: list[str] = []
    if task == "regression":
        values = _numbers(column)
        check_size(column, values)
        notes = beyond_limits(column, values, spec.min, spec.max)
        target = Target(family="gaussian", min=spec.min, max=spec.max, **described)
    else:
        classes, values, notes = _classes(spec, column)
        if task == "binary" and spec.task and len(classes) > 2:
            raise TableError(
                f"A binary target has two classes, but '{column.name}' has {len(classes)}: use multiclass."
            )
        target = Target(family="binary" if len(classes) == 2 else "multiclass", classes=tuple(classes), **described)
    if (usable := int((~np.isnan(values)).sum())) < MIN_ROWS:
        raise _too_few(column, usable)
    return target, values, notes


def _too_few(column: Column, rows: int) -> TableError:
    return TableError(f"Too few rows: {rows} have a value for '{column.name}', and training needs at least {MIN_ROWS}.")


def _is_numeric(column: Column) -> bool:
    return bool((~np.isnan(column.numbers)).sum() > (~column.gaps).sum() / 2)


def _guess_task(spec: TargetSpec, column: Column) -> Task:
    if spec.labels or spec.positive or not _is_numeric(column):
        return "multiclass"
    counts = np.sort(np.unique(column.numbers[~np.isnan(column.numbers)], return_counts=True)[1])
    # A stray 9 among many 0s and 1s is reported as a class too rare to learn, and does not make a regression.
    is_binary = len(counts) <= 2 or counts[:-2].sum() < min(MIN_CLASS_ROWS, counts[-2] / MIN_CLASS_ROWS)
    return "multiclass" if is_binary else "regression"


def _numbers(column: Column) -> Floats:
    values = column.numbers
    if not _is_numeric(column):
        raise TableError(f"Regression needs numbers, but '{column.name}' holds {column.cite(column.strays(values))}.")
    if len(column.strays(values)):
        raise stray_error(column, values, "numbers", "; if they are classes, pass --task multiclass")
    if np.nanmin(values) == np.nanmax(values):
        raise TableError(f"The target '{column.name}' has a single value, so there is nothing to predict.")
    return values


def _classes(spec: TargetSpec, column: Column) -> tuple[list[Level], Floats, list[str]]:
    # Among words NA and None are classes like any other; among numbers, or beside yes and no, they are gaps.
    yes_or_no = column.spellings.keys() - FILE_GAPS in ({"yes", "no"}, {"y", "n"}, {"true", "false"})
    gaps = FILE_GAPS if yes_or_no or _is_numeric(column) else ["?"]
    counts = {level: rows for level, rows in column.levels.items() if category_key(level) not in gaps}
    if len(counts) > MAX_CLASSES:
        raise TableError(f"The target '{column.name}' has {len(counts):,} classes; the limit is {MAX_CLASSES}.")
    if not counts:
        raise _too_few(column, 0)
    levels = [Level(code=code, label=label) for code, label in spec.labels.items()]
    levels = levels or [Level(code=level, label=level) for level in sorted(counts, key=natural_order)]
    found = column.coded(_positions(levels) | dict.fromkeys(gaps, np.nan), otherwise=-1)
    if (found == -1).any():
        raise SpecError(f"The target's labels do not cover {column.cite(np.flatnonzero(found == -1))}.")
    sizes = {level: int((found == position).sum()) for position, level in enumerate(levels)}
    classes = [level for level in levels if sizes[level] >= MIN_CLASS_ROWS]
    rare = np.flatnonzero(np.isin(found, [p for p, level in enumerate(levels) if level not in classes]))
    if len(classes) < 2:
        shown = listing([f"'{level.label}' ({rows} rows)" for level, rows in sizes.items() if rows])
        cause = "a single class" if len(counts) == 1 else f"fewer than two classes of {MIN_CLASS_ROWS} rows or more"
        raise TableError(f"The target '{column.name}' has {cause}, so there is nothing to predict: {shown}.")
    if len(classes) == 2:
        positive = _positive(spec, classes, sizes)
        classes.sort(key=lambda level: level == positive)
    notes = [f"Classes of under {MIN_CLASS_ROWS} rows cannot be learned: {column.cite(rare)}."] if len(rare) else []
    return classes, column.coded(_positions(classes), otherwise=np.nan), notes


def _positions(levels: list[Level]) -> dict[str, float]:
    return {category_key(name): float(p) for p, level in enumerate(levels) for name in (level.label, level.code)}


def _positive(spec: TargetSpec, classes: list[Level], sizes: dict[Level, int]) -> Level:
    positions = _positions(classes)
    if spec.positive is not None:
        if category_key(spec.positive) not in positions:
            raise SpecError(f"positive = '{spec.positive}' must be one of {listing([c.label for c in classes])}.")
        return classes[int(positions[category_key(spec.positive)])]
    # In a column of 1 and 2, the 1 is no more a "yes" than the 2.
    words = [word for word in _POSITIVE if word in positions and (word != "1" or "2" not in positions)]
    return classes[int(positions[words[0]])] if words else min(reversed(classes), key=sizes.__getitem__)
