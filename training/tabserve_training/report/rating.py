"""The report's section on a rating table: each table beside what happened, and one row worked through."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.figures import figure, plain
from tabserve.common.names import natural_order
from tabserve.common.summary_table import BIN_ROWS, Cell, SummaryTable
from tabserve.families.binary import POSITIVE
from tabserve.families.wording import probability_of
from tabserve.fields.field import Field
from tabserve.model.model import Model
from tabserve.tariffs.book import Page, RateBook
from tabserve_training.evaluation.limits import Z
from tabserve_training.evaluation.totals import Totals
from tabserve_training.report.scorecard import ScorecardSection, scorecard_section


@dataclass(frozen=True)
class ShownCell:
    value: str
    limits: str
    """Its 95% limits, where it has any."""
    position: float
    span: tuple[float, float]
    """Of the value and of its limits, on a scale from 0 to 1 that all tables share."""
    share: float
    """Of the exposure."""
    ratio: Cell


@dataclass(frozen=True)
class ShownTable:
    page: Page
    cells: list[list[ShownCell]]
    remarks: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class RatingSection:
    book: RateBook
    tables: list[ShownTable]
    neutral: float
    """Where a cell that changes nothing lies on the tables' scale."""
    worked: SummaryTable
    is_held_out: bool
    scorecard: ScorecardSection | None

    @property
    def lookups(self) -> dict[str, dict[str, list[str]]]:
        """For each used field with many levels, the levels of each group."""
        found: dict[str, dict[str, list[str]]] = {}
        for rated in self.book.used_inputs:
            for level, group in sorted(
                self.book.lookups.get(rated.name, {}).items(), key=lambda item: natural_order(item[1] + " " + item[0])
            ):
                found.setdefault(rated.name, {}).setdefault(group, []).append(level)
        return found


@dataclass(frozen=True)
class Portfolio:
    """Rows as inner values `[rows, inputs]`, with the exposure or weight of each."""

    values: Floats
    units: Floats


def rating_section(
    book: RateBook, model: Model, known: Portfolio, tested: Floats, totals: Totals, *, is_held_out: bool
) -> RatingSection:
    """`tested` holds the inner values of the rows that `totals` is about."""
    known_rows, known_columns = book.answerable(known.values)
    tested_rows, tested_columns = book.answerable(tested)
    terms = [book.tariff.terms(page.table.cells) for page in book.pages]
    everything = np.concatenate([[0.0], *terms])
    margin = 0.08 * np.ptp(everything) or 1.0
    scale = everything.min() - margin, everything.max() + margin

    tables = []
    for page, own in zip(book.pages, terms, strict=True):
        shares = np.bincount(page.table.cells_of(known_columns), known.units[known_rows], len(own)) / known.units.sum()
        tested_cells = page.table.cells_of(tested_columns)
        cells = []
        for place, term in enumerate(own):
            reach = Z * page.table.errors[place] if page.table.errors else 0.0
            low, position, high = np.interp([term - reach, term, term + reach], scale, (0, 1))
            rows = tested_rows[tested_cells == place]
            ratio = totals.ratio(rows) if len(rows) >= BIN_ROWS else Cell("")
            limits = "fixed" if place in page.table.fixed else _limits(book, term, reach)
            value = str(plain(page.table.cells[place]))
            cells.append(ShownCell(value, limits, position, (low, high), shares[place], ratio))
        width = len(cells) // len(page.rows[0])
        by_row = [cells[start : start + width] for start in range(0, len(cells), width)]
        remarks = _remarks(book, page)
        if book.tariff.points:
            remarks.append(_approved_average(page, model.reference))
        tables.append(ShownTable(page, by_row, remarks))
    scorecard = None
    if points := book.tariff.points:
        weights = known.units[known_rows]
        scorecard = scorecard_section(book, points, known_columns, weights, totals, is_held_out=is_held_out)
    neutral = float(np.interp(0, scale, (0, 1)))
    return RatingSection(book, tables, neutral, _worked(book, model), is_held_out, scorecard)


def _limits(book: RateBook, term: float, reach: float) -> str:
    if not reach:
        return ""
    if book.tariff.unit != "factor":
        return f"± {figure(reach, 2)}"
    return f"{figure(np.exp(term - reach), 3)} to {figure(np.exp(term + reach), 3)}"


def _remarks(book: RateBook, page: Page) -> list[str]:
    remarks = []
    for rated in page.inputs:
        if rated.kind == "distance":
            remarks.append(f"{rated.name} is the days from {rated.source.measured_from} to {rated.source.name}.")
        if rated.source.formula:
            remarks.append(f"{rated.name} is {rated.source.formula}.")
        if rated.kind == "effect" and len(page.inputs) == 1:
            remarks.append(f"Its {len(rated.levels):,} levels are listed by group below.")
        if rated.source.monotone and len(page.inputs) == 1:
            remarks.append(_direction(book, rated.source))
    return remarks


def _direction(book: RateBook, source: Field) -> str:
    """A field's direction is the positive class's, while more points are safer, so the two may be opposed."""
    rises = source.monotone == "increasing"
    points = book.tariff.points
    if points and points.per_logit < 0:
        rises = not rises
    subject = "the points" if points else "the answer"
    return f"Fitted so that more of it never {'lowers' if rises else 'raises'} {subject}."


def _approved_average(page: Page, reference: Floats) -> str:
    """What the points lost in an adverse reason are counted from."""
    shares = reduce(np.multiply.outer, [axis.shares(reference) for axis in page.table.axes])
    average = f"Approved applicants average {shares.ravel() @ page.table.cells:.1f} points"
    return f"{average}." if len(page.inputs) == 1 else f"{average}; the two fields share what is lost."


def _worked(book: RateBook, model: Model) -> SummaryTable:
    """The model's example, which is no row of the table."""
    tariff = book.tariff
    rows = model.check.row(model.example)
    columns = book.encode(rows.values)
    given = ", ".join(f"{each.name} = {_example(each)}" for each in book.read_fields)
    worked = SummaryTable("One row, by hand", f"{given}.", ["Table", "Its cell", tariff.unit.capitalize(), "So far"])
    total = tariff.base
    worked.add("base", "", str(plain(total)), str(plain(total)))
    for page in book.pages:
        cell_rows, value = list(page.cells())[page.table.cells_of(columns)[0]]
        total = total * value if tariff.unit == "factor" else total + value
        step = f"× {plain(value)}" if tariff.unit == "factor" else f"{plain(value):+}"
        worked.add(page.name, ", ".join(row.label for row in cell_rows), step, figure(total, 6))

    answer = model.score(rows).columns
    for name, title in _results(book, model).items():
        if name in answer:
            worked.add(title, "", "", Cell(figure(float(answer[name][0]), 6), marked=True))
    return worked


def _results(book: RateBook, model: Model) -> dict[str, str]:
    """The columns of an answer that the cells come to, with their titles."""
    if not book.tariff.points:
        return {"rate": "The rate", "prediction": "The prediction"}
    positive = book.target.labels[POSITIVE]
    return {f"probability_{positive}": f"The {probability_of(model.family.target, POSITIVE)}"}


def _example(source: Field) -> str:
    return "(missing)" if source.example is None else str(source.example)
