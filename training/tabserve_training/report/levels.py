"""From the claims that were observed to the level of prices."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tabserve.common.figures import amount, figure
from tabserve.common.summary_table import Cell, SummaryTable
from tabserve.tariffs.book import RateBook
from tabserve_training.evaluation.limits import Z
from tabserve_training.fitting.fit import Fitted
from tabserve_training.selection.levels import Levels


class Walk(NamedTuple):
    """The total over the table's rows, after each step."""

    observed: float
    capped: float
    developed: float
    on_level: float
    trended: float
    loaded: float
    priced: float

    @classmethod
    def to(cls, priced: float, observed: float, developed: float, excess: float, trend: float, loading: float) -> Walk:
        """`developed` and `observed` have their large losses, which are `excess` times the capped ones."""
        trended = priced / loading / excess
        return cls(observed, observed / excess, developed / excess, trended / trend, trended, priced / loading, priced)

    @classmethod
    def joined(cls, walks: Sequence[Walk]) -> Walk:
        return cls(*np.sum(walks, axis=0).tolist())


_STEPS = (
    "Observed",
    "Without large losses' excess",
    "Developed",
    "At the last period's level",
    "Trended",
    "With the loading for large losses",
    "With the loading for unmatched claims and recoveries",
)


def level_tables(final: Fitted, book: RateBook | None) -> list[SummaryTable]:
    levels, dataset = final.selection.levels, final.selection.dataset
    if levels is None:
        return []
    outcomes = dataset.outcomes
    priced = outcomes.weight @ final.model.score(dataset.request(np.arange(dataset.rows))).columns["prediction"]
    walk = Walk.to(
        priced=float(priced),
        observed=float(outcomes.weight @ outcomes.y),
        developed=float(outcomes.weight * outcomes.y @ levels.periods.factors[levels.periods.of_rows]),
        excess=excess_of(final),
        trend=trend_of(levels),
        loading=dataset.loading,
    )
    table = walk_table(
        dataset.target.column, walk, float(outcomes.weight @ dataset.years), bool(dataset.target.exposure)
    )
    if book:
        factor = book.tariff.base * float(outcomes.weight @ dataset.years) / walk.priced
        table.add(
            "Base rate: without the average of the factors",
            f"×\N{NO-BREAK SPACE}{factor:.3f}",
            "",
            figure(book.tariff.base, 6),
        )
    return [by_period(f"Level by {levels.periods.field.shown_title}", levels), table]


def excess_of(final: Fitted) -> float:
    """The outcomes, as a multiple of those that were fitted."""
    recorded, capped = final.selection.dataset.outcomes, final.selection.outcomes
    return float(recorded.weight @ recorded.y / (capped.weight @ capped.y))


def trend_of(levels: Levels | None) -> float:
    return float(np.exp(levels.periods.growth * levels.periods.years_ahead)) if levels else 1.0


def walk_table(subject: str, walk: Walk, exposure: float, has_exposure: bool) -> SummaryTable:
    """A step that changes nothing is left out."""
    header = ["Step", "Change", "Total", "For a unit of exposure" if has_exposure else "For a row"]
    table = SummaryTable(f"From the observed {subject} to the rate", "Over all the rows of the table.", header)
    table.add(_STEPS[0], "", amount(walk.observed), amount(walk.observed / exposure))
    for name, before, after in zip(_STEPS[1:], walk, walk[1:], strict=False):
        if not np.isclose(before, after, rtol=2e-4):
            table.add(name, f"×\N{NO-BREAK SPACE}{after / before:.3f}", amount(after), amount(after / exposure))
    return table


def by_period(title: str, levels: Levels) -> SummaryTable:
    periods = levels.periods
    about = "For the same mix of risks, with large losses capped."
    header = ["Period", "Observed", *["Factor", "Developed"] * bool(periods.develop)]
    fitted = levels.fitted if periods.is_control else levels.developed
    if periods.is_control:
        header.append("Fitted")
        about += " The fitted level follows a steady rise, and each period as far as its claims are credible."
    table = SummaryTable(title, about, header)
    reaches = np.exp(Z * np.sqrt(levels.variances.clip(max=9)))
    for position, label in enumerate(periods.labels):
        observed, developed, level = (
            np.exp(each[position] - fitted[-1]) for each in (levels.observed, levels.developed, fitted)
        )
        limits = f"{developed / reaches[position]:.2f} to {developed * reaches[position]:.2f}"
        undeveloped = [f"{observed:.3f}", f"{periods.factors[position]:g}"] * bool(periods.develop)
        table.add(label, *undeveloped, Cell(f"{developed:.3f}", limits), *[f"{level:.3f}"] * periods.is_control)
    return table
