"""Scoring versions on a table a batch at a time, keeping only the numbers that their figures need."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.common.errors import TabserveError
from tabserve.common.names import did_you_mean
from tabserve.common.notes import Concern, as_notes
from tabserve.families.backtest import Backtest
from tabserve.families.outcomes import Outcomes
from tabserve.fields.rows import Rows
from tabserve.model.drift import count_bins
from tabserve.store.stored import StoredModel
from tabserve.tables.options import ReadOptions, TableError
from tabserve.tables.readers.batch import Batch
from tabserve.tables.readers.source import Source
from tabserve.tables.readers.table import Table
from tabserve.tables.scoring.checking import CheckedTable
from tabserve_training.assessment.actuals import (
    CurrentColumn,
    GroupColumn,
    OutcomeColumns,
    ProtectedColumns,
    check_exposure,
    exposure_of,
    years_of,
)
from tabserve_training.assessment.assessment import Assessed, Assessment, share_metrics
from tabserve_training.assessment.current import Current
from tabserve_training.assessment.maturity import AgeColumn, seems_young
from tabserve_training.assessment.prices import Basis
from tabserve_training.data.columns import checksum
from tabserve_training.data.target.wording import describe
from tabserve_training.evaluation.fingerprint import Hashes, Identities, identities, row_hashes, share_seen
from tabserve_training.evaluation.summary_tables import actual_against_expected

_FEWEST_ROWS = 2


@dataclass(frozen=True)
class Question:
    """What is asked of a table, besides the versions' scores."""

    current: str | None = None
    current_is: Basis | None = None
    group: str | None = None
    """The column whose rows belong together."""
    needs_group: bool = False
    """Whether a table without that column is refused."""
    audit: Sequence[str] = ()
    """Columns to audit, besides the protected ones."""
    live: int | None = None
    keeps_inputs: bool = False
    """Whether the last version's inner values are kept, exactly."""
    window: int | None = None
    """Rows that are younger than so many months on the day `as_of`, by the column `time`, are left out."""
    as_of: date | None = None
    time: str | None = None

    def __post_init__(self) -> None:
        if self.window is None and (self.as_of or self.time):
            raise TabserveError("--as-of and --time say which rows are too young: pass --window MONTHS with them.")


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
        self.identities: list[Identities] = []
        self._counts = [np.zeros(len(each.counts)) for each in model.manifest.input_distributions]
        for field in model.fields:
            if field.role == "exposure" and field.name not in self.columns.positions:
                raise TableError(f"The table has no column '{field.column}': outcomes mean nothing without exposure.")

    @property
    def is_like_its_table(self) -> bool:
        """For a version from before fingerprints: the same number of rows, spread over each field in the same way."""
        manifest = self.model.manifest
        if sum(len(part.y) for part in self.identities) != manifest.table.rows:
            return False
        # A large table's distributions are of a sample.
        pairs = zip(self._counts, manifest.input_distributions, strict=True)
        return all(sum(known.counts) < counts.sum() or np.array_equal(counts, known.counts) for counts, known in pairs)

    def add(self, rows: Rows, outcomes: Outcomes) -> None:
        if self.model.manifest.fingerprint is None:
            watched = self.model.monitored_inputs(rows.values).T
            distributions = self.model.manifest.input_distributions
            for counts, known, values in zip(self._counts, distributions, watched, strict=True):
                counts += count_bins(known.edges, values)
        self.identities.append(identities(self.model.inputs, rows.values, outcomes.y))
        self.parts.append(self.model.family.backtest(outcomes, self.model.score(rows).columns))


class _Pass:
    """Every version is evaluated on the same rows, with the same exposure and weights."""

    def __init__(self, models: Sequence[StoredModel], table: Table, question: Question) -> None:
        self.scorers = [_Scorer(model, table) for model in models]
        self.outcomes = OutcomeColumns(models, table)
        self.protected = ProtectedColumns(models, table, question.audit)
        self.group = GroupColumn.find(question.group, table) if question.group else None
        if question.group and question.needs_group and self.group is None:
            raise TableError(f"The table has no column '{question.group}'.{did_you_mean(question.group, table.names)}")
        self._current = CurrentColumn(models[0].family, question.current, table) if question.current else None
        self._ages = None
        if question.window:
            self._ages = AgeColumn(models[0], table, question.time, question.window, question.as_of)
        self._too_young = _LeftOut(f"as younger than {question.window} months, or undated")
        self._no_outcome = _LeftOut("for want of a usable outcome")
        self._no_exposure = _LeftOut("for want of exposure")
        self._no_current = _LeftOut(f"for want of a usable '{question.current}'")
        self.rows = 0
        self.protected_parts: list[Floats] = []
        self.current_parts: list[Floats] = []
        self.year_parts: list[Floats] = []
        self.input_parts: list[Floats] = []
        """Of the last version, in single precision unless they are to be kept."""
        self.keeps_inputs = question.keeps_inputs
        self._hash_parts: list[Hashes] = []

    def add(self, batch: Batch) -> None:
        actual = self.outcomes.check(batch)
        requests = [scorer.columns.check(batch) for scorer in self.scorers]
        current = [self._current.check(batch)] if self._current else []
        exposure = self._first(exposure_of, requests)
        ages = self._ages.check(batch) if self._ages else Rows(np.empty((len(batch), 0)))
        kept = self._usable_rows(batch, [ages, actual, *requests, check_exposure(exposure, len(batch)), *current])
        kept = self.outcomes.cases(actual, kept)
        if not len(kept):
            return
        requests = [rows.take(kept) for rows in requests]
        outcomes = self.outcomes.of(actual.take(kept), None if exposure is None else exposure[kept])
        for scorer, rows in zip(self.scorers, requests, strict=True):
            scorer.add(rows, outcomes)
        if self.group:
            self.group.add(batch, kept)
        self.rows += len(kept)
        self.input_parts.append(requests[-1].values.astype(np.float64 if self.keeps_inputs else np.float32))
        protected = self.protected.read(batch)[kept]
        self.protected_parts.append(protected)
        prices = [rows.values[kept, 0] for rows in current]
        self.current_parts += prices
        if prices and (years := self._first(years_of, requests)) is not None:
            self.year_parts.append(years)

        hashes = row_hashes([outcomes.exposure, outcomes.weight, *protected.T, *prices])
        for scorer in self.scorers:
            hashes = 31 * hashes + scorer.identities[-1].hashes
        self._hash_parts.append(hashes)

    def arranged(self) -> tuple[Indices, Indices | None]:
        """An order of the rows that depends on what they hold, not on where they stood, and their groups in it."""
        hashes = np.concatenate(self._hash_parts)
        if self.group is None:
            return np.argsort(hashes), None
        ranks = self.group.ranks()
        order = np.lexsort((ranks, hashes))
        alone = -np.arange(self.rows)
        return order, np.where(ranks[order], ranks[order], alone)

    def days(self) -> Floats | None:
        """Of the date that orders the rows, if the last version has one."""
        for position, field in enumerate(self.scorers[-1].model.inputs):
            if field.is_event and field.type == "date":
                return np.concatenate([part[:, position] for part in self.input_parts])
        return None

    def _first(self, read: Callable[[StoredModel, Rows], Floats | None], requests: Sequence[Rows]) -> Floats | None:
        """From the first version that has it."""
        found = map(read, (scorer.model for scorer in self.scorers), requests)
        return next((each for each in found if each is not None), None)

    def _usable_rows(self, batch: Batch, checks: Sequence[Rows]) -> Indices:
        """A row that is left out counts once, under its first cause."""
        unusable: set[int] = set()
        for cause, checked in zip(self._causes, checks, strict=False):
            new = checked.problems.keys() - unusable
            cause.add(batch, {row: checked.problems[row][0].msg for row in new})
            unusable |= new
        return np.delete(np.arange(len(batch)), list(unusable))

    @property
    def _causes(self) -> list[_LeftOut]:
        refused = [scorer.refused for scorer in self.scorers]
        return [self._too_young, self._no_outcome, *refused, self._no_exposure, self._no_current]

    @property
    def left_out(self) -> list[_LeftOut]:
        return [cause for cause in self._causes if cause.rows]


def assess(models: Sequence[StoredModel], source: Source, options: ReadOptions, question: Question) -> Assessment:
    first = models[0]
    expected = [first.manifest.target.column]
    for model in models:
        _require_same_target(first, model)
        expected += [name for field in model.fields for name in (field.column, field.name)]
    table = Table(source, options, expected=expected, columns=first.manifest.table.columns)
    found = _Pass(models, table, question)
    for batch in table.batches():
        found.add(batch)

    causes = as_notes(map(str, found.left_out), Concern.LEFT_OUT)
    if found.rows < _FEWEST_ROWS:
        raise TableError(" ".join([f"'{source.name}' has too few rows to evaluate on: {found.rows}.", *causes]))
    order, groups = found.arranged()
    versions = _assessed(found, order, groups, checksum(source), question)
    notes = [*table.notes, *causes, *found.outcomes.notes, *_remarks(models, question.live)]

    cautions = []
    if groups is not None:
        notes.append(
            f"The limits count the rows of one '{question.group}' together: {len(np.unique(groups)):,} groups."
        )
    elif question.group:
        cautions.append(
            f"The table has no column '{question.group}', which groups related rows. Every row is taken to be "
            "independent, so the limits may be too narrow. --group names another column."
        )
    current = None
    if question.current:
        values = np.concatenate(found.current_parts)[order]
        years = np.concatenate(found.year_parts)[order] if found.year_parts else None
        backtest = versions[0].backtest
        current = Current.read(question.current, values, question.current_is, years, first.family, backtest)
        notes += filter(None, [current.note])
    left_out = sum(cause.rows for cause in found.left_out)
    return Assessment(first.name, source.name, versions, notes, left_out, current, question.live, cautions)


def _assessed(found: _Pass, order: Indices, groups: Indices | None, sha256: str, question: Question) -> list[Assessed]:
    protected = found.protected.by_field(np.concatenate(found.protected_parts)[order])
    days = found.days() if question.window is None else None
    versions = []
    for scorer in found.scorers:
        model = scorer.model
        backtest = replace(Backtest.joined(scorer.parts).take(order), groups=groups)
        seen = _seen_before(scorer, sha256)
        scorer.parts.clear()
        assessed = Assessed(
            version=model.version,
            family=model.family,
            backtest=backtest,
            in_training=model.manifest.evaluation,
            protected=protected,
            is_live=model.version == question.live,
            seems_young=days is not None and seems_young(model.family, backtest, days[order]),
            seen=seen,
        )
        versions.append(assessed)

    last, inputs = versions[-1], found.scorers[-1].model.inputs
    by_field = []
    for position, field in enumerate(inputs):
        values = np.concatenate([part[:, [position]] for part in found.input_parts], dtype=np.float64)
        by_field += actual_against_expected(last.family, [field], values[order], last.backtest)
    kept = np.concatenate(found.input_parts)[order] if found.keeps_inputs else None
    return [*versions[:-1], replace(last, by_field=by_field, inputs=kept)]


def _require_same_target(first: StoredModel, other: StoredModel) -> None:
    one, two = first.manifest.target, other.manifest.target
    if (one.column, one.labels) != (two.column, two.labels):
        raise TabserveError(
            f"Versions {first.version} and {other.version} cannot be compared: one predicts '{one.column}' "
            f"({describe(first.family)}), the other '{two.column}' ({describe(other.family)})."
        )


def _remarks(models: Sequence[StoredModel], live: int | None) -> Iterator[str]:
    first = models[0]
    if live not in [model.version for model in models]:
        yield (
            f"The live version is {live}. To compare with it, add --version {live}." if live else "No version is live."
        )
    for model in models:
        if not share_metrics(first.family, model.family):
            yield (
                f"Versions {first.version} and {model.version} are of different families. Each is shown by its own "
                f"metrics, and their difference by those of version {first.version}."
            )


def _seen_before(scorer: _Scorer, sha256: str) -> str:
    """Empty where no row is known to be one that the version learned from."""
    model = scorer.model
    version = f"version {model.version}"
    if model.manifest.evaluation.held_out:
        source = f"the training table of {version}, so its scores here are too good"
    elif model.manifest.training.based_on:
        source = f"the training table of the version that {version} was made from, so its scores here are too good"
    else:
        source = f"the table that {version} was imported with, which may be its training table"
    if model.manifest.table.sha256 == sha256:
        return f"This file is {source}."
    if model.manifest.fingerprint is None:
        return f"This file seems to be a copy of {source}." if scorer.is_like_its_table else ""
    risks = np.concatenate([part.expected.reshape(len(part.outcomes), -1)[:, -1] for part in scorer.parts])
    share = share_seen(model.manifest.fingerprint, Identities.joined(scorer.identities), risks.astype(np.float32))
    if not share:
        return ""
    amount = "These rows are" if share > 0.95 else f"Roughly {100 * share:.0f}% of these rows are"
    return f"{amount} in {source}."
