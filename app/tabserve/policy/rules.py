"""From which of a policy's rules hold to its decision."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import compress
from typing import Any

import numpy as np

from tabserve.common.arrays import Indices
from tabserve.formulas import Formula
from tabserve.formulas.running import Values, testing
from tabserve.policy.causes import Cause, Causes
from tabserve.policy.spec import PolicySpec, is_decline

Reason = dict[str, Any]

_MOST_REMEMBERED = 4096
_REMEMBERED_BYTES = 400_000  # of the patterns. Their verdicts take some ten times as much
NO_APPROVAL = {"code": "otherwise", "message": "The conditions for approval are not met."}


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
    def __init__(self, spec: PolicySpec, conditions: Sequence[Formula], causes: Causes | None) -> None:
        """Without `causes`, a rule's model is always taken for its cause."""
        self._spec = spec
        self._tests = [testing(condition.program) for condition in conditions]
        self._causes = causes
        self._numbers = list(range(1, len(conditions) + 1))
        self._stated = {
            number: {"rule": number, "code": rule.reason_code or f"rule_{number}", "message": rule.reason}
            for number, rule in enumerate(spec.rules, 1)
            if rule.reason
        }
        self.pattern_bytes = 1 + 2 * len(conditions) + (causes.count if causes else 0)
        remembered = min(_MOST_REMEMBERED, _REMEMBERED_BYTES // self.pattern_bytes)
        self._verdict = lru_cache(remembered)(self._judge)
        self._of_fields = lru_cache(_MOST_REMEMBERED)(_reason_of_fields)

    def apply(self, values: Values, rows: int, unscored: Sequence[int] = ()) -> tuple[list[Verdict], Indices]:
        """The distinct verdicts, and each row's position among them. Rows alike in every rule are judged once."""
        truths = np.zeros((self.pattern_bytes, rows), dtype=bool)
        if unscored:
            truths[0, unscored] = True
        for position, test in enumerate(self._tests):
            truths[2 * position + 1], truths[2 * position + 2] = test(values)
        if self._causes and self._causes.count:
            for position, sign in enumerate(self._causes.signs(values), 1 + 2 * len(self._tests)):
                truths[position] = sign
        if rows == 1:
            return [self._verdict(truths.tobytes())], np.zeros(1, dtype=np.intp)
        patterns = np.ascontiguousarray(truths.T).view(f"V{len(truths)}")[:, 0].tolist()
        distinct: dict[bytes, int] = {}
        codes = [distinct.setdefault(pattern, len(distinct)) for pattern in patterns]
        return list(map(self._verdict, distinct)), np.array(codes, dtype=np.intp)

    def most_reasons(self, from_model: int) -> int:
        """That one answer can have, where a model gives at most `from_model`."""
        mixed = self._causes.mixed_rules if self._causes else ()
        every_cause = {number: Cause(is_model=True, fields=(str(number),)) for number in mixed}
        counts = [0]
        for decision in self._spec.decisions:
            reasons, models = self._reasons(decision, self._numbers, every_cause)
            counts += [len(reasons) + from_model * len(models), int(is_decline(decision))]
        return max(counts)

    def _judge(self, pattern: bytes) -> Verdict:
        """`pattern` says whether the row is unscored, whether each rule holds and fails, and then their causes."""
        spec, end = self._spec, 1 + 2 * len(self._tests)
        is_unscored, holds, fails, signs = pattern[0], pattern[1:end:2], pattern[2:end:2], pattern[end:]
        held = tuple(compress(self._numbers, holds))
        deciding = held[0] if held else None
        decision = spec.rules[deciding - 1].decision if deciding else spec.otherwise or ""
        earlier = zip(self._numbers, spec.rules[: deciding - 1 if deciding else None], fails, strict=False)
        undecided = tuple(number for number, rule, fails in earlier if not fails and rule.decision != decision)
        if is_unscored and (undecided or deciding is None or not spec.stands_unscored(decision)):
            return Verdict(spec.undecided, held)
        if undecided:
            return Verdict(spec.undecided, held, undecided=undecided)
        if deciding is None and is_decline(decision):
            return Verdict(decision, reasons=(NO_APPROVAL,))
        causes = {number: self._causes.of(number, signs) for number in held} if self._causes else {}
        reasons, models = self._reasons(decision, held, causes)
        if is_unscored:
            models = {}
        if is_decline(decision) and not reasons and not models:
            reasons = (self._of_fields(held[0], ()),)
        return Verdict(decision, held, deciding, reasons=reasons, reasons_from=models)

    def _reasons(
        self, decision: str, held: Iterable[int], causes: Mapping[int, Cause | None]
    ) -> tuple[tuple[Reason, ...], dict[str, int]]:
        """A reason or a model that several rules name is given once."""
        reasons: dict[object, Reason] = {}
        models: dict[str, int] = {}
        for number in held:
            rule, cause = self._spec.rules[number - 1], causes.get(number)
            if rule.decision != decision:
                continue
            # Where a rule can hold for two causes, its own words are for the one that is not the model.
            if rule.reason and (cause is None or cause.fields is not None):
                reasons.setdefault((rule.reason_code, rule.reason), self._stated[number])
            elif cause and cause.fields is not None:
                reasons.setdefault(frozenset(cause.fields), self._of_fields(number, cause.fields))
            if rule.reasons_from and (cause is None or cause.is_model):
                models.setdefault(rule.reasons_from, number)
        return tuple(reasons.values()), models


def _reason_of_fields(number: int, titles: tuple[str, ...]) -> Reason:
    """For a rule that has no words of its own."""
    message = NO_APPROVAL["message"]
    if titles:
        message = f"{message.removesuffix('.')}: {', '.join(titles)}."
    return {"rule": number, "code": f"rule_{number}", "message": message}
