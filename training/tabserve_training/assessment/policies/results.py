"""What a policy's formulas and rules make of a table, with its own constants or with others."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from tabserve.common.arrays import Floats, Indices, Mask
from tabserve.common.errors import TabserveError, listing, shorten
from tabserve.common.names import did_you_mean
from tabserve.policy.policy import Policy
from tabserve.policy.rules import Verdict
from tabserve.policy.spec import is_decline
from tabserve_training.assessment.policies.limits import Limit
from tabserve_training.assessment.policies.reading import PolicyRun


class Results:
    """Its arrays have a cell for each row that was answered."""

    def __init__(self, run: PolicyRun, constants: Mapping[str, float], limits: Sequence[Limit] = ()) -> None:
        policy = run.policy
        self.held: Counter[int] = Counter()
        self.decided: Counter[int] = Counter()
        self.undecided: Counter[int] = Counter()
        """By the number of a rule."""
        self.bound = dict.fromkeys(limits, 0)
        """The rows on which each binds."""
        self._decisions = policy.spec.decisions
        chosen = []
        outputs: dict[str, list[Floats]] = defaultdict(list)
        for piece in run.pieces:
            values = piece.values | {name: np.float64(number) for name, number in constants.items()}
            columns, verdicts, verdict_of = policy.decide(values, piece.rows, piece.unscored)
            chosen.append(self._count_rules(verdicts, verdict_of))
            for name in number_outputs(policy):
                outputs[name].append(columns[name])
            for limit in limits:
                self.bound[limit] += int(np.sum(limit.binds(values) & ~np.isnan(columns[limit.output])))
        self.decisions: Indices = np.concatenate(chosen)
        """Positions among the policy's decisions."""
        self.outputs = {name: np.concatenate(parts) for name, parts in outputs.items()}
        """Those that are numbers."""

    def _count_rules(self, verdicts: Sequence[Verdict], verdict_of: Indices) -> Indices:
        counts = np.bincount(verdict_of, minlength=len(verdicts)).tolist()
        for verdict, count in zip(verdicts, counts, strict=True):
            self.held.update(dict.fromkeys(verdict.held, count))
            self.undecided.update(dict.fromkeys(verdict.undecided, count))
            if verdict.deciding:
                self.decided[verdict.deciding] += count
        positions = {decision: position for position, decision in enumerate(self._decisions)}
        return np.array([positions.get(verdict.decision, 0) for verdict in verdicts], dtype=np.intp)[verdict_of]

    @property
    def is_declined(self) -> Mask:
        return np.isin(self.decisions, [position for position, word in enumerate(self._decisions) if is_decline(word)])

    def charged(self, output: str) -> Floats:
        """NaN where a row has no price, or is declined and so pays none."""
        return np.where(self.is_declined, np.nan, self.outputs[output])


def number_outputs(policy: Policy) -> list[str]:
    return [name for name, formula in policy.formulas.outputs.items() if formula.type != "category"]


def price_output(policy: Policy, stated: str | None) -> str:
    """Outputs build on each other, so by default it is the last number."""
    names = [name for name, formula in policy.formulas.outputs.items() if formula.type == "number"]
    if not names:
        raise TabserveError("The policy has no output that is a number, and so no price.")
    if stated and stated not in names:
        hint = did_you_mean(stated, names) or f" They are {listing(names)}."
        raise TabserveError(f"'{shorten(stated)}' is not one of the outputs that are numbers.{hint}")
    return stated or names[-1]
