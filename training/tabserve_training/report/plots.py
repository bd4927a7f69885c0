"""The report's charts, as SVG.

Every point summarises a bin of rows. A table's own words never enter a chart: they stay in the page, where they
are escaped and the reader's browser has a font for their script.
"""

from __future__ import annotations

import io
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec
from urllib.parse import quote

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from tabserve.model.fields import Floats
from tabserve_training.data.summaries import label
from tabserve_training.evaluation.metrics import claims_and_outcomes, ranked_bins
from tabserve_training.fitting.trainer import History
from tabserve_training.report.influence import Response

COLOURS = ("#0b6e69", "#c2571a", "#4a5fc1", "#a23b8f", "#8a7a12", "#5b6770")
BIN_ROWS = 10
_GUIDE: dict[str, Any] = {"color": "#9aa5ab", "linewidth": 1, "linestyle": "--"}
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "tabserve",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9aa5ab",
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "axes.formatter.limits": (-4, 7),
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
}
Arguments = ParamSpec("Arguments")


def _chart(draw: Callable[Concatenate[Axes, Arguments], None]) -> Callable[Arguments, str]:
    """Turns a drawing into the address of an embedded image."""

    @wraps(draw)
    def render(*args: Arguments.args, **kwargs: Arguments.kwargs) -> str:
        with matplotlib.rc_context(_STYLE):
            figure = Figure(figsize=(4.2, 3), layout="constrained")
            axes = figure.subplots()
            axes.xaxis.set_major_locator(MaxNLocator(5))
            draw(axes, *args, **kwargs)
            svg = io.StringIO()
            figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
        text = svg.getvalue()
        return "data:image/svg+xml," + quote(" ".join(text[text.index("<svg") :].split()), safe=" =:/;,()")

    return render


@_chart
def learning_curves(axes: Axes, history: History) -> None:
    axes.plot(history.epochs, history.train, label="train")
    axes.plot(history.epochs, history.validation, label="validation")
    axes.axvline(history.epochs[history.kept], label="weights kept", **_GUIDE)
    if 0 < 20 * min(history.train) < max(history.train):
        axes.set_yscale("log")
    axes.set(xlabel="epoch", ylabel="loss")
    axes.legend()


def _binned(axes: Axes, predicted: Floats, shown: Floats) -> Floats:
    bins = ranked_bins(predicted, 25, BIN_ROWS)
    centres = np.array([predicted[rows].mean() for rows in bins])
    low, high = np.array([np.quantile(shown[rows], (0.25, 0.75)) for rows in bins]).T
    axes.fill_between(centres, low, high, alpha=0.18, linewidth=0, label="middle half of rows")
    axes.plot(centres, [shown[rows].mean() for rows in bins], "o-", markersize=4, label="mean")
    axes.legend()
    return centres


@_chart
def predicted_against_actual(axes: Axes, y: Floats, predicted: Floats) -> None:
    centres = _binned(axes, predicted, y)
    axes.plot(centres, centres, **_GUIDE)
    axes.set(xlabel="predicted", ylabel="actual")


@_chart
def residuals(axes: Axes, y: Floats, predicted: Floats) -> None:
    _binned(axes, predicted, y - predicted)
    axes.axhline(0, **_GUIDE)
    axes.set(xlabel="predicted", ylabel="actual − predicted")


@_chart
def roc(axes: Axes, y: Floats, probabilities: Floats) -> None:
    classes = probabilities.shape[1]
    for position in [1] if classes == 2 else range(min(classes, len(COLOURS))):
        bins = ranked_bins(-probabilities[:, position], 40, BIN_ROWS)
        found, false = np.cumsum([(0, 0), *(((y[r] == position).sum(), (y[r] != position).sum()) for r in bins)], 0).T
        axes.plot(false / max(false[-1], 1), found / max(found[-1], 1))
    axes.plot((0, 1), (0, 1), **_GUIDE)
    axes.set(xlabel="false positive rate", ylabel="true positive rate")


@_chart
def calibration(axes: Axes, y: Floats, probabilities: Floats) -> None:
    claims, outcomes = claims_and_outcomes(y, probabilities)
    bins = ranked_bins(claims, 10, BIN_ROWS)
    axes.plot([claims[rows].mean() for rows in bins], [outcomes[rows].mean() for rows in bins], "o-", markersize=4)
    axes.plot((0, 1), (0, 1), **_GUIDE)
    axes.set(xlabel="predicted probability", ylabel="observed share")


@_chart
def response_curve(axes: Axes, response: Response, limits: tuple[float, float], quantity: str) -> None:
    axes.plot(response.grid, response.means[:, : len(COLOURS)], linewidth=2)
    if response.field.type == "date":
        axes.xaxis.set_major_locator(MaxNLocator(3))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda days, _: label(response.field, days)))
    margin = 0.05 * (limits[1] - limits[0]) or 1
    axes.set(ylim=(limits[0] - margin, limits[1] + margin), ylabel=quantity)
