"""A policy's `Predictions`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tabserve.common.arrays import Indices
from tabserve.common.errors import Problem
from tabserve.families.shape import Columns
from tabserve.fields.rows import Notice
from tabserve.model.predictions import Answer, Predictions
from tabserve.policy.checking import UNSCORABLE
from tabserve.policy.rules import Reason, Verdict

_EFFECT = "effect_"


def effect_column(alias: str, column: str) -> str | None:
    """What a model's column of effects is called in a policy's table. Its other columns are left out."""
    return f"{_EFFECT}{alias}_{column.removeprefix(_EFFECT)}" if column.startswith(_EFFECT) else None


def adverse_columns(count: int) -> list[str]:
    return [f"{stem}_{number}" for number in range(1, count + 1) for stem in ("reason", "reason_code")]


@dataclass(slots=True, kw_only=True)
class Decisions(Predictions):
    parts: dict[str, Predictions]
    """Each model's, for the rows at `scored`."""
    scored: Indices
    """The rows that no model refused."""
    verdicts: list[Verdict]
    verdict_of: Indices
    """`[rows]`: positions in `verdicts`."""
    own_reasons: dict[int, list[Reason]] = field(default_factory=dict)
    """By row, where they take the place of its verdict's."""
    most_reasons: int | None
    """That a table has columns for. None for a policy that decides nothing."""
    explained: bool

    @property
    def is_plain(self) -> bool:
        return self.most_reasons is None and not self.explained

    def rows_where(self, is_chosen: Callable[[Verdict], bool]) -> dict[int, Verdict]:
        chosen = list(map(is_chosen, self.verdicts))
        if not any(chosen):
            return {}
        if len(chosen) == 1:
            return dict.fromkeys(range(len(self)), self.verdicts[0])
        rows = np.flatnonzero(np.array(chosen)[self.verdict_of])
        return {row: self.verdicts[self.verdict_of[row]] for row in rows.tolist()}

    def unscorable(self) -> dict[int, list[Notice]]:
        """The rows that neither a rule nor `otherwise` could decide, with the causes."""
        found = {}
        for row, notices in self.rows.warnings.items():
            causes = [notice for notice in notices if notice["code"] == UNSCORABLE]
            if causes and self.verdicts[self.verdict_of[row]].deciding is None:
                found[row] = causes
        return found

    def refused_by_models(self) -> list[list[Problem]]:
        """The problems of each row that is not among `scored`."""
        if len(self.scored) == len(self):
            return []
        causes = [self.rows.warnings[row] for row in np.delete(np.arange(len(self)), self.scored).tolist()]
        return [[Problem(cause["code"], (cause["field"],), cause["message"]) for cause in own] for own in causes]

    def lists(self) -> dict[str, Mapping[int, Sequence[Any]]]:
        lists = Predictions.lists(self)
        if self.most_reasons is not None:
            verdicts = [self.verdicts[position] for position in self.verdict_of.tolist()]
            lists["rules"] = {row: verdict.held for row, verdict in enumerate(verdicts)}
            lists["adverse_reasons"] = {row: verdict.reasons for row, verdict in enumerate(verdicts)} | self.own_reasons
        return lists

    def answers(self) -> list[Answer]:
        answers = Predictions.answers(self)
        if self.most_reasons is not None:
            for row, (answer, position) in enumerate(zip(answers, self.verdict_of.tolist(), strict=True)):
                verdict = self.verdicts[position]
                answer["rules"] = list(verdict.held)
                answer["adverse_reasons"] = [reason.copy() for reason in self.own_reasons.get(row, verdict.reasons)]
        if self.explained:
            self._add_effects(answers)
        return answers

    def _add_effects(self, answers: list[Answer]) -> None:
        for answer in answers:
            answer["reasons"] = []
        for alias, part in self.parts.items():
            for row, own in zip(self.scored.tolist(), part.answers(), strict=True):
                answers[row]["reasons"] += [{"model": alias} | reason for reason in own["reasons"]]

    def reason_columns(self) -> Columns:
        columns = {} if self.most_reasons is None else self._verdict_columns(self.most_reasons)
        for alias, part in self.parts.items():
            for name, cells in part.reason_columns().items():
                if column := effect_column(alias, name):
                    columns[column] = np.full(len(self), np.nan)
                    columns[column][self.scored] = cells
        return columns

    def _verdict_columns(self, most_reasons: int) -> Columns:
        names = ["rules", *adverse_columns(most_reasons)]
        cells = np.full((len(names), len(self.verdicts)), None)
        for position, verdict in enumerate(self.verdicts):
            texts = [" ".join(map(str, verdict.held)) or None, *_reason_cells(verdict.reasons, most_reasons)]
            cells[: len(texts), position] = texts
        cells = cells[:, self.verdict_of]
        for row, reasons in self.own_reasons.items():
            own = _reason_cells(reasons, most_reasons)
            cells[1 : 1 + len(own), row] = own
        return dict(zip(names, cells, strict=True))


def _reason_cells(reasons: Sequence[Reason], most: int) -> list[str]:
    """In the order of `adverse_columns`, whose last two take all that are left."""
    keys = ("message", "code")
    cells = [reason[key] for reason in reasons[: most - 1] for key in keys]
    if rest := reasons[most - 1 :]:
        cells += [" ".join(reason[key] for reason in rest) for key in keys]
    return cells
