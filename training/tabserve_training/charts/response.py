"""The chart of how the answer responds to a field."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from tabserve.common.arrays import Floats
from tabserve.fields.field import Field
from tabserve.fields.wording import holds_years
from tabserve_training.charts.canvas import NUMBER_TICKS, drawing
from tabserve_training.data.summaries import label

_SKEWED = 100  # a curve whose last value is this many times its first gets a logarithmic axis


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
