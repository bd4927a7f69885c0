"""A figure month by month."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from tabserve.common.arrays import Floats
from tabserve_training.charts.canvas import COLOURS, GUIDE, NUMBER_TICKS, drawing

_MOST_TICKS = 4


@drawing
def by_month(
    axes: Axes, months: Sequence[date], points: Floats, guide: float | None = None, *, shares: bool = False
) -> None:
    """`points` is `[months, 1]`, or `[months, 3]` with the limits of each."""
    places = np.array([12 * month.year + month.month - 1 for month in months])
    axes.plot(places, points[:, 0], "o-", markersize=4)
    if points.shape[1] > 1:
        axes.vlines(places, points[:, 1], points[:, 2], color=COLOURS[0], alpha=0.3, linewidth=3)
    else:
        axes.update_datalim([(places[0], 0)])
    if guide is not None:
        axes.axhline(guide, **GUIDE)
        axes.update_datalim([(places[0], guide)])
    axes.autoscale_view()
    ticks = np.arange(places[0], places[-1] + 1, np.ptp(places) // _MOST_TICKS + 1)
    axes.set_xticks(ticks, [f"{tick // 12}-{tick % 12 + 1:02}" for tick in ticks])
    axes.yaxis.set_major_formatter(PercentFormatter(1) if shares else NUMBER_TICKS)
