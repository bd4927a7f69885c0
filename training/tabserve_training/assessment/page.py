"""An assessment as one page, in the report's style."""

from __future__ import annotations

from pathlib import Path

from tabserve_training.assessment.assessment import Assessment
from tabserve_training.report.accuracy import accuracy_charts
from tabserve_training.report.templating import TEMPLATES

_TEMPLATE = Path(__file__).with_name("page.html")


def render_page(assessment: Assessment) -> str:
    charts = {each.version: accuracy_charts(each.family, {"": each.backtest}) for each in assessment.versions}
    family = assessment.versions[0].family
    template = TEMPLATES.from_string(_TEMPLATE.read_text("utf-8"))
    return template.render(assessment=assessment, charts=charts, family=family)
