"""A formula in another language: SQL, or a spreadsheet's.

Neither has an infinity that all engines share, so `BEYOND` stands in for it. Neither may be let fail, so each
operation first tests for the cases that it has no answer to.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

from tabserve.fields.field import OTHER, Level
from tabserve.formulas.tree import Constant, Name, Node, Operation
from tabserve.tariffs.inputs import distinct_words

BEYOND = "1e300"
_LARGEST_POWER = 690  # of e, below BEYOND
_COMPARISONS = {"<": "<", "<=": "<=", ">": ">", ">=": ">=", "==": "=", "!=": "<>"}

Cases = list[tuple[str, str]]
"""Conditions with their values. The first that holds decides."""


class Language(ABC):
    """Arithmetic and comparisons are written alike in both. A flag is 0 or 1, and a category is its word."""

    gap: str
    floor: str

    @abstractmethod
    def define(self, name: str, expression: str) -> str:
        """Computes it once, and gives what refers to it."""

    @abstractmethod
    def choose(self, cases: Cases, otherwise: str) -> str: ...

    @abstractmethod
    def is_gap(self, value: str) -> str: ...

    @abstractmethod
    def all_of(self, *conditions: str) -> str: ...

    @abstractmethod
    def any_of(self, *conditions: str) -> str: ...

    @abstractmethod
    def number(self, value: float) -> str: ...

    @abstractmethod
    def text(self, word: str) -> str: ...

    @abstractmethod
    def is_word(self, value: str, word: str) -> str: ...


@dataclass(frozen=True)
class Value:
    text: str
    may_be_beyond: bool = False

    def __str__(self) -> str:
        return self.text


class Translator:
    def __init__(self, language: Language, name: str, known: Mapping[str, Value]) -> None:
        self._to = language
        self._name = name
        self._known = known

    def value(self, node: Node) -> Value:
        if isinstance(node, Name):
            return self._known[node.name]
        if isinstance(node, Constant):
            is_level = node.type == "category"
            return Value(self._to.text(_word(node.levels, node.value)) if is_level else self._to.number(node.value))
        operands = [self.value(operand) for operand in node.operands]
        cases, otherwise = self._logic(node, operands) or self._arithmetic(node, operands)
        if node.operator not in ("and", "or", "missing", "if"):
            unknown = [
                value for value, own in zip(operands, node.operands, strict=True) if not isinstance(own, Constant)
            ]
            cases = [(self._to.is_gap(value.text), self._to.gap) for value in unknown] + cases
        may_be_beyond = node.operator in ("/", "//", "**", "log", "exp") or any(each.may_be_beyond for each in operands)
        step = self._to.define(f"{self._name}: {node.operator}", self._to.choose(cases, otherwise))
        return Value(step, may_be_beyond and node.type in ("number", "date"))

    def _logic(self, node: Operation, operands: Sequence[Value]) -> tuple[Cases, str] | None:
        to = self._to
        first, *others = (each.text for each in operands)
        match node.operator:
            case "missing":
                return [(to.is_gap(first), "1")], "0"
            case "not":
                return [], f"1 - {first}"
            case "if":
                return [(to.is_gap(first), to.gap), (f"{first} > 0", others[0])], others[1]
            case "and" | "or":
                deciding, otherwise = ("0", "1") if node.operator == "and" else ("1", "0")
                decided = to.any_of(*(f"{each} = {deciding}" for each in operands))
                return [(decided, deciding), (to.any_of(*map(to.is_gap, [first, *others])), to.gap)], otherwise
            case "in" if node.operands[0].type == "category":
                return [(to.any_of(*(to.is_word(first, option) for option in others)), "1")], "0"
            case "in":
                return [(to.any_of(*(f"{first} = {option}" for option in others)), "1")], "0"
            case symbol if symbol in _COMPARISONS:
                return [(f"{first} {_COMPARISONS[symbol]} {others[0]}", "1")], "0"
        return None

    def _arithmetic(self, node: Operation, operands: Sequence[Value]) -> tuple[Cases, str]:
        to = self._to
        a, b = operands[0], operands[-1]
        match node.operator:
            case "negate":
                return [], f"0 - {a}"
            case "abs":
                return [], f"ABS({a})"
            case "sqrt":
                return [(f"{a} < 0", to.gap), *self._if_beyond([a], BEYOND)], f"SQRT({a})"
            case "log":
                return [(f"{a} < 0", to.gap), (f"{a} = 0", f"-{BEYOND}"), *self._if_beyond([a], BEYOND)], f"LN({a})"
            case "exp":
                return [(f"{a} > {_LARGEST_POWER}", BEYOND), (f"{a} < -{_LARGEST_POWER}", "0")], f"EXP({a})"
            case "min" | "max":
                symbol = "<=" if node.operator == "min" else ">="
                return [
                    (to.all_of(*(f"{own} {symbol} {each}" for each in operands)), own.text) for own in operands
                ], to.gap
            case "round":
                assert isinstance(node.operands[1], Constant)
                return self._if_beyond([a], a.text), self._rounded(a, int(node.operands[1].value))
            case "**":
                return self._power(a, b)
        return self._of_two(node.operator, a, b)

    def _of_two(self, symbol: str, a: Value, b: Value) -> tuple[Cases, str]:
        to = self._to
        signed = f"SIGN({a}) * SIGN({b}) * {BEYOND}"
        if symbol in ("+", "-"):
            cancelling = to.choose([(f"{a} {symbol} {b} = 0", to.gap)], a.text)
            cases = self._if_beyond([a, b], cancelling) + self._if_beyond([a], a.text)
            return cases + self._if_beyond([b], f"0 {symbol} {b}"), f"{a} {symbol} {b}"
        if symbol == "*":
            product = to.choose([(to.any_of(f"{a} = 0", f"{b} = 0"), to.gap)], signed)
            return self._if_beyond([a], product) + self._if_beyond([b], product), f"{a} * {b}"

        # A flag is a whole number, which SQL would divide as one.
        quotient = f"{to.number(1)} * {a} / {b}"
        by_zero = to.choose([(f"{a} = 0", to.gap)], f"SIGN({a}) * {BEYOND}")
        if symbol == "/":
            cases = [(f"{b} = 0", by_zero), *self._if_beyond([a, b], to.gap), *self._if_beyond([a], signed)]
            return cases + self._if_beyond([b], "0"), quotient
        opposed = f"SIGN({a}) * SIGN({b}) < 0"
        if symbol == "//":
            cases = [(f"{b} = 0", by_zero), *self._if_beyond([a], to.gap)]
            return cases + self._if_beyond([b], to.choose([(opposed, "-1")], "0")), f"{to.floor}({quotient})"
        cases = [(f"{b} = 0", to.gap), *self._if_beyond([a], to.gap)]
        return cases + self._if_beyond(
            [b], to.choose([(opposed, b.text)], a.text)
        ), f"{a} - {b} * {to.floor}({quotient})"

    def _power(self, a: Value, b: Value) -> tuple[Cases, str]:
        to = self._to
        size = f"LN({to.choose([(f'{a} = 0', to.number(1))], f'ABS({a})')})"
        is_odd = f"{b} - 2 * {to.floor}({b} / {to.number(2)}) = 1"
        beyond = to.choose([(to.all_of(f"{a} < 0", is_odd), f"-{BEYOND}")], BEYOND)
        cases = [
            (f"{b} = 0", "1"),
            (f"{a} = 0", to.choose([(f"{b} > 0", "0")], BEYOND)),
            *self._if_beyond([a], to.choose([(f"{b} > 0", beyond)], "0")),
            (to.all_of(f"{a} < 0", f"{b} <> {to.floor}({b})"), to.gap),
            (f"{b} * {size} > {_LARGEST_POWER}", beyond),
            (f"{b} * {size} < -{_LARGEST_POWER}", "0"),
        ]
        return cases, f"POWER({a}, {b})"

    def _rounded(self, value: Value, decimals: int) -> str:
        """Halves go away from zero, also those that are stored a little below themselves."""
        up, down = (self._to.number(10.0 ** max(places, 0)) for places in (decimals, -decimals))
        size = f"ABS({value}) * {up} / {down}"
        nudge = self._to.choose([(f"{size} < 1e11", f"{size} * 1e-14")], "1e-3")
        return f"SIGN({value}) * {self._to.floor}({size} + {nudge} + 0.5) * {down} / {up}"

    def _if_beyond(self, values: Sequence[Value], result: str) -> Cases:
        if not all(value.may_be_beyond for value in values):
            return []
        return [(reduce(self._to.all_of, [f"ABS({value}) >= {BEYOND}" for value in values]), result)]


def _word(levels: Sequence[Level], position: float) -> str:
    level = levels[int(position)]
    return OTHER if level.label == OTHER else distinct_words(each.label for each in levels)[int(position)]
