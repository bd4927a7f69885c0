"""Versions of a model beside the outcomes of the same rows, and the figures and tables made of them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from tabserve.common.arrays import Floats
from tabserve.common.notes import Concern, Note, as_notes
from tabserve.common.summary_table import Cell, SummaryTable
from tabserve.families.backtest import Backtest
from tabserve.families.base import Family
from tabserve.families.binary import Binary
from tabserve.families.metrics import METRIC_NAMES, shown_score
from tabserve.fields.field import Field
from tabserve.store.manifest import Evaluation
from tabserve_training.assessment.comparison import Comparison, Side, capitalised, compare, measure, shown
from tabserve_training.assessment.current import Current
from tabserve_training.assessment.shortfalls import shortfalls
from tabserve_training.evaluation.accuracy import accuracy_tables, confusion_matrix
from tabserve_training.evaluation.audit import audit, protected_cohorts
from tabserve_training.evaluation.cutoffs import decision_tables, terms, thresholds_table
from tabserve_training.evaluation.disparities import disparities


@dataclass(frozen=True)
class Assessed:
    version: int
    family: Family
    backtest: Backtest
    in_training: Evaluation | None
    """What its training found."""
    protected: Sequence[tuple[Field, Floats | None]]
    """Each with its values in the evaluated rows, or None where the table lacks it."""
    by_field: Sequence[SummaryTable] = ()
    """Actual against expected, for each input."""
    is_live: bool = False
    seen: str = ""
    """Says how many of these rows it was trained on, if any."""
    seems_young: bool = False
    """Whether the latest rows seem to lack outcomes that are still to come."""
    inputs: Floats | None = None
    """The rows' inner values, where they were asked for."""

    @property
    def name(self) -> str:
        return f"version {self.version} (live)" if self.is_live else f"version {self.version}"

    @cached_property
    def shortfalls(self) -> list[str]:
        if self.seems_young:
            return []
        clauses = shortfalls(self.family, self.backtest, self.in_training)
        return [f"{capitalised(self.name)} is less accurate than it should be: {clause}." for clause in clauses]

    @cached_property
    def metrics(self) -> dict[str, float]:
        return measure(self.family, self.backtest)

    @cached_property
    def summary_tables(self) -> list[SummaryTable]:
        family, backtest = self.family, self.backtest
        summary_tables = accuracy_tables(family, backtest)
        if isinstance(family, Binary):
            cohorts = protected_cohorts(self.protected)
            thresholds = thresholds_table(family, backtest, cohorts)
            summary_tables.append(replace(thresholds, about=f"{terms(family, backtest)} {thresholds.about}"))
            summary_tables.append(confusion_matrix(family, backtest))
            summary_tables += decision_tables(family, backtest, cohorts, family.target.threshold)
        return summary_tables

    @cached_property
    def disparities(self) -> list[Note]:
        return disparities(self.family, self.backtest, protected_cohorts(self.protected, by_header=True))

    @cached_property
    def audits(self) -> list[SummaryTable]:
        return [audit(self.family, field, values, self.backtest) for field, values in self.protected]


@dataclass(frozen=True)
class Assessment:
    model: str
    table: str
    versions: list[Assessed]
    """The others are compared with the first."""
    notes: list[str]
    left_out: int = 0
    current: Current | None = None
    live: int | None = None
    cautions: Sequence[str] = ()
    """What makes the limits too narrow."""

    @property
    def rows(self) -> int:
        return len(self.versions[0].backtest.outcomes)

    @cached_property
    def against_first(self) -> dict[int, Comparison]:
        first, *others = self.versions
        found = {}
        for other in others:
            # One family's deviance says nothing beside another's.
            family = other.family if share_metrics(first.family, other.family) else first.family
            ours = Side.of(other.name, family, other.backtest)
            theirs = Side.of(first.name, first.family, first.backtest)
            found[other.version] = compare(ours, theirs, first.family.deciding_metric, first.backtest)
        return found

    @cached_property
    def against_current(self) -> dict[int, Comparison]:
        if self.current is None:
            return {}
        return {each.version: self.current.compare(each.name, each.family, each.backtest) for each in self.versions}

    @property
    def comparisons(self) -> list[Comparison]:
        return [*self.against_first.values(), *self.against_current.values()]

    @cached_property
    def verdicts(self) -> list[str]:
        """The sentences that the output opens with."""
        first = self.versions[0]
        verdicts = []
        for each in self.versions:
            if each.version in self.against_first:
                verdicts.append(_verdict(self.against_first[each.version], [first, each]))
            if each.version in self.against_current:
                verdicts.append(_verdict(self.against_current[each.version], [each]))
        return verdicts or [_alone(first, self.rows)]

    @property
    def warnings(self) -> list[Note]:
        seen = [each.seen for each in self.versions if each.seen]
        short = [sentence for each in self.versions for sentence in each.shortfalls]
        gaps = [gap.after(f"{capitalised(each.name)}. ") for each in self.versions for gap in each.disparities]
        return [*as_notes([*seen, *self._youth, *self.cautions, *short], Concern.CAUTION), *gaps]

    @property
    def _youth(self) -> list[str]:
        warning = (
            "The latest rows fall far shorter of what was expected than the earliest, as if their outcomes were still "
            "to come. So no version is faulted for it. Leave them out with --window MONTHS, or pass --window 0 "
            "if they are complete."
        )
        return [warning] if any(each.seems_young for each in self.versions) else []

    def scores(self) -> SummaryTable:
        header = [""]
        columns = []
        for each in self.versions:
            header.append(capitalised(each.name))
            columns.append(_found(each))
            if each.in_training is not None:
                header.append("in training" if each.in_training.held_out else "when stored")
                columns.append(_in_training(each.in_training, each.family))
        names: dict[str, Cell] = {}
        for column in columns:
            names |= column

        spreads = {each.in_training.spread for each in self.versions if each.in_training}
        about = f"On {self.rows:,} rows of {self.table}." + "".join(
            f" A ± is training's {own}." for own in sorted(spreads)
        )
        summary_table = SummaryTable("Scores", about, header)
        for name in names:
            summary_table.add(name, *(column.get(name, "") for column in columns))
        return summary_table

    def main_tables(self) -> list[SummaryTable]:
        """Those that answer what was asked, the most useful first."""
        compared = [table for each in self.comparisons for table in (*each.tables, each.summary_table())]
        audits = [
            replace(table, title=f"Version {each.version}, audit by '{field.column}'")
            for each in self.versions
            for (field, _), table in zip(each.protected, each.audits, strict=True)
        ]
        return [self.scores(), *compared, *audits]

    def as_json(self) -> dict[str, Any]:
        seen = [each.seen for each in self.versions if each.seen]
        return {
            "model": self.model,
            "verdicts": self.verdicts,
            "live": self.live,
            "rows": self.rows,
            "left_out": self.left_out,
            "versions": list(map(self._version_as_json, self.versions)),
            "notes": [*self.notes, *self.cautions, *self._youth, *seen],
            "tables": [table.as_json() for table in self.main_tables()],
        }

    def _version_as_json(self, assessed: Assessed) -> dict[str, Any]:
        in_training = assessed.in_training.scores if assessed.in_training else {}
        current = self.against_current.get(assessed.version)
        return {
            "version": assessed.version,
            "metrics": assessed.metrics,
            "promised": {metric: score.mean for metric, score in in_training.items()},
            "coverage": assessed.backtest.coverage,
            "has_training_rows": bool(assessed.seen),
            "broken_promises": assessed.shortfalls,
            "disparities": assessed.disparities,
            "differences": _differences(self.against_first.get(assessed.version)),
            "current": current and {"differences": _differences(current), **current.figures},
            "tables": [table.as_json() for table in (*assessed.summary_tables, *assessed.by_field)],
        }


def _verdict(comparison: Comparison, versions: Sequence[Assessed]) -> str:
    trained = [each.name for each in versions if each.seen]
    if not trained:
        return comparison.verdict
    return (
        f"This table cannot say whether {comparison.ours} is better than {comparison.theirs}, because it holds "
        f"training rows of {' and '.join(trained)}."
    )


def _alone(assessed: Assessed, rows: int) -> str:
    metric = assessed.family.deciding_metric
    score = f"{METRIC_NAMES[metric]} {_score(metric, assessed.metrics[metric])}"
    found = f"{capitalised(assessed.name)} has {score} on {rows:,} rows"
    if assessed.seen or assessed.in_training is None or not assessed.in_training.held_out:
        return f"{found}."
    return f"{found}, where its training found {shown_score(metric, assessed.in_training.scores[metric].mean)}."


def _score(metric: str, value: float) -> str:
    return shown_score(metric, value) if math.isfinite(value) else shown(value)


def _differences(comparison: Comparison | None) -> dict[str, dict[str, float]]:
    found = comparison.differences if comparison else {}
    return {metric: asdict(difference) for metric, difference in found.items()}


def share_metrics(one: Family, other: Family) -> bool:
    settings = {"family", "power"}
    return one.target.model_dump(include=settings) == other.target.model_dump(include=settings)


def _found(assessed: Assessed) -> dict[str, Cell]:
    cells = {
        METRIC_NAMES[metric]: Cell(_score(metric, value))
        for metric, value in assessed.metrics.items()
        if metric not in assessed.family.side_metrics
    }
    return cells | _coverage(assessed.backtest.coverage, assessed.in_training)


def _in_training(evaluation: Evaluation, family: Family) -> dict[str, Cell]:
    cells = {}
    for metric, score in evaluation.scores.items():
        if metric not in family.side_metrics:
            cells[METRIC_NAMES[metric]] = Cell(shown_score(metric, score.mean, score.sd))
    return cells | _coverage(evaluation.coverage, evaluation)


def _coverage(share: float | None, in_training: Evaluation | None) -> dict[str, Cell]:
    is_telling = in_training is None or in_training.has_telling_intervals
    return {} if share is None or not is_telling else {"interval coverage": Cell(f"{share:.1%}")}
