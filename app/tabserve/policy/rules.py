"""From which of a policy's rules hold to its decision."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from tabserve.common.arrays import Indices
from tabserve.formulas import Formula
from tabserve.formulas.running import Values, testing
from tabserve.policy.spec import PolicySpec, is_decline

Reason = dict[str, Any]

_REMEMBERED = 4096
_NO_APPROVAL = {"code": "otherwise", "message": "The conditions for approval are not met."}


@dataclass(frozen=True, slots=True)
class Verdict:
    """Rules are numbered from 1, as answers show them."""

    decision: str
    held: tuple[int, ...] = ()
    deciding: int | None = None
    undecided: tuple[int, ...] = ()
    """The rules that met a gap, and could have changed the decision."""
    reasons: tuple[Reason, ...] = ()
    reasons_from: Mapping[str, int] = field(default_factory=dict)
    """The models whose adverse reasons belong with those, each with the rule that asks for them."""


class Rules:
    def __init__(self, spec: PolicySpec, conditions: Sequence[Formula]) -> None:
        self._spec = spec
        self._tests = [testing(condition.program) for condition in conditions]
        self._verdict = lru_cache(_REMEMBERED)(self._judge)

    def apply(self, values: Values, rows: int) -> tuple[list[Verdict], Indices]:
        """The distinct verdicts, and each row's position among them. Rows alike in every rule are judged once."""
        if not self._tests:
            return [self._verdict(b"")], np.zeros(rows, dtype=np.intp)
        truths = np.empty((2 * len(self._tests), rows), dtype=bool)
        for position, test in enumerate(self._tests):
            truths[2 * position], truths[2 * position + 1] = test(values)
        patterns = np.ascontiguousarray(truths.T).view(f"V{len(truths)}")[:, 0].tolist()
        distinct: dict[bytes, int] = {}
        codes = [distinct.setdefault(pattern, len(distinct)) for pattern in patterns]
        return list(map(self._verdict, distinct)), np.array(codes, dtype=np.intp)

    def most_reasons(self, from_model: int) -> int:
        """That one answer can have, where a model gives at most `from_model`."""
        everything = range(1, len(self._tests) + 1)
        counts = [0]
        for decision in self._spec.decisions:
            reasons, models = self._reasons(decision, everything)
            counts += [len(reasons) + from_model * len(models), int(is_decline(decision))]
        return max(counts)

    def _judge(self, pattern: bytes) -> Verdict:
        """`pattern` has two bytes for each rule: whether it holds, and whether it fails."""
        spec = self._spec
        holds, fails = pattern[::2], pattern[1::2]
        held = tuple(number for number, is_true in enumerate(holds, 1) if is_true)
        deciding = held[0] if held else None
        decision = spec.rules[deciding - 1].decision if deciding else spec.otherwise or ""
        earlier = enumerate(spec.rules[: deciding - 1 if deciding else None], 1)
        undecided = tuple(number for number, rule in earlier if not fails[number - 1] and rule.decision != decision)
        if undecided:
            return Verdict(spec.undecided, held, undecided=undecided)
        if deciding is None and is_decline(decision):
            return Verdict(decision, reasons=(_NO_APPROVAL,))
        reasons, models = self._reasons(decision, held)
        return Verdict(decision, held, deciding, reasons=reasons, reasons_from=models)

    def _reasons(self, decision: str, held: Iterable[int]) -> tuple[tuple[Reason, ...], dict[str, int]]:
        """A reason or a model that several rules name is given once."""
        reasons: dict[object, Reason] = {}
        models: dict[str, int] = {}
        for number in held:
            rule = self._spec.rules[number - 1]
            if rule.decision == decision and rule.reason:
                stated = {"rule": number, "code": rule.reason_code or f"rule_{number}", "message": rule.reason}
                reasons.setdefault((rule.reason_code, rule.reason), stated)
            if rule.decision == decision and rule.reasons_from:
                models.setdefault(rule.reasons_from, number)
        return tuple(reasons.values()), models
