"""A review's tables."""

from __future__ import annotations

from collections.abc import Collection

from tabserve.common.figures import amount, figure
from tabserve.common.summary_table import Cell, SummaryTable
from tabserve.families.binary import Binary
from tabserve.model.drift import MIN_ROWS, THRESHOLD
from tabserve_training.monitor import words
from tabserve_training.monitor.arms import Arms
from tabserve_training.monitor.cases import SAMPLE_ROWS
from tabserve_training.monitor.performance import Performance, Results
from tabserve_training.monitor.review import Review, ScoreReview
from tabserve_training.monitor.stability import main_versions
from tabserve_training.monitor.subject import Score
from tabserve_training.monitor.verdict import rounded
from tabserve_training.monitor.words import Show, cell, month_name, percent, three_places, two_places

_SHOWN_FIELDS = 6
_SHOWN_AGES = 8


def by_month(review: Review) -> SummaryTable:
    subject, months = review.subject, review.months
    columns: dict[str, list[Cell | str]] = {"Cases": [f"{each.cases:,}" for each in months]}
    if len({version for each in months for version in each.versions}) > 1:
        columns["Versions"] = [_versions(each.versions) for each in months]
    if subject.approves:
        columns["Approved"] = [_shown(each.approved, percent) for each in months]
    if subject.price:
        columns[f"Mean {subject.price}"] = [_shown(each.price, amount) for each in months]
    for each in filter(lambda each: each.stabilities, review.scores):
        score, main = each.score, main_versions(each.stabilities)
        if isinstance(score.family, Binary):
            columns[f"Mean risk{words.of_score(score)}"] = [_shown(own.scores[score.name], percent) for own in months]
        found = [main.get(own.month) for own in months]
        indexes = [Cell(_shown(own.psi, three_places), marked=own.has_shifted) if own else Cell("") for own in found]
        columns[f"PSI{words.of_score(score)}"] = [*indexes]
    columns["With a warning"] = [percent(each.warned) for each in months]
    about = (
        "A case counts once, by its last quote. The population stability index (PSI) compares the scores of the "
        f"month's main version with those of its training, from {MIN_ROWS} cases. Over {THRESHOLD} is a shift."
    )
    table = SummaryTable("Decisions by month", about, ["Month", *columns])
    for month, *cells in zip(months, *columns.values(), strict=True):
        table.add(month_name(month.month), *cells)
    return table


def field_moves(each: ScoreReview) -> SummaryTable | None:
    if not each.moves:
        return None
    last = each.moves[-1]
    moves = [move for move in each.moves if move.unit == last.unit]
    names = {name: max(abs(move.fields.get(name, 0)) for move in moves) for own in moves for name in own.fields}
    shown = sorted(filter(names.get, names), key=lambda name: -names[name])[:_SHOWN_FIELDS]
    start = "the version's first month" if any(move.since for move in moves) else "training"
    unit = {"points": ", in points, which add up", "percent": ", in percentages that multiply", "amount": ""}[last.unit]
    about = (
        f"The move of the {words.what_moves(each.score, last)} from {start}, and each field's part of it{unit}. "
        f"From up to {SAMPLE_ROWS:,} cases a month."
    )
    table = SummaryTable(
        f"What moved the score{words.of_score(each.score)}", about, ["Month", "In all", *shown, "Other fields"]
    )
    for move in moves:
        parts = [move.fields.get(name, 0.0) for name in shown]
        rest = move.total - sum(parts)
        if move.unit == "percent":
            rest = 100 + move.total
            for part in parts:
                rest /= 1 + part / 100
            rest -= 100
        sizes = [words.change(move, size) for size in (*parts, rest)]
        table.add(month_name(move.month), Cell(words.change(move, move.total), marked=True), *sizes)
    return table


def outcomes_by_month(score: Score, results: Results) -> SummaryTable | None:
    if results.overall is None:
        return None
    about = (
        "Mature cases by month of decision, against the answers that they were given, with 95% limits. The expected "
        "Gini is what these cases would give if every answer were right. A calibration slope under 1 says that the "
        "answers are spread too widely."
    )
    header = ["Month", *_level_header(score), "Gini", "Expected Gini", "Calibration slope"]
    table = SummaryTable("Outcomes by month", about, header)
    rows = {month_name(month): own for month, own in results.months.items()} | {"All": results.overall}
    for name, own in rows.items():
        ranking = cell(own.gini, three_places), _shown(own.expected_gini, three_places), cell(own.slope, two_places)
        table.add(name, *_level_cells(score, own), *ranking)
    return table


def calibration(score: Score, results: Results) -> SummaryTable | None:
    if len(results.bands) < 2:
        return None
    about = "All mature cases in bands of about equal size, from the lowest answers to the highest."
    table = SummaryTable("Calibration by band", about, ["Band", *_level_header(score)])
    for number, own in enumerate(results.bands, 1):
        table.add(str(number), *_level_cells(score, own))
    return table


def young_cases(score: Score, results: Results) -> SummaryTable | None:
    if not results.young:
        return None
    about = "Their outcomes are still coming in, so they are in no figure above and raise no alarm."
    so_far = "Bad so far" if isinstance(score.family, Binary) else f"{score.family.target.column} so far"
    table = SummaryTable("Cases too young to judge", about, ["Month", "Cases", so_far])
    for month, young in results.young.items():
        table.add(month_name(month), f"{young.cases:,}", words.total(young.so_far))
    return table


def vintages(score: Score, results: Results) -> SummaryTable | None:
    if not results.vintages:
        return None
    reach = vintage_reach(results.vintages.values())
    step = next((step for step in (1, 2, 3, 6, 12) if reach <= step * _SHOWN_AGES), 24)
    ages = range(step, reach + step, step)
    what = (
        "The share that had gone bad"
        if isinstance(score.family, Binary)
        else f"The {score.family.target.column} per case"
    )
    about = f"{what} within so many months of the decision, among the cases that the outcomes list."
    table = SummaryTable("Vintages", about, ["Month", *(words.counted(age, "month") for age in ages)])
    show = words.rate_format(score)
    for month, curve in results.vintages.items():
        table.add(month_name(month), *(show(curve[age - 1]) if age <= len(curve) else "" for age in ages))
    return table


def vintage_reach(curves: Collection[list[float]]) -> int:
    """The age after which no curve moves."""
    return max(curve.index(curve[-1]) + 1 for curve in curves)


def canary(review: Review, arms: Arms) -> SummaryTable:
    pairing = arms.pairing
    about = (
        f"Each version on its own cases from {pairing.first_day} to {pairing.last_day}, with 95% limits. Where a "
        "difference may be chance, the last column says how many more cases, at the same split, would show one of "
        "that size four times in five. None is sought under a fiftieth of the figure."
    )
    versions = f"Version {pairing.control}", f"Version {pairing.canary}"
    table = SummaryTable("The two arms", about, ["", "Cases", *versions, "Difference", "More cases to tell"])
    kinds: dict[str, tuple[str, Show]] = {
        "approved": ("Approved", percent),
        "price": (f"Mean {review.subject.price}", amount),
        "bad_rate": ("Bad rate", percent),
        "rate": ("Actual rate", figure),
        "ratio": ("Actual over expected", two_places),
        "gini": ("Gini", three_places),
    }
    for each in arms.contrasts:
        title, show = kinds[each.figure]
        difference = cell(each.difference, show, marked=each.difference.is_clear)
        more = "clear" if each.difference.is_clear else rounded(each.more_cases) if each.more_cases else ""
        cases = f"{each.cases[0]:,} and {each.cases[1]:,}"
        name = f"{title} of {each.score}" if each.score not in ("", review.subject.name) else title
        table.add(name, cases, cell(each.control, show), cell(each.canary, show), difference, more)
    return table


def _level_header(score: Score) -> list[str]:
    names = ["Bad rate", "Expected"] if isinstance(score.family, Binary) else ["Actual", "Expected"]
    return ["Cases", *names, "Actual over expected"]


def _level_cells(score: Score, own: Performance) -> list[Cell]:
    """Rates with their totals for two classes, and otherwise totals."""
    figures = [Cell(words.total(each)) for each in (own.actual, own.expected)]
    if isinstance(score.family, Binary):
        figures = [Cell(percent(each / own.units), f"{each:,.0f} cases") for each in (own.actual, own.expected)]
    return [Cell(f"{own.cases:,}"), *figures, cell(own.ratio, two_places)]


def _versions(cases: dict[int, int]) -> str:
    total = sum(cases.values())
    return ", ".join(
        f"{version} ({count / total:.0%})" if len(cases) > 1 else str(version) for version, count in cases.items()
    )


def _shown(value: float | None, show: Show) -> str:
    return "" if value is None else show(value)
