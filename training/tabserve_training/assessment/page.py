"""An assessment as one page, in the report's style."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from tabserve.common.summary_table import SummaryTable
from tabserve_training.assessment.assessment import Assessment
from tabserve_training.assessment.comparison import Curves, capitalised
from tabserve_training.assessment.policies.assessment import PolicyAssessment
from tabserve_training.charts.canvas import Chart
from tabserve_training.charts.lines import lines
from tabserve_training.report.accuracy import accuracy_charts
from tabserve_training.report.rating import RatingSection
from tabserve_training.report.templating import TEMPLATES

_TEMPLATE = Path(__file__).with_name("page.html")
_POLICY_TEMPLATE = Path(__file__).with_name("policies") / "page.html"


def render_page(assessment: Assessment, edits: Sequence[SummaryTable] = (), rating: RatingSection | None = None) -> str:
    """`edits` and `rating` are for the version that an edited rating table becomes."""
    family = assessment.versions[0].family
    charts = accuracy_charts(family, {capitalised(each.name): each.backtest for each in assessment.versions})
    template = TEMPLATES.from_string(_TEMPLATE.read_text("utf-8"))
    return template.render(
        assessment=assessment, charts=charts, family=family, drawn=_drawn, edits=edits, rating=rating
    )


def render_policy_page(title: str, assessments: Sequence[PolicyAssessment]) -> str:
    template = TEMPLATES.from_string(_POLICY_TEMPLATE.read_text("utf-8"))
    return template.render(title=title, assessments=assessments, drawn=_drawn)


def _drawn(curves: Curves) -> Chart:
    image = lines(list(curves.points.values()), shares=curves.shares)
    return Chart(curves.title, curves.about, image, list(curves.points), curves.x, curves.y)
