"""Weighted error measures in NumPy, so that a model can be evaluated where it is served.

Every array is `[rows]`.
"""

from __future__ import annotations

import numpy as np

from tabserve.common.arrays import Floats, Indices, Mask
from tabserve.common.figures import amount, figure
from tabserve.common.summary_table import BIN_ROWS

METRIC_NAMES = {
    "deviance": "deviance",
    "gini": "Gini",
    "mae": "MAE",
    "rmse": "RMSE",
    "r2": "R²",
    "accuracy": "accuracy",
    "auc": "AUC",
    "log_loss": "log loss",
    "calibration_error": "calibration error",
}
DECILES = 10
_IN_THE_TARGETS_UNIT = ("mae", "rmse")


def shown_score(metric: str, score: float, spread: float = 0) -> str:
    """An error in the target's unit may be money. A small one keeps its digits, so that two can be told apart."""
    if metric in _IN_THE_TARGETS_UNIT and score >= 10:
        return f"{amount(score)} ± {spread:,.{0 if score >= 1000 else 2}f}" if spread else amount(score)
    return f"{figure(score)} ± {figure(spread, 2)}" if spread else figure(score)


def mean(values: Floats | Mask, weight: Floats) -> float:
    return float(np.average(values, weights=weight))


def r_squared(actual: Floats, predicted: Floats, weight: Floats) -> float:
    error = mean(np.square(actual - predicted), weight)
    variance = mean(np.square(actual - mean(actual, weight)), weight)
    if not variance:
        return float(not error)
    return 1 - error / variance


def area_under_roc(is_positive: Mask, score: Floats, weight: Floats) -> float:
    """The chance that a positive row outranks a negative one; a tie counts half."""
    _, rank = np.unique(score, return_inverse=True)
    positives = np.bincount(rank, weight * is_positive)
    negatives = np.bincount(rank, weight * ~is_positive)
    outranked = np.cumsum(negatives) - negatives / 2
    return float(positives @ outranked / (positives.sum() * negatives.sum()))


def gini(actual: Floats, predicted: Floats, weight: Floats) -> float:
    """Twice the area under the diagonal of the Lorenz curve, with the rows in rising order of `predicted`."""
    # Rounded, so that dividing equal rates by their exposures does not part them.
    _, rank = np.unique(predicted.astype(np.float32), return_inverse=True)
    widths = np.bincount(rank, weight)
    rises = np.bincount(rank, weight * actual)
    if not rises.sum():
        return 0.0
    heights = np.cumsum(rises) - rises / 2
    return float(1 - 2 * (widths @ heights) / (widths.sum() * rises.sum()))


def calibration_error(claimed: Floats, came_true: Floats, weight: Floats) -> float:
    """The mean gap between probability and outcome, over the `bands` of the probability."""
    excess = (claimed - came_true) * weight
    gaps = [abs(excess[rows].sum()) for rows in bands(claimed, weight)]
    return float(sum(gaps) / weight.sum())


def ranked_bins(values: Floats, most: int, fewest_rows: int) -> list[Indices]:
    """Rows in rising order of `values`, in bins of equal size."""
    count = max(1, min(most, len(values) // fewest_rows))
    return list(np.array_split(rising_order(values), count))


def bands(values: Floats, weight: Floats, most: int = DECILES) -> list[Indices]:
    """Rows in rising order of `values`, in bands of equal weight, as far as each can keep `BIN_ROWS` rows."""
    order = rising_order(values)
    count = max(1, min(most, len(order) // BIN_ROWS))
    middles = np.cumsum(weight[order]) - weight[order] / 2
    steps = np.arange(1, count)
    cuts = np.searchsorted(middles, weight.sum() * steps / count)
    spare_rows = np.clip(cuts - steps * BIN_ROWS, 0, len(order) - count * BIN_ROWS)
    return np.split(order, np.maximum.accumulate(spare_rows) + steps * BIN_ROWS)


def rising_order(values: Floats) -> Indices:
    """Ties are split at random, not by row order."""
    tiebreak = np.random.default_rng(0).random(len(values))
    return np.lexsort((tiebreak, values))
