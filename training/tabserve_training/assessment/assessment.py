"""Versions of a model beside the outcomes of the same rows, and the figures and tables made of them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from tabserve.common.arrays import Floats
from tabserve.common.figures import figure
from tabserve.common.summary_table import Cell, SummaryTable
from tabserve.families.backtest import Backtest
from tabserve.families.base import Family
from tabserve.families.binary import Binary
from tabserve.families.metrics import METRIC_NAMES
from tabserve.fields.field import Field
from tabserve.store.manifest import Evaluation
from tabserve_training.assessment.comparison import Difference, differences, measure
from tabserve_training.evaluation.accuracy import accuracy_tables, confusion_matrix
from tabserve_training.evaluation.audit import audit, protected_cohorts
from tabserve_training.evaluation.cutoffs import decision_tables, terms, thresholds_table


@dataclass(frozen=True)
class Assessed:
    version: int
    family: Family
    backtest: Backtest
    promised: Evaluation | None
    """What its training found."""
    protected: Sequence[tuple[Field, Floats | None]]
    """Each with its values in the judged rows, or None where the table lacks it."""
    by_field: Sequence[SummaryTable] = ()
    """Actual against expected, for each input."""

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

    @property
    def rows(self) -> int:
        return len(self.versions[0].backtest.outcomes)

    @cached_property
    def differences(self) -> dict[int, dict[str, Difference]]:
        first, *others = self.versions
        found = {}
        for other in others:
            # One family's deviance says nothing beside another's.
            family = other.family if share_metrics(first.family, other.family) else first.family
            found[other.version] = differences((family, other.backtest), (first.family, first.backtest))
        return found

    def scores(self) -> SummaryTable:
        header = [""]
        columns = []
        for each in self.versions:
            header.append(f"Version {each.version}")
            columns.append(_found(each))
            if each.promised is not None:
                header.append("promised" if each.promised.held_out else "at import")
                columns.append(_promised(each.promised))
        names: dict[str, Cell] = {}
        for column in columns:
            names |= column

        summary_table = SummaryTable("Scores", f"On {self.rows:,} rows of {self.table}.", header)
        for name in names:
            summary_table.add(name, *(column.get(name, "") for column in columns))
        return summary_table

    def comparisons(self) -> list[SummaryTable]:
        first = self.versions[0]
        summary_tables = []
        for version, found in self.differences.items():
            about = _verdict(version, first.version, first.family.deciding_metric, found)
            header = ["", "Difference", "95% limits"]
            summary_table = SummaryTable(f"Version {version} less version {first.version}", about, header)
            for metric, difference in found.items():
                limits = f"{_shown(difference.lower)} to {_shown(difference.upper)}"
                summary_table.add(
                    METRIC_NAMES[metric], Cell(_shown(difference.value), marked=difference.is_clear), limits
                )
            summary_tables.append(summary_table)
        return summary_tables

    def as_json(self) -> dict[str, Any]:
        versions = []
        for each in self.versions:
            promised = each.promised.scores if each.promised else {}
            found = self.differences.get(each.version, {})
            entry = {
                "version": each.version,
                "metrics": each.metrics,
                "promised": {metric: score.mean for metric, score in promised.items()},
                "coverage": each.backtest.coverage,
                "differences": {metric: asdict(difference) for metric, difference in found.items()},
            }
            versions.append(entry)
        counts = {"rows": self.rows, "left_out": self.left_out}
        return {"model": self.model, **counts, "versions": versions, "notes": self.notes}


def share_metrics(one: Family, other: Family) -> bool:
    settings = {"family", "power"}
    return one.target.model_dump(include=settings) == other.target.model_dump(include=settings)


def _found(assessed: Assessed) -> dict[str, Cell]:
    cells = {METRIC_NAMES[metric]: Cell(_shown(value)) for metric, value in assessed.metrics.items()}
    return cells | _coverage(assessed.backtest.coverage)


def _promised(evaluation: Evaluation) -> dict[str, Cell]:
    cells = {}
    for metric, score in evaluation.scores.items():
        cells[METRIC_NAMES[metric]] = Cell(f"{figure(score.mean)} ± {figure(score.sd, 2)}")
    return cells | _coverage(evaluation.coverage)


def _coverage(share: float | None) -> dict[str, Cell]:
    return {} if share is None else {"interval coverage": Cell(f"{share:.1%}")}


def _shown(number: float) -> str:
    return figure(number) if math.isfinite(number) else "undefined"


def _verdict(version: int, first: int, metric: str, found: dict[str, Difference]) -> str:
    difference = found[metric]
    if not difference.is_clear:
        return f"These rows do not tell the two apart by {METRIC_NAMES[metric]}."
    better = version if difference.value < 0 else first
    return f"Version {better} is better by {METRIC_NAMES[metric]}, beyond chance."
