"""The templates of the report, whose parts and style other pages share."""

from __future__ import annotations

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from tabserve.common.figures import figure
from tabserve.families.judging import BIN_ROWS
from tabserve.families.metrics import METRIC_NAMES
from tabserve_training.charts import plots
from tabserve_training.charts.canvas import COLOURS, Chart
from tabserve_training.data.summaries import SMALL_COUNT, label

TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {"figure": figure, "count": "{:,}".format, "percent": "{:.1%}".format}
TEMPLATES.tests["chart"] = lambda part: isinstance(part, Chart)
TEMPLATES.globals |= {
    "label": label,
    "metric_names": METRIC_NAMES,
    "plots": plots,
    "colours": COLOURS,
    "small_count": SMALL_COUNT,
    "bin_rows": BIN_ROWS,
}
