"""The population that a model was trained for, as the manifest keeps it for drift and for `tabserve monitor`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.fields.field import Field
from tabserve.fields.rows import Rows
from tabserve.model.drift import Distribution, bin_positions, count_bins
from tabserve.model.model import Model
from tabserve_training.data.levels import NAMED_ROWS
from tabserve_training.data.summaries import MISSING, distribution
from tabserve_training.evaluation.effects import affordable_rows, field_effects, through_each_input

UNSEEN = "(unseen)"
_SCORED_ROWS = 50_000
_DECIMALS = 4


def input_bins(field: Field, values: Floats, weights: Floats) -> Distribution:
    """`values` are as drift watches them."""
    if field.measured_from:
        field = field.model_copy(update={"type": "number"})  # its days from the event
    if len(field.listed) < len(field.categories):
        return _with_unseen_bin(field, values, weights)
    return distribution(field, _as_weighted(values, weights)).model_copy(update={"watched": not field.is_event})


def answer_profile(model: Model, rows: Rows, weights: Floats, bins: Sequence[Distribution]) -> dict[str, Any]:
    """The manifest's keys for the answers to these rows. `bins` are those of the inputs."""
    sample = np.random.default_rng(0).permutation(len(rows))[:_SCORED_ROWS]
    predicted = model.family.monitored(model.score(rows.take(sample)).columns)
    answers = distribution(model.family.monitored_field, _as_weighted(predicted, weights[sample]))

    sample = sample[: affordable_rows(model)]
    explained, weights = rows.take(sample), weights[sample]
    effects = field_effects(model, explained)
    if effects:
        spread = np.sqrt(np.cov(np.sum(list(effects.values()), axis=0), aweights=weights, ddof=0)) or 1.0
        own = through_each_input(model, effects).values()
        by_input = zip(bins, model.monitored_inputs(explained.values).T, own, strict=True)
        bins = [_with_effects(each, values, effect / spread, weights) for each, values, effect in by_input]
    return {
        "input_distributions": tuple(bins),
        "prediction_distribution": answers,
        "mean_effects": {name: float(np.average(effect, weights=weights)) for name, effect in effects.items()} or None,
    }


def _as_weighted(values: Floats, weights: Floats) -> Floats:
    """Values that are spread as the weighted ones are, and as many as would be as sure a sample."""
    if np.ptp(weights) == 0:
        return values
    count = round(weights.sum() ** 2 / (weights @ weights))
    order = np.argsort(values)
    places = np.searchsorted(weights[order].cumsum(), (np.arange(count) + 0.5) / count * weights.sum())
    spread: Floats = values[order[places]]
    return spread


def _with_unseen_bin(field: Field, values: Floats, weights: Floats) -> Distribution:
    """Without a row, a level that was only just named would be unseen: so its rows tell how often new ones are."""
    unseen = len(field.categories)
    levels, rows = np.unique(values, return_counts=True)
    values = _as_weighted(
        np.where(np.isin(values, levels[rows <= NAMED_ROWS]) & ~np.isnan(values), unseen, values), weights
    )
    listed = distribution(field, values)
    edges = (*listed.edges, unseen - 0.5)
    return Distribution(edges=edges, labels=(*listed.labels[:-1], UNSEEN, MISSING), counts=count_bins(edges, values))


def _with_effects(bins: Distribution, values: Floats, effect: Floats, weights: Floats) -> Distribution:
    places = bin_positions(bins.edges, values)
    effect = effect - np.average(effect, weights=weights)
    total, first, second = (np.bincount(places, weights * effect**power, len(bins.counts)) for power in range(3))
    total[total == 0] = 1
    means = first / total
    spreads = np.sqrt((second / total - means**2).clip(0))
    pairs = np.column_stack([means, spreads]).round(_DECIMALS) + 0.0
    return bins.model_copy(update={"effects": tuple(map(tuple, pairs.tolist()))})
