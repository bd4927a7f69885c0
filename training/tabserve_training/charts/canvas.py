"""Turning a drawing into an image that a page can embed.

Every point summarises a bin of rows. A table's own words never enter a chart: they stay in the page, where they
are escaped and the reader's browser has a font for their script.
"""

from __future__ import annotations

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec
from urllib.parse import quote

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLOURS = ("#0b6e69", "#c2571a", "#4a5fc1", "#a23b8f", "#8a7a12", "#5b6770")
GUIDE: dict[str, Any] = {"color": "#9aa5ab", "linewidth": 1, "linestyle": "--"}
NUMBER_TICKS = "{x:,.10g}"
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
_NO_METADATA = dict.fromkeys(("Date", "Creator", "Format", "Type"))
Arguments = ParamSpec("Arguments")


@dataclass(frozen=True)
class Chart:
    title: str
    about: str
    image: str
    curves: Sequence[str] = ()
    """Their names, in the order of `COLOURS`."""
    x: str = ""
    y: str = ""
    """What the axes measure, where that is in the table's words. The page writes them beside the image."""


def drawing(draw: Callable[Concatenate[Axes, Arguments], None]) -> Callable[Arguments, str]:
    """The decorated function gives the image's address."""

    @wraps(draw)
    def render(*args: Arguments.args, **kwargs: Arguments.kwargs) -> str:
        # Only here, since a serving install revises reports without it.
        import matplotlib
        from matplotlib.figure import Figure
        from matplotlib.ticker import MaxNLocator

        svg = io.StringIO()
        with matplotlib.rc_context(_STYLE):
            figure = Figure(figsize=(4.2, 3), layout="constrained")
            axes = figure.subplots()
            axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
            draw(axes, *args, **kwargs)
            figure.savefig(svg, format="svg", metadata=_NO_METADATA)
        text = svg.getvalue()
        compact = " ".join(text[text.index("<svg") :].split())
        return "data:image/svg+xml," + quote(compact, safe=" =:/;,()")

    return render
