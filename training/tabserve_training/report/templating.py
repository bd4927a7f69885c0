"""The templates of the report, whose parts and style other pages share."""

from __future__ import annotations

import math
import re
from operator import attrgetter
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from tabserve.common.figures import figure
from tabserve.common.summary_table import BIN_ROWS
from tabserve.families.metrics import METRIC_NAMES
from tabserve_training.charts.canvas import COLOURS, Chart
from tabserve_training.data.summaries import SMALL_COUNT
from tabserve_training.data.target.wording import metrics_in_words, promise

_MOST_COLUMNS = 8


def _column_blocks(columns: int) -> list[range]:
    """A table's columns after the first, in even blocks that each fit the width of a page."""
    blocks = math.ceil((columns - 1) / _MOST_COLUMNS) or 1
    size = math.ceil((columns - 1) / blocks) or 1
    return [range(start, min(start + size, columns)) for start in range(1, columns, size)]


def _axis_top(count: int) -> int:
    """A round count at or above this one, whose half is whole."""
    power = 10 ** max(len(str(count)) - 2, 0)
    tops = (step * power for step in (10, 20, 30, 40, 60, 80, 100))
    return int(next(top for top in tops if top >= count))


def _few_digits(text: str) -> str:
    return re.sub(r"\d+\.\d{5,}", lambda number: figure(float(number[0]), 5), text)


TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {
    "figure": figure,
    "count": "{:,}".format,
    "percent": "{:.1%}".format,
    "few_digits": _few_digits,
}
TEMPLATES.tests["chart"] = lambda part: isinstance(part, Chart)
TEMPLATES.globals |= {
    "title_of": attrgetter("shown_title"),
    "promise": promise,
    "metrics_in_words": metrics_in_words,
    "column_blocks": _column_blocks,
    "axis_top": _axis_top,
    "metric_names": METRIC_NAMES,
    "colours": COLOURS,
    "small_count": SMALL_COUNT,
    "bin_rows": BIN_ROWS,
}
