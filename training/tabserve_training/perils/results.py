"""What is kept of each trained part, and what the parts come to together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.families.backtest import Backtest
from tabserve.families.outcomes import Outcomes
from tabserve.tariffs.book import RateBook
from tabserve_training.data.claims.perils import Peril
from tabserve_training.fitting.own_level import answers_at_own_level
from tabserve_training.project.perils.book import Book
from tabserve_training.report.levels import Walk, excess_of, trend_of
from tabserve_training.selection.levels import Levels
from tabserve_training.splits.folds import shuffled_folds
from tabserve_training.training import Evaluated, NewVersion

MEAN = "mean"
"""The recipe of a part that did not beat a constant."""


@dataclass(frozen=True)
class PartResult:
    """Each array has an entry for each row of the book."""

    name: str
    version: NewVersion
    served: Floats
    held_out: Floats
    """NaN for a row that none of its folds held out."""
    held_out_as_recorded: Floats
    """At each row's own level."""
    levels: Levels | None
    loading: float
    excess: float
    capped: tuple[int, float]
    """The large losses, and their cost above the cap."""
    base: float | None

    @classmethod
    def of(cls, evaluated: Evaluated, version: NewVersion) -> PartResult:
        final = evaluated.final
        book = final.selection.dataset.population
        priced, recorded = np.full((2, book.rows), np.nan)
        for fitted, rows in zip(evaluated.fits, shuffled_folds(book, evaluated.provenance.seed)[1], strict=False):
            priced[rows] = fitted.model.score(book.request(rows)).columns["prediction"]
            recorded[rows] = answers_at_own_level(fitted, rows, fitted.selection.dataset.population)["prediction"]
        recorded_y, fitted_y = final.selection.dataset.y, final.selection.outcomes.y
        above = (recorded_y - fitted_y)[(fitted_y < recorded_y) & ~np.isclose(fitted_y, recorded_y)]
        tariff = RateBook.of(final.definition, final.tensors)
        return cls(
            name=evaluated.project.name,
            version=version,
            served=final.model.score(book.request(np.arange(book.rows))).columns["prediction"],
            held_out=priced,
            held_out_as_recorded=recorded,
            levels=final.selection.levels,
            loading=book.loading,
            excess=excess_of(final),
            capped=(len(above), float(above.sum())),
            base=tariff.tariff.base if tariff else None,
        )

    @property
    def is_mean(self) -> bool:
        return self.version.manifest.training.recipe == MEAN


@dataclass(frozen=True)
class PerilResult:
    peril: Peril
    frequency: PartResult
    severity: PartResult

    @property
    def parts(self) -> tuple[PartResult, PartResult]:
        return self.frequency, self.severity

    def premiums(self, book: Book, answers: str = "served") -> Floats:
        """For each row of the book, from that array of each part."""
        premiums: Floats = getattr(self.frequency, answers) * getattr(self.severity, answers)
        return premiums * book.ledger.holders[self.peril.name]

    def walk(self, book: Book) -> Walk:
        costs, levels = book.ledger.costs(self.peril), self.frequency.levels
        periods = book.project.dataset.periods
        factors = levels.periods.factors[periods.of_rows] if levels and periods else 1.0
        return Walk.to(
            priced=float(self.premiums(book).sum()),
            observed=float(costs.sum()),
            developed=float((costs * factors).sum()),
            excess=self.frequency.excess * self.severity.excess,
            trend=trend_of(self.frequency.levels) * trend_of(self.severity.levels),
            loading=self.frequency.loading * self.severity.loading,
        )


def held_out_sum(book: Book, results: Sequence[PerilResult]) -> tuple[Indices, Backtest]:
    """The rows that every part held out. They are ranked by their price, and judged at their own period's level."""
    dataset = book.project.dataset
    priced, recorded = (
        np.sum([result.premiums(book, answers) for result in results], axis=0)
        for answers in ("held_out", "held_out_as_recorded")
    )
    rows = np.flatnonzero(~np.isnan(priced))
    levels = np.divide(recorded[rows], priced[rows], out=np.ones(len(rows)), where=priced[rows] > 0)
    outcomes: Outcomes = dataset.outcomes.take(rows)
    groups = None if dataset.groups is None else dataset.groups[rows]
    return rows, Backtest(replace(outcomes, exposure=outcomes.exposure * levels), recorded[rows], groups=groups)
