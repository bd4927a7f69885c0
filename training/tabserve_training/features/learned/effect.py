"""Each level's effect, shrunk by Bühlmann's credibility toward its group's, or toward none."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tabserve.common.arrays import Floats, Indices, Mask
from tabserve.features.base import position_of
from tabserve.features.effect import EffectSettings, Placing
from tabserve.fields.field import Field
from tabserve.tariffs.inputs import MISSING, level_words
from tabserve_training.data.levels import NAMED_ROWS
from tabserve_training.data.statements import Statements
from tabserve_training.features.base import FeatureInput, FittedFeature
from tabserve_training.features.learned.folds import FOLDS, FoldedResiduals, residuals_of

_STANDARD_ERRORS = 2.0  # by which the levels must differ, or none has an effect
_ROUNDS = 3
_APART = 1000.0  # above any effect that is learned


def effects_apart(statements: Statements, name: str) -> list[float]:
    """One for each set of levels that the spec names, so that a rating table can give it a cell of its own."""
    return [_APART + number for number in range(len(statements.level_sets(name)))]


def fit_effects(given: FeatureInput) -> FittedFeature | None:
    fields = [field for _, column, field in given.each_column() if field.many_levels and column.kind == "value"]
    if not fields:
        return None
    residuals = residuals_of(given)
    tensors = {}
    cross_fitted = []
    for field in fields:
        sources = {"groups": field.within, "levels": field.name}
        effects = np.zeros_like(residuals.values)
        rest = residuals
        for table, source in sources.items():
            if source is None:
                continue
            position = position_of(source, given.layout)
            levels = given.columns[:, position].astype(np.intp)
            served, own = _fit(levels, given.layout[position].levels, rest)
            rest = replace(rest, values=rest.values - served[levels])
            # A printed lookup reads the level alone. Its group has a table of its own.
            is_used = table == "levels" or not given.printable
            tensors[f"{field.name}.{table}"] = served.astype(np.float32) * is_used
            effects += own * is_used
        _set_apart(given, field, tensors[f"{field.name}.levels"], effects)
        cross_fitted.append(effects)

    names = tuple(field.name for field in fields)
    placing = Placing(given.layout, names, "effect", residuals.values.shape[1])
    return FittedFeature(EffectSettings(fields=names).model_dump(), tensors, placing(given.columns, cross_fitted))


def _set_apart(given: FeatureInput, field: Field, served: Floats, by_row: Floats) -> None:
    statements = given.dataset.statements
    positions = {word: position for position, word in enumerate([*level_words(field), MISSING])}
    for words, effect in zip(statements.level_sets(field.name), effects_apart(statements, field.name), strict=True):
        served[[positions[word] for word in words if word in positions]] = effect
    own = served[given.columns[:, position_of(field.name, given.layout)].astype(np.intp)]
    by_row[own >= _APART] = own[own >= _APART]


def _fit(levels: Indices, count: int, residuals: FoldedResiduals) -> tuple[Floats, Floats]:
    """The effects to serve, `[levels, outputs]`, and each row's from the other folds, `[rows, outputs]`."""
    served = np.zeros((count, residuals.values.shape[1]))
    cross_fitted = np.zeros_like(residuals.values)
    for output, values in enumerate(residuals.values.T):
        cells = _Cells(levels, count, values, residuals)
        prior_weight = cells.prior_weight()
        served[:, output] = cells.effects(prior_weight, cells.folds >= 0)
        for fold in range(FOLDS):
            held = residuals.folds == fold
            cross_fitted[held, output] = cells.effects(prior_weight, cells.folds != fold)[levels[held]]
    return served, cross_fitted


class _Cells:
    """One person's rows at one level are one piece of evidence."""

    def __init__(self, levels: Indices, count: int, values: Floats, residuals: FoldedResiduals) -> None:
        _, firsts, cells = np.unique(residuals.people * count + levels, return_index=True, return_inverse=True)
        self.folds = residuals.folds[firsts]
        self._levels = levels[firsts]
        self._count = count
        self._weights = np.bincount(cells, residuals.weights).astype(float)
        self._totals = np.bincount(cells, residuals.weights * values).astype(float)
        # A level of one or two people would give their outcomes away. The pooled level is no one kind of thing.
        self._is_rated = np.bincount(self._levels, minlength=count) >= NAMED_ROWS
        self._is_rated[count - 2] = False

    def effects(self, prior_weight: float, known: Mask) -> Floats:
        totals = self._by_level(self._totals * known)
        weights = self._by_level(self._weights * known)
        return totals / (weights + prior_weight)

    def prior_weight(self) -> float:
        """The weight at which a level's own mean counts for half: the variance within levels over that between."""
        weights = self._by_level(self._weights)
        squares = self._by_level(self._totals**2)
        # Two people at one level have only its effect in common, so products of pairs measure the effects' variance.
        products = self._by_level(self._totals) ** 2 - squares
        pairs = weights**2 - self._by_level(self._weights**2)
        chance = 2 * (squares**2 - self._by_level(self._totals**4))
        if not pairs.any():
            return np.inf
        within = squares.sum() / weights.sum()
        prior = float(np.median(weights[weights > 0]))
        for _ in range(_ROUNDS):
            shares = (weights + prior) ** -2.0
            if shares @ products <= _STANDARD_ERRORS * np.sqrt(np.abs(shares**2 @ chance)):
                return np.inf
            between = shares @ products / (shares @ pairs)
            prior = float(within / between)
        return prior

    def _by_level(self, values: Floats) -> Floats:
        sums = np.bincount(self._levels, values, minlength=self._count)
        return np.where(self._is_rated, sums, 0.0)
