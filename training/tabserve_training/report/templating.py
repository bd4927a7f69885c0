"""The templates of the report, whose parts and style other pages share."""

from __future__ import annotations

import math
from operator import attrgetter
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from tabserve.common.figures import amount, figure
from tabserve.common.summary_table import BIN_ROWS, SummaryTable
from tabserve.families.metrics import METRIC_NAMES, shown_score
from tabserve.families.wording import probability_of
from tabserve.fields.wording import accepted
from tabserve_training.charts.canvas import COLOURS, Chart
from tabserve_training.data.summaries import SMALL_COUNT
from tabserve_training.data.target.wording import metrics_in_words, what_it_predicts

_MOST_COLUMNS = 8
_PHONE_COLUMNS = 4
_PHONE_CHARACTERS = 38
_SHORT_NAME = 9
_LONG_TABLE = 20


def _column_blocks(columns: int) -> list[range]:
    """A table's columns after the first, in even blocks that each fit the width of a page."""
    blocks = math.ceil((columns - 1) / _MOST_COLUMNS) or 1
    size = math.ceil((columns - 1) / blocks) or 1
    return [range(start, min(start + size, columns)) for start in range(1, columns, size)]


def _has_short_names(table: SummaryTable) -> bool:
    return all(len(row[0].text) <= _SHORT_NAME for row in table.rows)


def _fits_a_phone(table: SummaryTable, block: range) -> bool:
    """Whether these columns can stand side by side there: the names whole, and the others as narrow as a word."""
    if len(block) <= _PHONE_COLUMNS:
        return True
    if not _has_short_names(table):
        return False
    characters = max(len(table.header[0]), *(len(row[0].text) for row in table.rows))
    for column in block:
        texts = [table.header[column], *(f"{row[column].text} {row[column].limits}" for row in table.rows)]
        characters += max(map(len, " ".join(texts).split()), default=0)
    return characters <= _PHONE_CHARACTERS


def _axis_top(count: int) -> int:
    """A round count at or above this one, whose half is whole."""
    power = 10 ** max(len(str(count)) - 2, 0)
    tops = (step * power for step in (10, 20, 30, 40, 60, 80, 100))
    return int(next(top for top in tops if top >= count))


TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {
    "figure": figure,
    "amount": amount,
    "count": "{:,}".format,
    "percent": "{:.1%}".format,
}
TEMPLATES.tests["chart"] = lambda part: isinstance(part, Chart)
TEMPLATES.globals |= {
    "title_of": attrgetter("shown_title"),
    "what_it_predicts": what_it_predicts,
    "metrics_in_words": metrics_in_words,
    "column_blocks": _column_blocks,
    "has_short_names": _has_short_names,
    "fits_a_phone": _fits_a_phone,
    "accepted": accepted,
    "axis_top": _axis_top,
    "shown_score": shown_score,
    "probability_of": probability_of,
    "metric_names": METRIC_NAMES,
    "colours": COLOURS,
    "small_count": SMALL_COUNT,
    "bin_rows": BIN_ROWS,
    "long_table": _LONG_TABLE,
}
