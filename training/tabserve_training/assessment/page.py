"""An assessment as one page, in the report's style."""

from __future__ import annotations

from pathlib import Path

from tabserve_training.assessment.assessment import Assessment
from tabserve_training.assessment.comparison import Curves, capitalised
from tabserve_training.charts.canvas import Chart
from tabserve_training.charts.lines import lines
from tabserve_training.report.accuracy import accuracy_charts
from tabserve_training.report.templating import TEMPLATES

_TEMPLATE = Path(__file__).with_name("page.html")


def render_page(assessment: Assessment) -> str:
    family = assessment.versions[0].family
    charts = accuracy_charts(family, {capitalised(each.name): each.backtest for each in assessment.versions})
    template = TEMPLATES.from_string(_TEMPLATE.read_text("utf-8"))
    return template.render(assessment=assessment, charts=charts, family=family, drawn=_drawn)


def _drawn(curves: Curves) -> Chart:
    image = lines(list(curves.points.values()), shares=curves.shares)
    return Chart(curves.title, curves.about, image, list(curves.points), curves.x, curves.y)
