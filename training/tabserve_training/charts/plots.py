"""The charts of accuracy and of response. Unless said otherwise an array is `[rows]`."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from tabserve.common.arrays import Floats
from tabserve.common.summary_table import BIN_ROWS
from tabserve.families.metrics import ranked_bins
from tabserve.fields.field import Field
from tabserve_training.charts.canvas import GUIDE, NUMBER_TICKS, drawing
from tabserve_training.data.summaries import holds_years, label

_SKEWED = 100  # a curve whose last value is this many times its first gets a logarithmic axis


def _binned(axes: Axes, predicted: Floats, shown: Floats) -> Floats:
    """Draws `shown` in bins of `predicted`, and returns their centres, `[bins]`."""
    bins = ranked_bins(predicted, 25, BIN_ROWS)
    centres = np.array([predicted[rows].mean() for rows in bins])
    means = [shown[rows].mean() for rows in bins]
    quartiles = np.array([np.quantile(shown[rows], (0.25, 0.75)) for rows in bins])
    axes.fill_between(centres, quartiles[:, 0], quartiles[:, 1], alpha=0.18, linewidth=0, label="middle half of rows")
    axes.plot(centres, means, "o-", markersize=4, label="mean")
    axes.legend()
    return centres


@drawing
def predicted_against_actual(axes: Axes, y: Floats, predicted: Floats) -> None:
    centres = _binned(axes, predicted, y)
    axes.plot(centres, centres, **GUIDE)
    axes.set(xlabel="predicted", ylabel="actual")


@drawing
def residuals(axes: Axes, y: Floats, predicted: Floats) -> None:
    _binned(axes, predicted, y - predicted)
    axes.axhline(0, **GUIDE)
    axes.set(xlabel="predicted", ylabel="actual − predicted")


def _running_share(counts: Sequence[int]) -> Floats:
    """`[counts + 1]`, from 0 up to 1."""
    totals = np.cumsum([0, *counts])
    shares: Floats = totals / max(totals[-1], 1)
    return shares


@drawing
def roc(axes: Axes, y: Floats, probabilities: Floats, classes: Sequence[int]) -> None:
    """`probabilities` is `[rows, classes]`."""
    for position in classes:
        bins = ranked_bins(-probabilities[:, position], 40, BIN_ROWS)
        is_member = y == position
        members = [is_member[rows].sum() for rows in bins]
        others = [(~is_member[rows]).sum() for rows in bins]
        axes.plot(_running_share(others), _running_share(members))
    axes.plot((0, 1), (0, 1), **GUIDE)
    axes.set(xlabel="false positive rate", ylabel="true positive rate")


@drawing
def calibration(axes: Axes, claimed: Floats, came_true: Floats) -> None:
    bins = ranked_bins(claimed, 10, BIN_ROWS)
    stated = [claimed[rows].mean() for rows in bins]
    observed = [came_true[rows].mean() for rows in bins]
    axes.plot(stated, observed, "o-", markersize=4)
    axes.plot((0, 1), (0, 1), **GUIDE)
    axes.set(xlabel="predicted probability", ylabel="observed share")


def _tick_label(field: Field, value: float) -> str:
    if field.type == "date":
        return label(field, value)
    separator = "" if holds_years(field) else ","
    return f"{value:{separator}.10g}"


@drawing
def response_curve(
    axes: Axes,
    field: Field,
    positions: Floats,
    means: Floats,
    own_effect: Floats | None,
    limits: tuple[float, float],
) -> None:
    """`means` is `[points, curves]`, and the other arrays are `[points]`."""
    lines = axes.plot(positions, means, "o-", markersize=3.5, linewidth=1.8)
    if own_effect is not None:
        lines += axes.plot(positions, own_effect, "--", linewidth=1.8)
        axes.legend(lines, ["rows as they are", "this field alone"])
    if field.type == "date":
        axes.xaxis.set_major_locator(MaxNLocator(3))
    elif 0 < _SKEWED * positions[0] < positions[-1]:
        axes.set_xscale("log")
        axes.minorticks_off()
    else:
        are_whole = bool(np.all(positions % 1 == 0))
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], integer=are_whole))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: _tick_label(field, value)))
    low, high = limits
    margin = 0.05 * (high - low) or 1
    axes.set(ylim=(low - margin, high + margin))
    axes.yaxis.set_major_formatter(NUMBER_TICKS)
