"""The report's part on protected groups, ready for its template."""

from __future__ import annotations

from dataclasses import dataclass

from tabserve.common.arrays import Floats, Indices
from tabserve.common.notes import Note
from tabserve.common.summary_table import SummaryTable
from tabserve.families.backtest import Backtest
from tabserve.families.binary import Binary
from tabserve.fields.field import Field
from tabserve.model.model import Model
from tabserve_training.data.dataset import Dataset
from tabserve_training.evaluation.audit import Cohorts, audit, protected_cohorts
from tabserve_training.evaluation.cutoffs import decision_tables
from tabserve_training.evaluation.disparities import disparities
from tabserve_training.evaluation.evaluate import HeldOut
from tabserve_training.evaluation.proxies import gaps


@dataclass(frozen=True)
class FairnessSection:
    cohorts: Cohorts
    """Of the held-out rows."""
    disparities: list[Note]
    decisions: list[SummaryTable]
    """At the version's threshold."""
    audits: list[SummaryTable]
    proxies: list[SummaryTable]


def fairness_section(dataset: Dataset, model: Model, held_out: HeldOut) -> FairnessSection:
    family, backtest = dataset.family, held_out.backtest
    protected = _protected(dataset, held_out.rows)
    cohorts = protected_cohorts(protected)
    is_binary = isinstance(family, Binary)
    return FairnessSection(
        cohorts=cohorts,
        disparities=held_out_disparities(dataset, held_out.rows, backtest),
        decisions=decision_tables(family, backtest, cohorts, family.target.threshold)
        if isinstance(family, Binary)
        else [],
        audits=[audit(family, field, own, backtest) for field, own in protected],
        proxies=[gap.table(dataset) for gap in gaps(dataset, model)] if is_binary or family.has_factors else [],
    )


def held_out_disparities(dataset: Dataset, rows: Indices, backtest: Backtest) -> list[Note]:
    return disparities(dataset.family, backtest, protected_cohorts(_protected(dataset, rows), by_header=True))


def _protected(dataset: Dataset, rows: Indices) -> list[tuple[Field, Floats | None]]:
    values = {name: column[rows] for name, column in dataset.protected.items()}
    return [(field, values.get(field.name)) for field in dataset.fields if field.role == "protected"]
