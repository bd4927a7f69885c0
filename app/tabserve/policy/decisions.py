"""A policy's `Predictions`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tabserve.common.arrays import Indices
from tabserve.common.errors import Problem
from tabserve.families.shape import Columns
from tabserve.model.predictions import Answer, Predictions
from tabserve.policy.rules import Verdict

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
    most_reasons: int | None
    """None for a policy that decides nothing."""
    explained: bool

    @property
    def is_plain(self) -> bool:
        return self.most_reasons is None and not self.explained

    def rows_where(self, is_chosen: Callable[[Verdict], bool]) -> dict[int, Verdict]:
        chosen = list(map(is_chosen, self.verdicts))
        if not any(chosen):
            return {}
        rows = np.flatnonzero(np.array(chosen)[self.verdict_of])
        return {row: self.verdicts[self.verdict_of[row]] for row in rows.tolist()}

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
            lists["adverse_reasons"] = {row: verdict.reasons for row, verdict in enumerate(verdicts)}
        return lists

    def answers(self) -> list[Answer]:
        answers = Predictions.answers(self)
        if self.most_reasons is not None:
            for answer, position in zip(answers, self.verdict_of.tolist(), strict=True):
                verdict = self.verdicts[position]
                answer["rules"] = list(verdict.held)
                answer["adverse_reasons"] = [reason.copy() for reason in verdict.reasons]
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
            texts = [" ".join(map(str, verdict.held)) or None]
            texts += [reason[key] for reason in verdict.reasons for key in ("message", "code")]
            cells[: len(texts), position] = texts
        return dict(zip(names, cells[:, self.verdict_of], strict=True))
