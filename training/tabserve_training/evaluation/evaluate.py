"""Scoring each fold's exported model on the rows that it never saw, and saying how it compares."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tabserve.model.fields import Floats, Indices
from tabserve.model.manifest import METRIC_NAMES, Evaluation, Score, figure
from tabserve.model.outputs import Choices, Estimates
from tabserve.model.predictor import Predictor
from tabserve_training.data.dataset import Dataset
from tabserve_training.evaluation.baselines import CONSTANT
from tabserve_training.evaluation.folds import Folds
from tabserve_training.evaluation.metrics import deciding_metric, row_losses, score_folds

_STANDARD_ERRORS = 1.5


@dataclass(frozen=True)
class HeldOut:
    """One held-out answer for each row that has one: from the first repeat, where folds are repeated."""

    rows: Indices
    y: Floats
    predicted: Floats
    covered: Floats | None
    """For a regression, 1 where the interval holds the actual value."""


def quantity(result: Estimates | Choices) -> Floats:
    return result.prediction if isinstance(result, Estimates) else result.probabilities


def evaluate(
    dataset: Dataset, folds: Folds, predictors: Sequence[Predictor], baselines: dict[str, list[Floats]]
) -> tuple[Evaluation, HeldOut]:
    target, actual = dataset.target, [dataset.y[rows] for rows in folds.test]
    results = [predictor(dataset.values[rows]) for predictor, rows in zip(predictors, folds.test, strict=True)]
    predicted = list(map(quantity, results))
    scores = score_folds(target, actual, predicted)
    others = {name: score_folds(target, actual, predictions) for name, predictions in baselines.items()}
    hits = [(r.lower <= y) & (y <= r.upper) for r, y in zip(results, actual, strict=True) if isinstance(r, Estimates)]
    covered = np.concatenate(hits).astype(float) if hits else None

    rows, first = np.unique(np.concatenate(folds.test), return_index=True)
    held_out = HeldOut(
        rows, dataset.y[rows], np.concatenate(predicted)[first], None if covered is None else covered[first]
    )
    metric = deciding_metric(target)
    beats_constant = scores[metric].mean < others[CONSTANT][metric].mean and _beyond_chance(
        held_out, np.concatenate(baselines[CONSTANT])[first], dataset.families_of(rows)[1]
    )
    evaluation = Evaluation(
        method=folds.method,
        metric=metric,
        scores=scores,
        baselines=others,
        coverage=None if covered is None else covered.mean(),
        beats_constant=beats_constant,
        verdict=_verdict(
            metric, scores[metric], {name: found[metric] for name, found in others.items()}, beats_constant
        ),
    )
    return evaluation, held_out


def _beyond_chance(held_out: HeldOut, constant: Floats, families: Indices) -> bool:
    """A model of pure noise edges past the constant now and then, so the gain must stand out from its own noise."""
    ours, theirs = row_losses(held_out.y, held_out.predicted), row_losses(held_out.y, constant)
    # One huge value swamps squared errors, so a regression may show its gain in absolute errors instead.
    gains = [theirs - ours] + ([np.sqrt(theirs) - np.sqrt(ours)] if constant.ndim == 1 else [])
    totals = [np.bincount(families, gain) for gain in gains]
    return any(gain.mean() > _STANDARD_ERRORS * gain.std() / np.sqrt(len(gain)) for gain in totals)


def _verdict(metric: str, ours: Score, baselines: dict[str, Score], beats_constant: bool) -> str:
    name, own = METRIC_NAMES[metric], figure(ours.mean)
    if not beats_constant:
        constant = figure(baselines[CONSTANT].mean)
        return f"The network does not clearly beat a constant answer: {name} {own} against the constant's {constant}."
    rival, best = min(baselines.items(), key=lambda item: item[1].mean)
    rival = rival if rival.endswith("ing") else f"the {rival}"
    close = ", a gap smaller than the spread" if abs(best.mean - ours.mean) < ours.sd else ""
    if ours.mean <= best.mean:
        return f"The network won, with {name} {own} against {figure(best.mean)} for {rival}{close}."
    return f"{rival.capitalize()} won, with {name} {figure(best.mean)} against the network's {own}{close}."
