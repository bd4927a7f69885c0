"""Running a policy over a table a batch at a time, keeping only what its figures need."""

from __future__ import annotations

from collections import Counter, defaultdict

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.common.names import HeaderIndex
from tabserve.families.binary import Binary
from tabserve.fields.field import Field
from tabserve.fields.headers import exposure_notes
from tabserve.fields.rows import Rows
from tabserve.policy.decisions import Decisions
from tabserve.store.policies import StoredPolicy
from tabserve.tables.options import ReadOptions, TableError
from tabserve.tables.readers.batch import Batch
from tabserve.tables.readers.source import Source
from tabserve.tables.readers.table import Table
from tabserve.tables.scoring.checking import CheckedTable
from tabserve_training.assessment.actuals import ProtectedColumns
from tabserve_training.data.columns import checksum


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

    def __init__(self, policy: StoredPolicy, source: Source, options: ReadOptions) -> None:
        self.policy = policy
        self.held: Counter[int] = Counter()
        self.decided: Counter[int] = Counter()
        self.undecided: Counter[int] = Counter()
        """By the number of a rule."""
        self.refused_by_models = 0
        self.left_out = 0
        self._first_problem = ""
        self._decisions: list[Indices] = []
        self._outputs: dict[str, list[Floats]] = defaultdict(list)
        self._bad: dict[str, list[Floats]] = defaultdict(list)
        self._protected_parts: list[Floats] = []

        expected = [name for field in policy.fields for name in (field.column, field.name)]
        table = Table(source, options, expected=expected, columns=policy.file_columns)
        requests = CheckedTable(policy.fields, table, validator=policy.validator)
        self._protected = ProtectedColumns([policy], table)
        self._outcomes = _outcomes(policy, table)
        for batch in table.batches():
            self._add(batch, requests.check(batch))

        self.rows = sum(map(len, self._decisions))
        if not self.rows:
            raise TableError(f"'{source.name}' has no row that the policy can answer. {self._first_problem}".strip())
        self.notes = [*table.notes, *exposure_notes(policy.fields, table.names), *_cautions(policy, source)]
        if self.left_out:
            self.notes.append(f"Rows left out for an error: {self.left_out:,}. {self._first_problem}")

    def _add(self, batch: Batch, rows: Rows) -> None:
        if rows.problems and not self.left_out:
            first = min(rows.problems)
            self._first_problem = f"The first error is on line {batch.lines[first]}: {rows.problems[first][0].msg}"
        self.left_out += len(rows.problems)
        kept = rows.accepted()
        decisions = self.policy.score(rows, cite=False)
        self._count_rules(decisions)
        for name in self.policy.spec.outputs:
            if decisions.columns[name].dtype != object:
                self._outputs[name].append(decisions.columns[name])
        for name, outcome in self._outcomes.items():
            self._bad[name].append(outcome.is_bad(batch)[kept])
        self._protected_parts.append(self._protected.read(batch)[kept])

    def _count_rules(self, decisions: Decisions) -> None:
        self.refused_by_models += len(decisions) - len(decisions.scored)
        counts = np.bincount(decisions.verdict_of, minlength=len(decisions.verdicts)).tolist()
        for verdict, count in zip(decisions.verdicts, counts, strict=True):
            self.held.update(dict.fromkeys(verdict.held, count))
            self.undecided.update(dict.fromkeys(verdict.undecided, count))
            if verdict.deciding:
                self.decided[verdict.deciding] += count
        positions = {decision: position for position, decision in enumerate(self.policy.spec.decisions)}
        chosen = [positions.get(verdict.decision, 0) for verdict in decisions.verdicts]
        self._decisions.append(np.array(chosen, dtype=np.intp)[decisions.verdict_of])

    def decisions(self) -> Indices:
        """Positions among the policy's decisions."""
        return np.concatenate(self._decisions)

    def outputs(self) -> dict[str, Floats]:
        """Those that are numbers."""
        return {name: np.concatenate(parts) for name, parts in self._outputs.items()}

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
    trained = dict.fromkeys(model.name for model in policy.models.values() if model.manifest.table.sha256 == sha256)
    return [
        f"This file is the training table of {name}, so the policy looks better on it than it is." for name in trained
    ]
