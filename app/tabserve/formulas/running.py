"""A formula's tree as a function of columns.

Python's operators are preferred to NumPy's functions. They take a single row's scalars as well as columns, and on
scalars they are twenty times as fast.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import Any

import numpy as np

from tabserve.formulas import decimals
from tabserve.formulas.tree import Constant, Name, Node, Operation

Values = Mapping[str, Any]
"""By name, each a column of float64 `[rows]` or one `np.float64`."""
Compute = Callable[[Values], Any]
Test = Callable[[Values], tuple[Any, Any]]
"""Where a condition holds, and where it fails. At a gap it does neither."""

_NEAR_HALF = 1e-14  # relative: 1.005 is stored a little below itself, and still rounds up


def _power(base: Any, exponent: Any) -> Any:
    has_gap = (base != base) | (exponent != exponent)
    return np.where(has_gap, np.nan, np.power(base + 0.0, exponent))[()]


def _round(number: Any, places: Any, tolerance: float = _NEAR_HALF) -> Any:
    """Halves go away from zero."""
    up, down = 10.0 ** max(places, 0), 10.0 ** max(-places, 0)
    whole = decimals.floor(abs(number) * up / down, tolerance, plus=0.5)
    return np.copysign(whole * down / up, number) + 0.0


# Adding 0.0 turns -0.0 into 0.0, so that a quotient has the sign of its numerator.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: a / (b + 0.0),
    "//": lambda a, b: a // (b + 0.0),
    "%": operator.mod,
    "**": _power,
    "settle": decimals.settle,
    "negate": operator.neg,
    "abs": abs,
    "log": np.log,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "round": _round,
    "min": lambda *numbers: reduce(np.minimum, numbers),
    "max": lambda *numbers: reduce(np.maximum, numbers),
}
_COMPARISONS: dict[str, Callable[[Any, Any], tuple[Any, Any]]] = {
    "<": lambda a, b: (a < b, a >= b),
    "<=": lambda a, b: (a <= b, a > b),
    ">": lambda a, b: (a > b, a <= b),
    ">=": lambda a, b: (a >= b, a < b),
    "==": lambda a, b: (a == b, (a < b) | (a > b)),
    "!=": lambda a, b: ((a < b) | (a > b), a == b),
}
_TOLERANT_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "//": decimals.whole_quotient,
    "%": decimals.remainder,
    "round": partial(_round, tolerance=decimals.TOLERANCE),
}
_TOLERANT_COMPARISONS: dict[str, Callable[[Any, Any, Any], tuple[Any, Any]]] = {
    "<": lambda a, low, _: (a < low, a >= low),
    "<=": lambda a, _, high: (a <= high, a > high),
    ">": lambda a, _, high: (a > high, a <= high),
    ">=": lambda a, low, _: (a >= low, a < low),
    "==": lambda a, low, high: ((a >= low) & (a <= high), (a < low) | (a > high)),
    "!=": lambda a, low, high: ((a < low) | (a > high), (a >= low) & (a <= high)),
}


def computing(node: Node) -> Compute:
    """The node's inner values. NumPy's warnings are left to the caller to silence."""
    if isinstance(node, Constant):
        constant = np.float64(node.value)
        return lambda _: constant
    if isinstance(node, Name):
        return operator.itemgetter(node.name)
    if node.operator == "if":
        condition, first, second = node.operands
        return _choosing(testing(condition), _branch(first, node), _branch(second, node))
    if node.operator not in _FUNCTIONS:
        return _choosing(testing(node), lambda _: 1.0, lambda _: 0.0)
    return _applying((_TOLERANT_FUNCTIONS if node.tolerant else _FUNCTIONS)[node.operator], node)


def testing(node: Node) -> Test:
    """For a node that is true or false."""
    if isinstance(node, Operation):
        match node.operator:
            case symbol if symbol in _COMPARISONS and node.tolerant:
                compare = _TOLERANT_COMPARISONS[symbol]
                return _applying(lambda a, b: compare(a, *decimals.margins(b)), node)
            case symbol if symbol in _COMPARISONS:
                return _applying(_COMPARISONS[symbol], node)
            case "and":
                return _all([testing(operand) for operand in node.operands])
            case "or":
                return _opposite(_all([_opposite(testing(operand)) for operand in node.operands]))
            case "not":
                return _opposite(testing(node.operands[0]))
            case "missing":
                return _applying(lambda value: (value != value, value == value), node)
            case "in":
                return _applying(_nearly_among if node.tolerant else _among, node)
    compute = computing(node)
    return lambda values: _COMPARISONS[">"](compute(values), 0.0)


def _applying(function: Callable[..., Any], node: Operation) -> Callable[[Values], Any]:
    operands = [computing(operand) for operand in node.operands]
    if len(operands) == 2:
        left, right = operands
        return lambda values: function(left(values), right(values))
    return lambda values: function(*[operand(values) for operand in operands])


def _among(value: Any, *options: Any) -> tuple[Any, Any]:
    found = reduce(operator.or_, [value == option for option in options])
    return found, ~found & (value == value)


def _nearly_among(value: Any, *options: Any) -> tuple[Any, Any]:
    found = reduce(operator.or_, [(value >= low) & (value <= high) for low, high in map(decimals.margins, options)])
    return found, ~found & (value == value)


def _opposite(test: Test) -> Test:
    return lambda values: test(values)[::-1]


def _all(tests: list[Test]) -> Test:
    first, *others = tests

    def test(values: Values) -> tuple[Any, Any]:
        holds, fails = first(values)
        for other in others:
            also_holds, also_fails = other(values)
            holds, fails = holds & also_holds, fails | also_fails
        return holds, fails

    return test


def _choosing(test: Test, first: Compute, second: Compute) -> Compute:
    def choose(values: Values) -> Any:
        holds, fails = test(values)
        return np.where(holds, first(values), np.where(fails, second(values), np.nan))[()]

    return choose


def _branch(branch: Node, choice: Operation) -> Compute:
    """A category is numbered afresh, by the levels of both branches."""
    compute = computing(branch)
    if choice.type != "category":
        return compute
    positions = {level.label: position for position, level in enumerate(choice.levels)}
    renumbered = np.array([*(positions[level.label] for level in branch.levels), np.nan])
    return lambda values: renumbered[np.fmin(compute(values), len(branch.levels)).astype(np.intp)]
