"""One report for the whole premium."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tabserve.common.arrays import Indices
from tabserve.common.figures import amount, figure
from tabserve.common.notes import Concern, Note, Topic
from tabserve.common.summary_table import SummaryTable
from tabserve.families.backtest import Backtest
from tabserve.store.policy_report import POLICY_MARK
from tabserve_training.evaluation.audit import audit
from tabserve_training.evaluation.summary_tables import actual_against_expected
from tabserve_training.evaluation.totals import Totals
from tabserve_training.perils.results import PartResult, PerilResult, held_out_sum
from tabserve_training.project.perils.book import Book
from tabserve_training.report.accuracy import accuracy_charts
from tabserve_training.report.levels import Walk, by_period, walk_table
from tabserve_training.report.notes import stored_points
from tabserve_training.report.plan import questions
from tabserve_training.report.templating import TEMPLATES

_MOST_FIELDS_COMPARED = 40
_MOST_LINES_LISTED = 2000
_PROMINENT = (Concern.CAUTION, Concern.LEFT_OUT, Concern.QUESTION)


@dataclass(frozen=True)
class Premium:
    book: Book
    results: Sequence[PerilResult]

    @cached_property
    def held_out(self) -> tuple[Indices, Backtest]:
        return held_out_sum(self.book, self.results)

    @cached_property
    def _totals(self) -> Totals:
        return Totals.of(self.book.project.dataset.family, self.held_out[1])

    @property
    def parts(self) -> list[PartResult]:
        return [part for result in self.results for part in result.parts]

    @property
    def beats_constant(self) -> bool:
        """Some part clearly does, and the sum is no worse."""
        ours, constant = self._scores
        has_skill = any(part.version.manifest.evaluation.beats_constant for part in self.parts)
        return has_skill and ours["deviance"] < constant["deviance"]

    @cached_property
    def _scores(self) -> tuple[dict[str, float], dict[str, float]]:
        """Those of the sum, and of a constant at the same level."""
        family, backtest = self.book.project.dataset.family, self.held_out[1]
        outcomes = backtest.outcomes
        constant = outcomes.exposure * backtest.expected.sum() / outcomes.exposure.sum()
        return family.measure(outcomes, backtest.expected), family.measure(outcomes, constant)

    @property
    def notes(self) -> list[Note]:
        dataset = self.book.project.dataset
        totals = {result.peril.title: result.premiums(self.book).sum() for result in self.results}
        total, years = sum(totals.values()), dataset.years.sum()
        priced = f"The risk premium totals {amount(total)}, from an observed cost of {amount(self._walk.observed)}."
        yearly = Topic(Concern.RESULT, f"It averages {amount(total / years)} a policy year:")
        notes = [
            Note(priced, Concern.RESULT),
            *yearly.of([f"{name} {amount(own / years)}" for name, own in totals.items()]),
        ]
        notes.append(Note(self.book.ledger.summary(), Concern.LEFT_OUT))
        for part in self.parts:
            notes += questions(part.version.manifest.plan or (), part.version.manifest.fields, part.name)
        return notes

    @cached_property
    def verdict(self) -> str:
        rows = self.held_out[0]
        ours, constant = self._scores
        ratio = self._totals.ratio(np.arange(len(rows)))
        return (
            f"On {len(rows):,} held-out rows the sum has actual over expected {ratio.text} ({ratio.limits}), "
            f"Gini {ours['gini']:.3f}, and deviance {figure(ours['deviance'])} against {figure(constant['deviance'])} "
            "for a constant."
        )

    def reconciliation(self) -> SummaryTable:
        table = self.book.ledger.reconciliation()
        count, excess = np.sum([result.severity.capped for result in self.results], axis=0)
        table.add("Of those, capped: the excess is a loading", f"{count:,.0f}", f"{excess:,.0f}")
        return table

    def perils(self) -> SummaryTable:
        header = ["Peril", "Claims", "Frequency", "Severity", "Risk premium", "Share", "Fitted"]
        about = (
            "As priced, for a year of a policy that holds the peril. A part that did not beat a constant is its mean."
        )
        table = SummaryTable("Perils", about, header)
        ledger, years = self.book.ledger, self.book.project.dataset.years
        totals = [result.premiums(self.book).sum() for result in self.results]
        for result, total in zip(self.results, totals, strict=True):
            holders = ledger.holders[result.peril.name]
            exposure, claims = years[holders].sum(), result.frequency.served[holders].sum()
            recipes = ", ".join(part.version.manifest.training.recipe for part in result.parts)
            figures = figure(claims / exposure), amount(total / claims), amount(total / exposure)
            counted = f"{ledger.counted(result.peril).sum():,}"
            table.add(result.peril.title, counted, *figures, f"{total / sum(totals):.1%}", recipes)
        return table

    @cached_property
    def _walk(self) -> Walk:
        return Walk.joined([result.walk(self.book) for result in self.results])

    def walk(self) -> SummaryTable:
        return walk_table("cost", self._walk, float(self.book.project.dataset.years.sum()), has_exposure=True)

    def page(self, movement: Sequence[SummaryTable], notes: Sequence[str]) -> str:
        project, (rows, backtest) = self.book.project, self.held_out
        dataset = project.dataset
        fields = dataset.inputs[:_MOST_FIELDS_COMPARED]
        protected = [field for field in dataset.fields if field.name in dataset.protected]
        lines = {words: own[:_MOST_LINES_LISTED] for words, own in self.book.ledger.lines().items()}
        return TEMPLATES.get_template("premium.html").render(
            premium=self,
            project=project,
            trained=self.parts[0].version.manifest.training.trained_at[:10],
            lines=lines,
            most_lines=_MOST_LINES_LISTED,
            base_rates=self._base_rates(),
            levels=[by_period(part.version.manifest.title, part.levels) for part in self.parts if part.levels],
            charts=accuracy_charts(dataset.family, {"The sum": backtest}),
            totals=self._totals,
            findings=actual_against_expected(dataset.family, fields, dataset.values[rows, : len(fields)], backtest),
            audits=[audit(dataset.family, field, dataset.protected[field.name][rows], backtest) for field in protected],
            movement=movement,
            cautions=[point.sentence() for point in stored_points(notes) if point.concern in _PROMINENT],
            points=stored_points(notes),
            parts_table=self._parts(),
            policy_mark=POLICY_MARK,
        )

    def _base_rates(self) -> SummaryTable:
        about = "The base of each peril's frequency times that of its severity: its premium where every factor is 1."
        table = SummaryTable("Base rates", about, ["Peril", "Frequency", "Severity", "Base rate"])
        for result in self.results:
            if (frequency := result.frequency.base) and (severity := result.severity.base):
                table.add(
                    result.peril.title, *(figure(each, 6) for each in (frequency, severity, frequency * severity))
                )
        return table

    def _parts(self) -> SummaryTable:
        about = "Each has a report of its own, with its factors, its plan and its baselines."
        table = SummaryTable("Parts", about, ["Model", "Version", "Rows", "Deviance", "A constant's", "Gini"])
        for part in self.parts:
            manifest = part.version.manifest
            scores, constant = manifest.evaluation.scores, manifest.evaluation.baselines["constant"]
            figures = [figure(scores["deviance"].mean), figure(constant["deviance"].mean)]
            gini = "" if part.is_mean else f"{scores['gini'].mean:.3f}"
            table.add(part.name, str(part.version.number), f"{manifest.table.rows:,}", *figures, gini)
        return table
