"""The caps and minimums in a policy's outputs: each `min` and `max`, and where it binds."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from tabserve.formulas import Formula
from tabserve.formulas.decimals import margins
from tabserve.formulas.running import Compute, Test, Values, computing, testing
from tabserve.formulas.source import Source
from tabserve.policy.policy import Policy

_Guard = tuple[Test, int]
"""The condition of a choice, and the side that is taken: 0 where it holds, 1 where it fails."""


@dataclass(frozen=True, eq=False)
class Limit:
    output: str
    function: str
    text: str
    value: Compute
    others: tuple[Compute, ...]
    guards: tuple[_Guard, ...]

    @property
    def words(self) -> str:
        return f"at {'most' if self.function == 'min' else 'least'} {self.text}"

    def binds(self, values: Values) -> Any:
        """Where the function would give something else without it."""
        with np.errstate(all="ignore"):
            low, high = margins(self.value(values))
            binds = np.True_
            for other in self.others:
                binds = binds & (other(values) > high if self.function == "min" else other(values) < low)
            for test, side in self.guards:
                binds = binds & test(values)[side]
        return binds


def limits_of(policy: Policy) -> list[Limit]:
    found: list[Limit] = []
    for name, formula in policy.formulas.outputs.items():
        if formula.type == "number":
            source = Source(formula.text)
            found += _within(policy, name, source, source.parse(), ())
    return found


def _within(policy: Policy, output: str, source: Source, node: ast.AST, guards: tuple[_Guard, ...]) -> Iterator[Limit]:
    def parsed(part: ast.expr) -> Formula:
        return policy.formulas.parse(source.spelling(part))

    if isinstance(node, ast.IfExp):
        test = testing(parsed(node.test).program)
        for side, branch in enumerate([node.body, node.orelse]):
            yield from _within(policy, output, source, branch, (*guards, (test, side)))
        return
    for child in ast.iter_child_nodes(node):
        yield from _within(policy, output, source, child, guards)
    match node:
        case ast.Call(func=ast.Name(id="min" | "max" as function)):
            operands = list(map(parsed, node.args))
            if any(operand.type in ("date", "category") for operand in operands):
                return
            limited = max(operands, key=lambda operand: _variability(policy, operand))
            for limit in operands:
                if limit is not limited:
                    others = tuple(computing(other.program) for other in operands if other is not limit)
                    yield Limit(output, function, limit.text, computing(limit.program), others, guards)


def _variability(policy: Policy, operand: Formula) -> tuple[bool, bool]:
    """What is limited is the first operand that reads a model, or else a field. The others are its limits."""
    sources = policy.formulas.sources(operand.tree)
    return any(source in policy.models for source in sources), bool(sources)
