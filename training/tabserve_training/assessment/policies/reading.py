"""Running a policy's models over a table a batch at a time, keeping what its formulas and figures need."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.names import HeaderIndex
from tabserve.common.notes import Concern, Note, Topic
from tabserve.families.binary import Binary
from tabserve.fields.field import Field
from tabserve.fields.headers import exposure_notes
from tabserve.fields.rows import Rows
from tabserve.store.policies import StoredPolicy
from tabserve.tables.options import ReadOptions, TableError
from tabserve.tables.readers.batch import Batch
from tabserve.tables.readers.source import Source
from tabserve.tables.readers.table import Table
from tabserve.tables.scoring.checking import CheckedTable
from tabserve_training.assessment.actuals import ProtectedColumns
from tabserve_training.assessment.policies.cases import Cases
from tabserve_training.data.columns import checksum


@dataclass(frozen=True)
class Piece:
    """Some rows, as formulas read them."""

    values: dict[str, Any]
    rows: int
    unscored: list[int]


class _Outcome:
    """The column that a model of two classes predicts."""

    def __init__(self, family: Binary, table: Table) -> None:
        self._adverse = family.adverse
        self._column = CheckedTable([family.field], table)

    def is_bad(self, batch: Batch) -> Floats:
        """1 or 0, and NaN where the outcome is not known."""
        checked = self._column.check(batch)
        is_bad: Floats = (checked.values[:, 0] == self._adverse).astype(float)
        is_bad[list(checked.problems)] = np.nan
        return is_bad


class PolicyRun:
    """Its arrays have a cell for each row that was answered."""

    def __init__(self, policy: StoredPolicy, source: Source, options: ReadOptions, audit: Sequence[str] = ()) -> None:
        self.policy = policy
        self.pieces: list[Piece] = []
        self.left_out = 0
        self._first_problem = ""
        self._is_answered: list[Any] = []
        self._inputs: list[Floats] = []
        self._bad: dict[str, list[Floats]] = defaultdict(list)
        self._protected_parts: list[Floats] = []

        expected = [name for field in policy.fields for name in (field.column, field.name)]
        self.table = table = Table(source, options, expected=expected, columns=policy.file_columns)
        requests = CheckedTable(policy.fields, table, validator=policy.validator)
        self._protected = ProtectedColumns([policy], table, audit)
        self._outcomes = _outcomes(policy, table)
        self._cases = Cases(policy, table)
        for batch in self._cases.batches():
            self._add(batch, requests.check(batch))

        self.rows = sum(piece.rows for piece in self.pieces)
        if not self.rows:
            raise TableError(f"'{source.name}' has no row that the policy can answer. {self._first_problem}".strip())
        self.refused_by_models = sum(len(piece.unscored) for piece in self.pieces)
        self.notes = [*table.notes, *exposure_notes(policy.fields, table.names), *_cautions(policy, source)]
        self.notes += self._cases.notes
        if self.left_out:
            self.notes.append(
                Note(f"Rows left out for an error: {self.left_out:,}. {self._first_problem}", Concern.LEFT_OUT)
            )

    def _add(self, batch: Batch, rows: Rows) -> None:
        if rows.problems and not self.left_out:
            first = min(rows.problems)
            self._first_problem = f"The first error is on line {batch.lines[first]}: {rows.problems[first][0].msg}"
        self.left_out += len(rows.problems)
        kept = rows.accepted()
        self._is_answered.append(np.isin(np.arange(len(batch)), kept))
        accepted = rows.take(kept)
        parts, scored = self.policy.score_models(accepted)
        self.pieces.append(Piece(self.policy.given_values(accepted, parts, scored), len(kept), list(accepted.warnings)))
        self._inputs.append(accepted.values)
        for name, outcome in self._outcomes.items():
            self._bad[name].append(outcome.is_bad(batch)[kept])
        self._protected_parts.append(self._protected.read(batch)[kept])

    def given(self, name: str) -> Floats:
        """The exposure, or a model's value."""
        return np.concatenate([np.broadcast_to(piece.values[name], piece.rows) for piece in self.pieces])

    def inputs(self) -> list[tuple[Field, Floats]]:
        """Those that are no free text, with their inner values."""
        fields = [field for field in self.policy.field_sets.well_formed if field.role == "input"]
        columns = zip(fields, np.concatenate(self._inputs).T, strict=True)
        return [(field, values) for field, values in columns if field.type != "text"]

    def numbers(self, field: Field) -> Floats:
        """Those of another column, with NaN for a cell that the field does not accept."""
        column, parts = CheckedTable([field], self.table), []
        for batch in self._cases.batches():
            checked = column.check(batch)
            checked.values[list(checked.problems)] = np.nan
            parts.append(checked.values[:, 0])
        answered: Floats = np.concatenate(parts)[np.concatenate(self._is_answered)]
        return answered

    def texts(self, name: str) -> Any:
        """The cells of another column as they are written. An empty one is an empty text."""
        position = CheckedTable([Field(name=name, column=name, type="text")], self.table).positions[name]
        parts = [batch.columns[position].text.str.strip_chars().fill_null("") for batch in self._cases.batches()]
        return np.concatenate([part.to_numpy() for part in parts])[np.concatenate(self._is_answered)]

    def bad(self) -> dict[str, Floats]:
        """For each outcome that the table has, by what counts as bad."""
        return {name: np.concatenate(parts) for name, parts in self._bad.items()}

    def protected(self) -> list[tuple[Field, Floats | None]]:
        return self._protected.by_field(np.concatenate(self._protected_parts))


def _outcomes(policy: StoredPolicy, table: Table) -> dict[str, _Outcome]:
    header = HeaderIndex(table.names)
    found = {}
    for model in policy.models.values():
        family, target = model.family, model.family.target
        if isinstance(family, Binary) and header.find(target.column):
            found[f"{target.column} is {target.labels[family.adverse]}"] = _Outcome(family, table)
    return found


def _cautions(policy: StoredPolicy, source: Source) -> list[str]:
    sha256 = checksum(source)
    names = dict.fromkeys(model.name for model in policy.models.values() if model.manifest.table.sha256 == sha256)
    seen = Topic(
        Concern.CAUTION, "This file is the training table of", ", so the policy looks better on it than it is."
    )
    return [*seen.of(list(names))]
