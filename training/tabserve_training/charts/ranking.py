"""How well predictions rank risks."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

from tabserve.common.arrays import Floats
from tabserve.common.summary_table import BIN_ROWS
from tabserve.families.metrics import ranked_bins
from tabserve_training.charts.canvas import GUIDE, drawing


@drawing
def lorenz_curve(axes: Axes, actual: Floats, predicted: Floats, weight: Floats) -> None:
    """Every array is `[rows]`, and the first two are rates."""
    bins = ranked_bins(predicted, 40, BIN_ROWS)
    exposure = np.cumsum([0.0] + [weight[rows].sum() for rows in bins])
    outcomes = np.cumsum([0.0] + [weight[rows] @ actual[rows] for rows in bins])
    axes.plot(exposure / exposure[-1], outcomes / (outcomes[-1] or 1))
    axes.plot((0, 1), (0, 1), **GUIDE)
    axes.set(xlabel="share of exposure, safest first", ylabel="share of the total")
