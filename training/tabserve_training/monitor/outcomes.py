"""The file of outcomes: an id, each model's target, and perhaps the exposure that was earned and a date."""

from __future__ import annotations

import numpy as np
import polars as pl

from tabserve.common.arrays import Floats, Mask
from tabserve.common.errors import TabserveError, listing
from tabserve.common.names import HeaderIndex, did_you_mean
from tabserve.families.binary import Binary
from tabserve.families.tweedie import Gamma, Poisson
from tabserve.fields.field import Field
from tabserve.fields.rows import Rows
from tabserve.tables.options import TableError
from tabserve.tables.parsing.formats import Formats
from tabserve.tables.readers.batch import Batch
from tabserve.tables.readers.source import Source
from tabserve.tables.readers.table import NOT_RECORDS, Table
from tabserve.tables.scoring.checking import CheckedTable
from tabserve_training.assessment.maturity import Reach
from tabserve_training.data.columns import Column
from tabserve_training.data.date_columns import holds_dates
from tabserve_training.monitor.parts import Parts, key_of
from tabserve_training.monitor.question import Question
from tabserve_training.monitor.subject import Score, Subject, id_advice

_MOST_UNREADABLE = 0.02  # of the cells: with more, those that are left may be one kind of outcome
_ENOUGH_TO_TELL = 200


class OutcomeFile:
    """Its rows go to `parts`, with the columns `key`, `dated`, and each score's `y` and `earned`."""

    def __init__(self, subject: Subject, question: Question, parts: Parts) -> None:
        assert question.outcomes is not None
        if subject.id_field is None:
            raise TabserveError(f"'{subject.name}' has no id to match outcomes by. {id_advice(subject.live)}")
        self.parts = parts
        ids = [question.on] if question.on else [subject.id_field.column, subject.id_field.name]
        targets = [score.family.target.column for score in subject.scores]
        self._table = table = Table(Source.from_path(question.outcomes), question.options, expected=[*ids, *targets])
        self.name = table.name
        self.notes = list(table.notes)
        self._id = self._require(*ids, advice="--on names the column of ids.")
        self.scores = self._judged(subject)
        self._fields: dict[int, Field] = {}
        """By the position of their column. One model's target may be another's exposure."""
        self._targets = {score: self._add(_target(score), score.family.target.column) for score in self.scores}
        self.earned = {score: place for score in self.scores if (place := self._add_exposure(score)) is not None}
        self._columns = CheckedTable(list(self._fields.values()), table)
        self._date = self._date_position(subject, question)
        self.date_column = None if self._date is None else table.names[self._date]
        self.rows = self.without_id = 0
        self.dates = Reach()
        self._read()

    def _find(self, *spellings: str) -> int | None:
        found = HeaderIndex(self._table.names).find(*spellings)
        if len(found) > 1:
            raise TableError(f"'{self.name}' has more than one column '{spellings[0]}'. Rename all but one.")
        return found[0] if found else None

    def _require(self, *spellings: str, advice: str = "") -> int:
        if (position := self._find(*spellings)) is None:
            names = self._table.names
            hint = did_you_mean(spellings[0], names) or f" Its columns are {listing(names)}."
            raise TableError(
                " ".join([f"'{self.name}' has no column '{spellings[0]}'.{hint}", advice, *self.notes]).strip()
            )
        return position

    def _judged(self, subject: Subject) -> list[Score]:
        scores = subject.judgeable
        if not scores:
            raise TabserveError(
                "Outcomes of three or more classes have no one level. Use 'tabserve evaluate' for them."
            )
        judged = [score for score in scores if self._find(score.family.target.column) is not None]
        if not judged:
            self._require(scores[0].family.target.column, advice="It must be named as in training.")
        for score in scores:
            if score not in judged:
                column = score.family.target.column
                self.notes.append(f"'{score.alias}' is not judged, since the outcomes have no column '{column}'.")
        return judged

    def _add(self, field: Field, *spellings: str) -> int:
        """Returns its place among the fields."""
        position = self._require(*spellings)
        name = self._table.names[position]
        self._fields.setdefault(position, field.model_copy(update={"name": name, "column": name, "optional": True}))
        return list(self._fields).index(position)

    def _add_exposure(self, score: Score) -> int | None:
        if (field := score.exposure) is None:
            return self._claim_count(score)
        if self._find(field.column, field.name) is None:
            note = f"The outcomes have no '{field.column}', so each case counts for as long as it was quoted."
            self.notes += [note] * (note not in self.notes)
            return None
        return self._add(Field(name="", column="", type="number", min=0), field.column, field.name)

    def _claim_count(self, score: Score) -> int | None:
        """A severity is that of one claim, and a row may hold several. One with a weight is a mean already."""
        counts = [other for other in self._targets if isinstance(other.family, Poisson)]
        if not isinstance(score.family, Gamma) or score.model.manifest.table.weight or len(counts) != 1:
            return None
        cost, count = (each.family.target.column for each in (score, *counts))
        self.notes.append(f"'{cost}' is read as the total of its row's '{count}', not as their mean.")
        return self._targets[counts[0]]

    def _date_position(self, subject: Subject, question: Question) -> int | None:
        """Unless it is named: the one column of dates that is blank where nothing happened."""
        if question.outcome_date:
            return self._require(question.outcome_date)
        known = {self._id, *self._fields}
        known |= {place for field in subject.live.fields for place in HeaderIndex(self._table.names).find(field.column)}
        others = [position for position in range(len(self._table.names)) if position not in known]
        rows, filled = np.zeros(2), np.zeros((len(others), 2))  # without an event, and with one
        are_dates: dict[int, bool] = {}
        for batch in self._table.batches() if others else ():
            y = self._outcomes(self.scores[0], self._values(self._columns.check(batch), len(self._fields)))
            kinds = [y == 0, np.nan_to_num(y) != 0]
            rows += np.sum(kinds, axis=1)
            for place, position in enumerate(others):
                is_filled = ~self._column(batch, position).gaps
                filled[place] += np.sum(kinds & is_filled, axis=1)
                if position not in are_dates and is_filled.any():
                    are_dates[position] = _are_dates(self._column(batch, position))
            if rows.min() >= _ENOUGH_TO_TELL:
                break
        shares = filled / rows.clip(1)
        fitting = [position for position, own in zip(others, shares, strict=True) if own[0] < 0.05 and own[1] > 0.5]
        fitting = [position for position in fitting if are_dates[position]]
        if len(fitting) == 1:
            return fitting[0]
        if not self.scores[0].waits:
            return None
        if names := [self._table.names[position] for position, is_date in are_dates.items() if is_date]:
            self.notes.append(f"For vintage curves, name the outcome's date with --outcome-date: {listing(names)}.")
        return None

    def _column(self, batch: Batch, position: int) -> Column:
        table, cells = self._table, batch.columns[position]
        return Column(
            table.names[position], cells, batch.lines, position, Formats(table.names, table.habit, table.options)
        )

    def _read(self) -> None:
        dates = None
        if name := self.date_column:
            dates = CheckedTable(
                [Field(name=name, column=name, type="date", optional=True, numbered=True)], self._table
            )
        unreadable: list[str] = []
        count = 0
        for batch in self._table.batches():
            checks = [self._columns.check(batch), *([dates.check(batch)] if dates else [])]
            is_record = _records(batch)
            for row, problems in (each for checked in checks for each in checked.problems.items()):
                count += bool(is_record[row])
                if is_record[row] and not unreadable:
                    unreadable.append(f"The first is on line {batch.lines[row]}: {problems[0].msg}")
            self._add_rows(batch, checks, is_record)
        if count > _MOST_UNREADABLE * self.rows:
            raise TableError(f"{count:,} of the {self.rows:,} rows of '{self.name}' cannot be read. {unreadable[0]}")
        if count:
            self.notes.append(f"Outcomes or their dates that cannot be read: {count:,}. {unreadable[0]}")
        if not self.rows:
            raise TableError(f"'{self.name}' has a header but no rows.")

    def _add_rows(self, batch: Batch, checks: list[Rows], is_record: Mask) -> None:
        values = self._values(checks[0], len(self._fields))
        is_unread = np.isin(np.arange(len(batch)), list(checks[0].problems))
        columns = {"dated": self._values(checks[1], 1)[:, 0] if checks[1:] else np.full(len(batch), np.nan)}
        for score in self.scores:
            columns[score.column("y")] = np.where(is_unread, np.nan, self._outcomes(score, values))
            if score in self.earned:
                columns[score.column("earned")] = values[:, self.earned[score]] / score.model.per_year
        rows = pl.DataFrame(columns, nan_to_null=True).with_columns(key=batch.columns[self._id].text)
        rows = rows.filter(is_record).with_columns(key_of(pl.col("key")), pl.col("dated").cast(pl.Int32).cast(pl.Date))
        self.rows += len(rows)
        self.without_id += rows["key"].null_count()
        self.dates.add(rows["dated"])
        self.parts.add(rows.drop_nulls("key"))

    @staticmethod
    def _values(checked: Rows, width: int) -> Floats:
        values = checked.values[:, :width].copy()
        values[list(checked.problems)] = np.nan
        return values

    def _outcomes(self, score: Score, values: Floats) -> Floats:
        """NaN where there is none. A severity of zero says that there was no claim to have one."""
        y, family = values[:, self._targets[score]], score.family
        if isinstance(family, Binary):
            return np.where(np.isnan(y), np.nan, y == family.adverse)
        if isinstance(family, Gamma):
            return np.where(y > 0, y, np.nan)
        return np.nan_to_num(y) if family.target.blank_is_zero else y


def _target(score: Score) -> Field:
    """An outcome past the limits of the answers is the very miss that must be counted."""
    return score.family.field.model_copy(update={"min": None, "max": None})


def _records(batch: Batch) -> Mask:
    remarks = [row for row, fault in batch.faults_by_row().items() if fault in NOT_RECORDS]
    return ~batch.empty_rows() & ~np.isin(np.arange(len(batch)), remarks)


def _are_dates(column: Column) -> bool:
    try:
        column.formats.count_orders(column.position, column.cells, column.lines)
        return holds_dates(column)
    except TableError:  # their order is in doubt, which matters only if they are used
        return True
