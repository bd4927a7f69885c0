"""A review as one page, in the report's style."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from pathlib import Path

import numpy as np

from tabserve.families.binary import Binary
from tabserve.model.drift import THRESHOLD
from tabserve_training.charts.canvas import COLOURS, Chart
from tabserve_training.charts.lines import lines
from tabserve_training.charts.months import by_month
from tabserve_training.monitor import summary_tables, verdict, words
from tabserve_training.monitor.performance import Results
from tabserve_training.monitor.review import Review
from tabserve_training.monitor.stability import main_versions
from tabserve_training.monitor.subject import Score
from tabserve_training.report.templating import TEMPLATES

_TEMPLATE = Path(__file__).with_name("page.html")


def render_page(review: Review) -> str:
    return TEMPLATES.from_string(_TEMPLATE.read_text("utf-8")).render(
        review=review,
        today=date.today(),
        verdict=verdict,
        tables=summary_tables,
        of_score=words.of_score,
        decision_charts=list(_decision_charts(review)),
        outcome_charts=_outcome_charts,
    )


def _decision_charts(review: Review) -> Iterator[Chart]:
    approved = {each.month: [each.approved] for each in review.months if each.approved is not None}
    yield from _monthly("Share approved", "", approved, shares=True)
    prices = {each.month: [each.price] for each in review.months if each.price is not None}
    yield from _monthly(f"Mean {review.subject.price}", "", prices)
    for each in review.scores:
        indexes = {month: [own.psi] for month, own in main_versions(each.stabilities).items() if own.psi is not None}
        yield from _monthly(f"PSI{words.of_score(each.score) or ' of the score'}", "", indexes, THRESHOLD)


def _outcome_charts(score: Score, results: Results) -> Iterator[Chart]:
    for title, name, guide in (("Actual over expected", "ratio", 1), ("Gini", "gini", None)):
        found = {month: getattr(own, name) for month, own in results.months.items()}
        points = {month: [each.value, each.lower, each.upper] for month, each in found.items() if each}
        yield from _monthly(title, "By month of decision, with 95% limits.", points, guide)
    is_binary = isinstance(score.family, Binary)
    if len(results.bands) > 1:
        rates = np.array([(own.expected / own.units, own.actual / own.units) for own in results.bands])
        image = lines([rates], "diagonal", shares=is_binary)
        yield Chart("Calibration", "A right model lies on the diagonal.", image, x="Expected", y="Actual")
    if results.vintages:
        yield _vintage_chart(score, results.vintages)


def _monthly(
    title: str, about: str, points: dict[date, list[float]], guide: float | None = None, *, shares: bool = False
) -> Iterator[Chart]:
    if len(points) > 1:
        yield Chart(title, about, by_month(list(points), np.array(list(points.values())), guide, shares=shares))


def _vintage_chart(score: Score, vintages: dict[date, list[float]]) -> Chart:
    """Where the months are more than the colours, each quarter is the mean of its months."""
    groups: dict[str, list[list[float]]] = defaultdict(list)
    for month, curve in vintages.items():
        quarter = f"{month.year} Q{(month.month + 2) // 3}"
        groups[quarter if len(vintages) > len(COLOURS) else words.month_name(month)].append(curve)
    reach = summary_tables.vintage_reach(vintages.values())
    is_binary = isinstance(score.family, Binary)
    curves = {}
    for name, own in list(groups.items())[-len(COLOURS) :]:
        length = min(reach, *map(len, own))
        heights = np.mean([curve[:length] for curve in own], axis=0) * (100 if is_binary else 1)
        curves[name] = np.column_stack([np.arange(1, length + 1), heights])
    y = "Percent gone bad" if is_binary else f"{score.family.target.column} per case"
    about = "The latest vintages, as their outcomes came in."
    return Chart("Vintage curves", about, lines(list(curves.values())), list(curves), "Months since the decision", y)
