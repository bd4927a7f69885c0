"""Scoring versions on a table a batch at a time, keeping only the numbers that their figures need."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.common.errors import TabserveError
from tabserve.families.backtest import Backtest
from tabserve.families.outcomes import Outcomes
from tabserve.fields.rows import Rows
from tabserve.store.stored import StoredModel
from tabserve.tables.options import ReadOptions, TableError
from tabserve.tables.readers.batch import Batch
from tabserve.tables.readers.source import Source
from tabserve.tables.readers.table import Table
from tabserve.tables.scoring.checking import CheckedTable
from tabserve_training.assessment.actuals import OutcomeColumns, ProtectedColumns
from tabserve_training.assessment.assessment import Assessed, Assessment, share_metrics
from tabserve_training.data.columns import checksum
from tabserve_training.data.target.wording import describe
from tabserve_training.evaluation.summary_tables import actual_against_expected

_FEWEST_ROWS = 2


@dataclass
class _LeftOut:
    cause: str
    rows: int = 0
    first: str = ""

    def add(self, batch: Batch, reasons: dict[int, str]) -> None:
        if reasons and not self.rows:
            row = min(reasons)
            self.first = f"line {batch.lines[row]}: {reasons[row]}"
        self.rows += len(reasons)

    def __str__(self) -> str:
        return f"Rows left out {self.cause}: {self.rows:,}. The first is on {self.first}"


class _Scorer:
    """One version's answers to the rows that are kept."""

    def __init__(self, model: StoredModel, table: Table) -> None:
        self.model = model
        # A protected value is never why a row goes unscored.
        self.columns = CheckedTable([field for field in model.fields if field.role != "protected"], table)
        self.refused = _LeftOut(f"because version {model.version} refuses them")
        self.parts: list[Backtest] = []
        for field in model.fields:
            if field.role == "exposure" and field.name not in self.columns.positions:
                raise TableError(f"The table has no column '{field.column}': outcomes mean nothing without exposure.")

    def add(self, rows: Rows, outcomes: Outcomes) -> None:
        self.parts.append(self.model.family.backtest(outcomes, self.model.score(rows).columns))


class _Pass:
    """Every version is judged on the same rows, with the same exposure and weights."""

    def __init__(self, models: Sequence[StoredModel], table: Table) -> None:
        self.scorers = [_Scorer(model, table) for model in models]
        self.outcomes = OutcomeColumns(models, table)
        self.protected = ProtectedColumns(models, table)
        self._tallies = [_LeftOut("for want of a usable outcome"), *(scorer.refused for scorer in self.scorers)]
        self.rows = 0
        self.protected_parts: list[Floats] = []
        self.input_parts: list[Floats] = []
        """Of the last version, in single precision."""

    def add(self, batch: Batch) -> None:
        actual = self.outcomes.check(batch)
        requests = [scorer.columns.check(batch) for scorer in self.scorers]
        kept = self._usable_rows(batch, actual, requests)
        if not len(kept):
            return
        requests = [rows.take(kept) for rows in requests]
        exposure = next((rows.exposure for rows in requests if rows.exposure is not None), None)
        outcomes = self.outcomes.of(actual.take(kept), exposure)
        for scorer, rows in zip(self.scorers, requests, strict=True):
            scorer.add(rows, outcomes)
        self.rows += len(kept)
        self.input_parts.append(requests[-1].values.astype(np.float32))
        self.protected_parts.append(self.protected.read(batch)[kept])

    def _usable_rows(self, batch: Batch, actual: Rows, requests: Sequence[Rows]) -> Indices:
        """A row that is left out counts once, under its first cause."""
        unusable: set[int] = set()
        for tally, checked in zip(self._tallies, [actual, *requests], strict=True):
            new = checked.problems.keys() - unusable
            tally.add(batch, {row: checked.problems[row][0].msg for row in new})
            unusable |= new
        return np.delete(np.arange(len(batch)), list(unusable))

    @property
    def left_out(self) -> list[_LeftOut]:
        return [tally for tally in self._tallies if tally.rows]


def assess(models: Sequence[StoredModel], source: Source, options: ReadOptions) -> Assessment:
    first = models[0]
    expected = [first.manifest.target.column]
    for model in models:
        _require_same_target(first, model)
        expected += [name for field in model.fields for name in (field.column, field.name)]
    table = Table(source, options, expected=expected, columns=first.manifest.table.columns)
    found = _Pass(models, table)
    for batch in table.batches():
        found.add(batch)

    causes = list(map(str, found.left_out))
    if found.rows < _FEWEST_ROWS:
        raise TableError(" ".join([f"'{source.name}' has too few rows to evaluate on: {found.rows}.", *causes]))
    notes = [*table.notes, *causes, *found.outcomes.notes, *_cautions(models, source)]
    left_out = sum(tally.rows for tally in found.left_out)
    return Assessment(first.name, source.name, _assessed(found), notes, left_out)


def _assessed(found: _Pass) -> list[Assessed]:
    protected = found.protected.by_field(np.concatenate(found.protected_parts))
    versions = []
    for scorer in found.scorers:
        model = scorer.model
        backtest = Backtest.joined(scorer.parts)
        scorer.parts.clear()
        versions.append(Assessed(model.version, model.family, backtest, model.manifest.evaluation, protected))

    last, inputs = versions[-1], found.scorers[-1].model.inputs
    by_field = []
    for position, field in enumerate(inputs):
        values = np.concatenate([part[:, [position]] for part in found.input_parts], dtype=np.float64)
        by_field += actual_against_expected(last.family, [field], values, last.backtest)
    return [*versions[:-1], replace(last, by_field=by_field)]


def _require_same_target(first: StoredModel, other: StoredModel) -> None:
    one, two = first.manifest.target, other.manifest.target
    if (one.column, one.labels) != (two.column, two.labels):
        raise TabserveError(
            f"Versions {first.version} and {other.version} cannot be compared: one predicts '{one.column}' "
            f"({describe(first.family)}), the other '{two.column}' ({describe(other.family)})."
        )


def _cautions(models: Sequence[StoredModel], source: Source) -> list[str]:
    first = models[0]
    sha256 = checksum(source)
    cautions = []
    for model in models:
        if model.manifest.table.sha256 == sha256:
            cautions.append(_seen_before(model))
        if not share_metrics(first.family, model.family):
            cautions.append(
                f"Versions {first.version} and {model.version} are of different families. Each is shown by its own "
                f"metrics, and their difference by those of version {first.version}."
            )
    return cautions


def _seen_before(model: StoredModel) -> str:
    if model.manifest.evaluation.held_out:
        return f"This file is the training table of version {model.version}, so its scores here are too good."
    return f"Version {model.version} was imported with this file, which may be its training table."
