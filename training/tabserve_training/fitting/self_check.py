"""Made-up rows with the training libraries' answers, which every load of a bundle must repeat."""

from __future__ import annotations

import math

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.fields.field import NO_TEXT, Field
from tabserve.store.manifest import SelfCheck
from tabserve_training.data.dataset import Dataset
from tabserve_training.families import objective_of
from tabserve_training.families.base import Diverged
from tabserve_training.fitting.fit import Fitted

_ROWS = 8


def made_up_rows(dataset: Dataset) -> Floats:
    """Inner values `[rows, inputs]`. Each field's are drawn on their own, so no row of the table is among them."""
    generator = np.random.default_rng(0)
    columns = zip(dataset.inputs, dataset.values.T, strict=True)
    return np.column_stack([_made_up(field, column, generator) for field, column in columns])


def make_self_check(dataset: Dataset, fitted: Fitted) -> SelfCheck:
    rows = made_up_rows(dataset)
    answers = reference_answers(fitted, rows)
    defined = np.isfinite(answers).all(axis=1)
    if not defined.any():
        raise Diverged
    return SelfCheck(
        rows=tuple(map(_with_gaps_as_none, rows[defined].tolist())),
        answers=answers[defined].tolist(),
        tolerance=objective_of(dataset.family).self_check_tolerance(answers[defined], dataset.outcomes),
    )


def reference_answers(fitted: Fitted, values: Floats) -> Floats:
    """`[rows, scores]` without an error score, with the target's scaling undone by scikit-learn."""
    sample = fitted.served.sample
    scores = fitted.reference_scores(values)[:, : len(sample.constant)]
    return sample.target_scaler.invert(scores)


def _with_gaps_as_none(row: list[float]) -> tuple[float | None, ...]:
    return tuple(None if math.isnan(value) else value for value in row)


def _made_up(field: Field, column: Floats, generator: np.random.Generator) -> Floats:
    values: Floats
    if field.type in ("category", "flag"):
        levels = len(field.categories) + field.open or 2
        values = generator.integers(levels, size=_ROWS).astype(float)
    elif field.type == "text":
        values = np.full(_ROWS, NO_TEXT)
    else:
        low, high = np.nanquantile(field.without_special(column), (0.1, 0.9))
        values = generator.uniform(low, high, size=_ROWS)
    if field.optional:
        values[generator.integers(_ROWS)] = np.nan
    return values
