"""Each field's effect on a score, on the scale where effects add up and so can be averaged over rows."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.families.binary import POSITIVE, Binary
from tabserve.features.formula import Derivation
from tabserve.fields.rows import Rows
from tabserve.model.model import Model

_SURE = 1e-9
_TINY = 1e-12
_BLOCK_ROWS = 2000
_BUDGET = 2e8  # multiply-adds of scoring, for the rows that are explained
_FEWEST_ROWS, _MOST_ROWS = 2000, 50_000


def affordable_rows(model: Model) -> int:
    """As many as can be explained in a second or so."""
    return int(np.clip(_BUDGET / max(model.cost, 1), _FEWEST_ROWS, _MOST_ROWS))


def field_effects(model: Model, rows: Rows) -> dict[str, Floats]:
    """`[rows]` by reason: on the log odds of the positive class, the log of a rate, or an amount.

    A model of several classes has no one score, and so none.
    """
    if not model.family.has_direction:
        return {}
    if rows.exposure is not None:
        rows = replace(rows, exposure=np.full(len(rows), model.per_year))
    blocks = np.array_split(np.arange(len(rows)), len(rows) // _BLOCK_ROWS + 1)
    parts = [_effects(model, rows.take(block)) for block in blocks]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def through_each_input(model: Model, effects: dict[str, Floats]) -> dict[str, Floats]:
    """An input's own effect, with those of the formulas and two-way tables that read it."""
    sources = {field.name: {field.name} for field in model.inputs}
    for name, formula in Derivation(model.inputs, model.derived).formulas.items():
        sources[name] = set().union(*(sources.get(read, set()) for read in formula.names))
    totals = {field.name: np.zeros_like(effects[field.name]) for field in model.inputs}
    for reason, effect in effects.items():
        for name in set().union(*(sources[side] for side in reason.split(" by "))):
            totals[name] += effect
    return totals


def _effects(model: Model, rows: Rows) -> dict[str, Floats]:
    predictions = model.score(rows, explain=True)
    reasons = predictions.reasons
    assert reasons is not None
    effects = reasons.effects
    if reasons.factors is not None:
        effects = np.log(reasons.factors.clip(_TINY))
    elif isinstance(model.family, Binary):
        probabilities = model.family.expected(predictions.columns)[:, POSITIVE]
        effects = effects * _logit_slopes(reasons.starts, probabilities)[:, None]
    names = [*(field.name for field in reasons.fields), *(crossing.name for crossing in reasons.crossings)]
    return dict(zip(names, np.nan_to_num(effects.T), strict=True))


def _logit_slopes(starts: Floats, ends: Floats) -> Floats:
    """Of the chord between each two probabilities, or of the tangent where they meet."""
    starts, ends = starts.clip(_SURE, 1 - _SURE), ends.clip(_SURE, 1 - _SURE)
    rise = np.log(ends * (1 - starts) / (starts * (1 - ends)))
    slopes: Floats = np.divide(rise, ends - starts, out=1 / (ends * (1 - ends)), where=np.abs(rise) > 1e-6)
    return slopes
