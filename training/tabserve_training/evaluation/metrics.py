"""Error measures. A prediction is one number a row, or one probability a class."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import fmean, stdev

import numpy as np
from sklearn.metrics import mean_absolute_error, r2_score, roc_auc_score, root_mean_squared_error

from tabserve.model.fields import Floats, Indices, Target
from tabserve.model.manifest import Score

_CALIBRATION_BINS = 10
_BIN_ROWS = 20
_HOLDOUT_SLICES = 5


def deciding_metric(target: Target) -> str:
    return "rmse" if target.task == "regression" else "log_loss"


def row_losses(y: Floats, predicted: Floats) -> Floats:
    if predicted.ndim == 1:
        return np.square(predicted - y)
    losses: Floats = -np.log(np.maximum(predicted[np.arange(len(y)), y.astype(int)], 1e-10))
    return losses


def chosen_classes(target: Target, probabilities: Floats) -> Indices:
    if target.task == "binary":
        return (probabilities[:, 1] >= target.threshold).astype(int)
    return np.asarray(probabilities.argmax(axis=1))


def claims_and_outcomes(y: Floats, probabilities: Floats) -> tuple[Floats, Floats]:
    """The probability to check in each row (of the positive class, or the likeliest), and whether it came true."""
    watched = np.ones(len(y), dtype=int) if probabilities.shape[1] == 2 else probabilities.argmax(axis=1)
    return probabilities[np.arange(len(y)), watched], (watched == y).astype(float)


def ranked_bins(values: Floats, most: int, fewest_rows: int) -> list[Indices]:
    """Rows in rising order of `values`, in bins of equal size. Ties are split at random, not by row order."""
    order = np.lexsort((np.random.default_rng(0).random(len(values)), values))
    return list(np.array_split(order, max(1, min(most, len(values) // fewest_rows))))


def measure(target: Target, y: Floats, predicted: Floats) -> dict[str, float]:
    if target.task == "regression":
        return {
            "mae": mean_absolute_error(y, predicted),
            "rmse": root_mean_squared_error(y, predicted),
            "r2": r2_score(y, predicted),
        }
    claims, outcomes = claims_and_outcomes(y, predicted)
    bins = ranked_bins(claims, _CALIBRATION_BINS, _BIN_ROWS)
    areas = [roc_auc_score(y == c, predicted[:, int(c)]) for c in np.unique(y) if not (y == c).all()]
    return {
        "accuracy": float(np.mean(chosen_classes(target, predicted) == y)),
        "auc": float(np.mean(areas)) if areas else 0.5,
        "log_loss": float(row_losses(y, predicted).mean()),
        "calibration_error": float(sum(abs((claims - outcomes)[rows].sum()) for rows in bins) / len(y)),
    }


def score_folds(target: Target, actual: Sequence[Floats], predicted: Sequence[Floats]) -> dict[str, Score]:
    """The mean over folds, and their standard deviation; for one holdout, that of five slices of it."""
    folds = parts = [measure(target, *fold) for fold in zip(actual, predicted, strict=True)]
    if len(folds) == 1:
        slices = (slice(start, None, _HOLDOUT_SLICES) for start in range(_HOLDOUT_SLICES))
        parts = [measure(target, actual[0][rows], predicted[0][rows]) for rows in slices]
    return {
        name: Score(mean=fmean(fold[name] for fold in folds), sd=stdev(part[name] for part in parts))
        for name in folds[0]
    }
