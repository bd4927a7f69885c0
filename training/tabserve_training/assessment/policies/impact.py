"""What a policy's price would do to the book: who pays more or less than today, and whether their losses say so."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.common.errors import TabserveError
from tabserve.common.figures import amount
from tabserve.common.names import HeaderIndex, letters
from tabserve.common.notes import Concern, as_notes
from tabserve.common.summary_table import SummaryTable
from tabserve.families.amounts import Amounts
from tabserve.families.backtest import Backtest
from tabserve.families.outcomes import Outcomes
from tabserve.fields.field import Field
from tabserve_training.assessment import prices
from tabserve_training.assessment.movement import growth_measure, segments_table
from tabserve_training.assessment.policies.exhibit import Exhibit
from tabserve_training.assessment.policies.reading import PolicyRun
from tabserve_training.assessment.prices import Basis

_CHANGES = (-0.2, -0.1, -0.05, 0.0, 0.05, 0.1, 0.2)
_NOISE = 1e-9
_NAME = "the policy"


@dataclass(frozen=True)
class _Book:
    """The rows that have both prices, which are on one basis."""

    rows: Indices
    today: Floats
    new: Floats
    years: Floats
    is_annual: bool = False
    """Whether the prices are for a year, and not for each row's own exposure."""

    @cached_property
    def bands(self) -> dict[str, Indices]:
        """A price at its cap stays inside that edge, though rounding takes it up to half a unit further."""
        unit = next((unit for unit in (1, 0.01) if np.allclose(self.new / unit, np.rint(self.new / unit), 0, 1e-4)), 0)
        moves = self.new - self.today
        changes = np.maximum((abs(moves) - unit / 2) / self.today - _NOISE, _NOISE) * np.sign(moves)
        return prices.change_bands(changes, _CHANGES)


def price_impact(
    run: PolicyRun, output: str, charged: Floats, column: str, basis: Basis | None, losses: str | None
) -> Exhibit:
    today = run.numbers(_amounts(column))
    years = _years(run)
    if basis and years is None:
        raise TabserveError("--current-is only applies to a policy with an exposure.")
    is_known = today > 0 if years is None else (today > 0) & (years > 0)
    rows = np.flatnonzero(is_known & ~np.isnan(charged))
    if not len(rows):
        raise TabserveError(f"No row has both a '{column}' above zero and a value of '{output}'.")
    book = _Book(rows, today[rows], charged[rows], np.ones(len(rows)) if years is None else years[rows])
    notes, left_out = [], []
    if years is not None:
        book, note = _on_one_basis(run, book, output, column, basis)
        notes.append(note)
    if unknown := int(np.sum(~is_known)):
        left_out.append(
            f"Rows left out of the comparison for want of a '{column}' or an exposure above zero: {unknown:,}."
        )
    if len(lost := today[is_known & np.isnan(charged)]):
        left_out.append(
            f"Rows left out of the comparison, since they are declined or get no price: {len(lost):,}. "
            f"Their '{column}' totals {amount(lost.sum())}."
        )
    notes += as_notes(left_out, Concern.LEFT_OUT)

    bands = _bands(book)
    whole = bands[-1]
    verdict = (
        f"On {len(rows):,} rows, '{output}' totals {amount(whole['new'])} against {amount(whole['today'])} for today's "
        f"'{column}': {whole['growth']:+z.1%}."
    )
    inputs = [(field, values[rows]) for field, values in run.inputs()]
    segments = segments_table(inputs, growth_measure(book.today, book.new))
    moved = [
        dict(zip(("field", "segment", "rows", "change"), (c.text for c in row), strict=True)) for row in segments.rows
    ]
    figures = {"column": column, "output": output, "price_changes": bands, "segments": moved}
    exhibit = Exhibit(verdict, [_band_table(bands, output), *([segments] if moved else [])], figures, notes)
    _add_experience(exhibit, run, book, column, losses)
    return exhibit


def _amounts(column: str, *, optional: bool = False) -> Field:
    return Field(name=column, column=column, type="number", optional=optional)


def _years(run: PolicyRun) -> Floats | None:
    exposure = next((field for field in run.policy.fields if field.role == "exposure"), None)
    return None if exposure is None else run.given(exposure.name) / exposure.per_year


def _on_one_basis(run: PolicyRun, book: _Book, output: str, column: str, stated: Basis | None) -> tuple[_Book, str]:
    """That of the output, which is for a year if it does not grow with the exposure as a prediction does."""
    alias = next(alias for alias, fields in run.policy.field_sets.by_model.items() if _has_exposure(fields))
    is_annual = False
    if (book.new > 0).all():
        with suppress(TabserveError):  # a fee for each policy puts it in between
            is_annual = prices.premium_basis(output, book.new, run.given(alias)[book.rows], book.years) == "rate"
    earned = book.new * book.years if is_annual else book.new
    basis = stated or prices.premium_basis(column, book.today, earned, book.years)
    today = book.today * book.years ** ((basis == "rate") - is_annual)
    periods = {False: "for each row's own exposure", True: "for a year"}
    note = f"'{column}' is taken to be {periods[basis == 'rate']} (--current-is {basis}). "
    note += f"The premiums shown are {periods[is_annual]}, as '{output}' is."
    return replace(book, today=today, is_annual=is_annual), note


def _has_exposure(fields: list[Field]) -> bool:
    return any(field.role == "exposure" for field in fields)


def _bands(book: _Book) -> list[dict[str, Any]]:
    lines = []
    for name, rows in book.bands.items():
        today, new = float(book.today[rows].sum()), float(book.new[rows].sum())
        shares = {"share_of_rows": len(rows) / len(book.rows), "share_of_premium": today / book.today.sum()}
        lines.append(
            {"change": name, "rows": len(rows), **shares, "today": today, "new": new, "growth": new / today - 1}
        )
    return lines


def _band_table(bands: list[dict[str, Any]], output: str) -> SummaryTable:
    about = f"The new premium is '{output}'. A change that falls on an edge counts in the band nearer to zero."
    header = ["Price change", "Rows", "Share", "Premium today", "New premium", "Change"]
    table = SummaryTable("Policies and premium by price change", about, header)
    for line in bands:
        counts = f"{line['rows']:,}", f"{line['share_of_rows']:.1%}"
        table.add(line["change"], *counts, amount(line["today"]), amount(line["new"]), f"{line['growth']:+z.1%}")
    return table


def _add_experience(exhibit: Exhibit, run: PolicyRun, book: _Book, column: str, stated: str | None) -> None:
    name = stated or _loss_column(run)
    if name is None:
        exhibit.notes.append("For loss ratios and the double lift, name the column of each row's claims with --losses.")
        return
    cells = run.numbers(_amounts(name))[book.rows]
    is_blank = run.texts(name)[book.rows] == ""
    if unread := int(np.sum(np.isnan(cells) & ~is_blank)):
        raise TabserveError(f"Rows whose '{name}' is no number: {unread:,}. Correct them, or pass another --losses.")
    outcomes = Outcomes.of(np.nan_to_num(cells), book.years)
    today, new = (premium * book.years**book.is_annual for premium in (book.today, book.new))
    total = outcomes.y.sum()
    if total <= 0 or new.sum() <= 0:
        exhibit.notes.append(f"There are no loss ratios, since '{name}' or the new premium totals zero or less.")
        return
    exhibit.notes.append(f"'{name}' is taken as each row's whole losses, and a blank as none (--losses).")
    ratios = prices.loss_ratios(Backtest(outcomes, new), today, new, book.bands)
    about = (
        f"A loss ratio is the total of {name} over the earned premium. If the policy is right, the new one is level."
    )
    ours, theirs = (Backtest(outcomes, premium * total / premium.sum()) for premium in (new, today))
    lift = prices.double_lift(ours, theirs, (new / today).round(2))  # or rounding would order the prices at a cap
    names = f"{name} for a unit of exposure" if _years(run) is not None else name, _NAME, f"today's '{column}'"
    exhibit.tables += [prices.loss_ratio_table(ratios, about), prices.double_lift_table(lift, *names)]
    exhibit.charts.append(prices.double_lift_chart(lift, *names))
    exhibit.figures |= {"losses": name, "loss_ratios": ratios, "double_lift": lift}


def _loss_column(run: PolicyRun) -> str | None:
    """The one amount that the models predict and the table has. A count is none, nor is a mean over a count."""
    header, models = HeaderIndex(run.table.names), run.policy.models.values()
    found = {
        letters(model.family.target.column): model
        for model in models
        if isinstance(model.family, Amounts) and model.family.target.family != "poisson"
    }
    if len(found) != 1:
        return None
    (model,) = found.values()
    column = model.family.target.column
    return column if header.find(column) and not model.manifest.table.weight else None
