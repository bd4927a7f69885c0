"""Charts of a few lines, whose points were worked out elsewhere."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from tabserve.common.arrays import Floats
from tabserve_training.charts.canvas import GUIDE, NUMBER_TICKS, drawing

Guide = Literal["diagonal", "zero"]
_MOST_MARKED = 12


def _percent(share: float, position: int) -> str:
    return f"{100 * share:.4g}%"


@drawing
def points(axes: Axes, places: Floats, guide: float) -> None:
    """`[points, 2]`, each with its number from 0, and an upright guide."""
    axes.plot(*places.T, "o", markersize=5)
    for number, (across, up) in enumerate(places):
        axes.annotate(str(number), (across, up), xytext=(5, 3), textcoords="offset points")
    axes.axvline(guide, **GUIDE)
    axes.margins(0.12)


@drawing
def lines(axes: Axes, curves: Sequence[Floats], guide: Guide | None = None, *, shares: bool = False) -> None:
    """Each curve is `[points, 2]`. `shares` says that both axes are percentages."""
    for curve in curves:
        axes.plot(*curve.T, "o-" if len(curve) <= _MOST_MARKED else "-", markersize=4)
    across = np.concatenate(curves)[:, 0]
    if guide == "diagonal":
        ends = across.min(), across.max()
        axes.plot(ends, ends, **GUIDE)
    elif guide == "zero":
        axes.axhline(0, **GUIDE)
    if not shares and not (across % 1).any():
        axes.xaxis.set_major_locator(MaxNLocator(10 if across.max() <= _MOST_MARKED else 5, integer=True))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(_percent) if shares else NUMBER_TICKS)
