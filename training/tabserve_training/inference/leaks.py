"""Noticing when columns give the target away, for all rows or for some."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from tabserve.common.arrays import Floats, Mask
from tabserve.common.notes import Concern, Topic, quoted
from tabserve.fields.field import Field
from tabserve_training.data.dataset import Dataset
from tabserve_training.data.summaries import label
from tabserve_training.data.target.reading import MIN_ROWS

_SAMPLE_ROWS = 5000
_PART_SAMPLE_ROWS = 50_000
_UNEXPLAINED = 1e-3
_CANDIDATES = 20
_EXCEPTIONS_ALLOWED = 0.02
_LEAST_SHARE_OF_OUTCOME = 0.1
_ADVICE = "If that is not known when you need a prediction, leave it out with --ignore."
_WHOLE = Topic(Concern.CAUTION, "Possible leak: the target is given away almost exactly by", f". {_ADVICE}")
_PART = Topic(Concern.CAUTION, "Possible leak: for part of the rows, the target is given away by", f". {_ADVICE}")


def leak_notes(dataset: Dataset) -> list[str]:
    shuffled = np.random.default_rng(0).permutation(dataset.rows)
    rows = shuffled[:_SAMPLE_ROWS]
    culprits = _culprits(dataset, dataset.values[rows], dataset.y[rows])
    notes: list[str] = []
    if culprits:
        notes += _WHOLE.of(quoted(dataset.inputs[position].column for position in culprits))

    rows = shuffled[:_PART_SAMPLE_ROWS]
    outcomes = _common_outcomes(dataset.family.field, dataset.y[rows])
    for position, field in enumerate(dataset.inputs):
        if position not in culprits:
            notes += _part_given_away(field, dataset.values[rows, position], outcomes)
    return notes


def _culprits(dataset: Dataset, values: Floats, y: Floats) -> list[int]:
    """The positions of the inputs that give away the whole target."""
    is_category = dataset.family.field.type == "category"
    decides = _decides_class if is_category else _decides_number
    alone = [position for position, column in enumerate(values.T) if decides(column, y)]
    if alone or is_category:
        return alone
    numeric = [position for position, field in enumerate(dataset.inputs) if field.type != "category"]
    numbers = values[:, numeric]
    with np.errstate(all="ignore"):  # a product of columns is a sum of their logarithms
        together = _linear_culprits(numbers, y) or _linear_culprits(np.log(numbers), np.log(y))
    return [numeric[position] for position in together]


def _decides_class(column: Floats, y: Floats) -> bool:
    """Whether rows that are neighbours in this column nearly always share their class."""
    changes = np.count_nonzero(np.diff(y[np.argsort(column, kind="stable")]))
    unavoidable = len(np.unique(y)) - 1
    return bool(changes <= unavoidable + 0.01 * np.count_nonzero(np.diff(y)))


def _decides_number(column: Floats, y: Floats) -> bool:
    steps = np.diff(y[np.argsort(column, kind="stable")])
    return bool(np.mean(steps**2) / 2 < _UNEXPLAINED * y.var())


def _linear_culprits(columns: Floats, y: Floats) -> list[int]:
    """The smallest set of up to three of `[rows, columns]` from which least squares recovers the target."""
    known = np.isfinite(columns[np.isfinite(y)])
    usable = np.flatnonzero(known.sum(axis=0) > 0.9 * len(known))
    table = np.column_stack([columns[:, usable], y])
    complete = table[np.isfinite(table).all(axis=1)]
    if not len(usable) or len(complete) < MIN_ROWS:
        return []
    correlation = np.nan_to_num(np.corrcoef(complete, rowvar=False))
    with_target = correlation[-1, :-1]
    candidates = np.argsort(-np.abs(with_target))[:_CANDIDATES]
    for size in (1, 2, 3):
        for chosen in map(list, combinations(candidates, size)):
            weights, *_ = np.linalg.lstsq(correlation[np.ix_(chosen, chosen)], with_target[chosen])
            if 1 - weights @ with_target[chosen] < _UNEXPLAINED:
                return sorted(usable[chosen].tolist())
    return []


def _common_outcomes(target: Field, y: Floats) -> dict[str, Mask]:
    """Each class, or for a number that is mostly one value, that value and the rest. By their words."""
    values, counts = np.unique(y, return_counts=True)
    if target.type == "category":
        return {f"'{label(target, value)}'": y == value for value in values}
    if counts.max() < len(y) / 2:
        return {}
    usual = values[counts.argmax()]
    return {label(target, usual): y == usual, f"not {label(target, usual)}": y != usual}


def _parts(field: Field, column: Floats, by_category: bool) -> Iterator[tuple[str, Mask]]:
    """The ways in which a column shows that something has been recorded, with their words."""
    gaps = np.isnan(column)
    if gaps.any():
        yield "empty", gaps
        yield "filled in", ~gaps
    values, counts = np.unique(column[~gaps], return_counts=True)
    if len(values) and counts.max() > len(column) / 2:
        usual = values[counts.argmax()]
        yield f"not {label(field, usual)}", (column != usual) & ~gaps
    if by_category and field.type in ("category", "flag"):
        for value in values:
            yield f"'{label(field, value)}'", column == value


def _part_given_away(field: Field, column: Floats, outcomes: dict[str, Mask]) -> list[str]:
    # Among several classes, one that has a category to itself is ordinary.
    for condition, part in _parts(field, column, by_category=len(outcomes) == 2):
        for outcome, has_outcome in outcomes.items():
            agreeing = np.count_nonzero(part & has_outcome)
            exceptions = np.count_nonzero(part) - agreeing
            by_chance = np.count_nonzero(part) * (1 - has_outcome.mean())
            is_certain = by_chance >= MIN_ROWS and exceptions <= _EXCEPTIONS_ALLOWED * by_chance
            if is_certain and agreeing >= _LEAST_SHARE_OF_OUTCOME * np.count_nonzero(has_outcome):
                text = (
                    f"Possible leak: '{field.column}' gives the target away for part of the rows. Where it is "
                    f"{condition}, as in {part.mean():.0%} of them, the target is {outcome} "
                    f"{has_outcome[part].mean():.0%} of the time. {_ADVICE}"
                )
                return [_PART.note(text, f"'{field.column}'")]
    return []
