"""Scoring each fold's exported model on the rows that it never saw, and saying how it compares."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.families.backtest import Backtest
from tabserve.families.base import Family
from tabserve.families.metrics import METRIC_NAMES, shown_score
from tabserve.families.outcomes import Outcomes
from tabserve.store.manifest import Evaluation, Measurement
from tabserve_training.data.dataset import Dataset
from tabserve_training.evaluation.baselines import CONSTANT, control_bands
from tabserve_training.evaluation.fingerprint import digest, row_hashes
from tabserve_training.evaluation.scores import measure_folds
from tabserve_training.evaluation.totals import Totals
from tabserve_training.fitting.fit import Fitted
from tabserve_training.fitting.own_level import answers_at_own_level
from tabserve_training.selection.comparison import compare
from tabserve_training.splits.folds import Folds

_UNRANKED = {"auc": 0.5, "gini": 0.0}


@dataclass(frozen=True)
class HeldOut:
    """The rows that were held out, fold after fold, and their answers."""

    rows: Indices
    backtest: Backtest


def backtest_folds(folds: Folds, fits: Sequence[Fitted]) -> list[Backtest]:
    by_fold = []
    for fitted, rows in zip(fits, folds.test, strict=True):
        dataset = fitted.selection.dataset
        by_fold.append(dataset.family.backtest(dataset.outcomes.take(rows), answers_at_own_level(fitted, rows)))
    return by_fold


def evaluate(
    dataset: Dataset, folds: Folds, by_fold: Sequence[Backtest], baselines: dict[str, list[Floats]], capped: Outcomes
) -> tuple[Evaluation, HeldOut]:
    """`capped` has the outcomes of all the table's rows, as they are fitted."""
    family = dataset.family
    actual = [fold.outcomes for fold in by_fold]
    scores = measure_folds(family, actual, [fold.expected for fold in by_fold])
    others = {name: measure_folds(family, actual, predictions) for name, predictions in baselines.items()}
    if not dataset.controls:  # each fold has its own constant, which would seem to rank the folds
        others[CONSTANT] |= {name: Measurement(mean=mean, sd=0) for name, mean in _UNRANKED.items() if name in scores}

    rows = np.concatenate(folds.test)
    groups = None if dataset.groups is None else dataset.groups[rows]
    held_out = HeldOut(rows, replace(Backtest.joined(by_fold), groups=groups))
    judged = replace(held_out.backtest, outcomes=replace(held_out.backtest.outcomes, y=capped.y[rows]))
    metric = family.deciding_metric
    beats_constant = beats_the_constant(family, by_fold, baselines[CONSTANT], judged, _strata(dataset, folds))
    deciding = {name: found[metric] for name, found in others.items()}
    evaluation = Evaluation(
        method=folds.method,
        metric=metric,
        scores=scores,
        baselines=others,
        coverage=held_out.backtest.coverage,
        beats_constant=beats_constant,
        rows_digest=_rows_digest(dataset, held_out),
        verdict=_verdict(metric, scores[metric], deciding, beats_constant) + _level(family, held_out.backtest),
        is_one_holdout=len(by_fold) == 1,
        has_telling_intervals=not (family.has_factors and np.mean(dataset.y == 0) > 0.5),
    )
    return evaluation, held_out


def beats_the_constant(
    family: Family, by_fold: Sequence[Backtest], constants: list[Floats], judged: Backtest, strata: Indices
) -> bool:
    """The one rule for going live: a lower loss, and answers that clearly tell rows apart within each stratum.

    `judged` has the folds together, with large losses capped, since a few of them would drown a weak signal.
    """
    constant = np.concatenate(constants)
    recorded = Outcomes.joined([fold.outcomes for fold in by_fold])

    def losses(outcomes: Outcomes, expected: Floats) -> Floats:
        return family.row_losses(outcomes, expected) * outcomes.rate_weight

    # A level that happens to suit a fold, or a control's value, is no skill.
    exposure, weights = recorded.exposure, recorded.rate_weight
    rates = np.atleast_2d((judged.expected - constant).T / exposure)
    levels = np.array([np.bincount(strata, weights * own) / np.bincount(strata, weights) for own in rates])
    departures = ((rates - levels[:, strata]) * exposure).T.reshape(constant.shape)
    skill = compare(partial(losses, judged.outcomes), constant, constant + departures / 100, judged.groups)
    gain = float((losses(recorded, constant) - losses(recorded, judged.expected)).sum())
    return replace(skill, gain=gain).is_clear()


def _strata(dataset: Dataset, folds: Folds) -> Indices:
    """Shared by the held-out rows of one fold whose controls are alike."""
    of_folds = np.repeat(np.arange(len(folds.test)), list(map(len, folds.test)))
    if not dataset.controls:
        return of_folds
    bands = np.column_stack([of_folds, control_bands(dataset)[np.concatenate(folds.test)]])
    return np.unique(bands, axis=0, return_inverse=True)[1].ravel()


def _rows_digest(dataset: Dataset, held_out: HeldOut) -> str:
    """Of their places and outcomes, not their inputs: a version may add a field and still be compared."""
    outcomes = held_out.backtest.outcomes
    groups = held_out.rows if held_out.backtest.groups is None else held_out.backtest.groups
    exposure = replace(dataset, levels=None).outcomes.exposure[held_out.rows]
    columns = [held_out.rows, groups, outcomes.y, exposure, outcomes.weight]
    return digest(row_hashes(column.astype(float) for column in columns))


def _level(family: Family, backtest: Backtest) -> str:
    """For a price or a risk."""
    if not (family.has_factors or family.has_adverse_answers):
        return ""
    totals, rows = Totals.of(family, backtest), np.arange(len(backtest.outcomes))
    cell, (low, high) = totals.ratio(rows), totals.ratio_limits(rows)
    miss = "" if low <= 1 <= high else f", so its answers there were too {'low' if low > 1 else 'high'}"
    return f" On all held-out rows, actual over expected is {cell.text} (95% limits {cell.limits}){miss}."


def _verdict(metric: str, ours: Measurement, baselines: dict[str, Measurement], beats_constant: bool) -> str:
    name = METRIC_NAMES[metric]
    own = shown_score(metric, ours.mean)
    if not beats_constant:
        constant = shown_score(metric, baselines[CONSTANT].mean)
        return f"This model does not clearly beat a constant answer: {name} {own} against the constant's {constant}."
    baseline, best = min(baselines.items(), key=lambda item: item[1].mean)
    if not baseline.endswith("ing"):
        baseline = f"the {baseline}"
    theirs = shown_score(metric, best.mean)
    if abs(best.mean - ours.mean) < ours.sd:
        return f"This model's {name} of {own} is level with {theirs} for {baseline}, given the spread."
    if ours.mean <= best.mean:
        return f"This model won, with {name} {own} against {theirs} for {baseline}."
    return f"{baseline.capitalize()} won, with {name} {theirs} against this model's {own}."
