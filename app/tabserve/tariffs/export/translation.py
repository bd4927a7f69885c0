"""A formula in another language: SQL, or a spreadsheet's."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tabserve.fields.field import OTHER, Level
from tabserve.formulas import Formula, decimals
from tabserve.formulas.running import computing
from tabserve.formulas.tree import Constant, Name, Node, Operation, names_in
from tabserve.tariffs.export.arithmetic import Arithmetic, Binding, Term, Value, varying
from tabserve.tariffs.export.language import Language
from tabserve.tariffs.inputs import distinct_words

_BINARY_TOLERANCE = 1e-14  # of rounding, before format 4
_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_TESTS = (*_OPPOSITES, "==", "!=", "in", "and", "or", "not", "missing")


class Test(NamedTuple):
    """Two conditions. At a gap neither is true."""

    holds: str
    fails: str

    @property
    def opposite(self) -> Test:
        return Test(self.fails, self.holds)


def translated(
    to: Language, name: str, formula: Formula, known: Mapping[str, Value], *, has_bands: bool = True
) -> Value:
    """Defines it. Without `has_bands` its last bits cannot matter, as other formulas allow for them."""
    program = formula.program
    if not has_bands and isinstance(program, Operation) and program.operator == "settle" and not program.operands[1:]:
        (program,) = program.operands
    value = _Translator(to, name, known).value(program)
    if formula.type in ("number", "date"):
        value = Arithmetic(to, name).double(value)
    text = to.define(name, value.text, f"{name} = {formula.text}")
    return replace(value, text=text, binding=Binding.NAME, constant=None)


def cuts_in_binary(node: Node) -> bool:
    """Whether it has a `//` or `%` from before format 4 by what may be a fraction, which no other engine repeats."""
    if not isinstance(node, Operation):
        return False
    divisor = node.operands[-1]
    is_exact = node.tolerant or (isinstance(divisor, Constant) and divisor.value % 0.25 == 0)
    return (node.operator in ("//", "%") and not is_exact) or any(map(cuts_in_binary, node.operands))


def words_of(levels: Sequence[Level]) -> list[str]:
    """What stands for each of a category's levels in the other language."""
    words = distinct_words(level.label for level in levels)
    return [OTHER if level.label == OTHER else word for level, word in zip(levels, words, strict=True)]


class _Translator:
    def __init__(self, language: Language, name: str, known: Mapping[str, Value]) -> None:
        self._to = language
        self._known = known
        self._arithmetic = Arithmetic(language, name)

    def value(self, node: Node) -> Value:
        to, arithmetic = self._to, self._arithmetic
        if isinstance(node, Name):
            return self._known[node.name]
        if isinstance(node, Constant) or not any(names_in(node)):
            with np.errstate(all="ignore"):
                number = float(computing(node)({}))
            if node.type == "category":
                return Value(to.text(words_of(node.levels)[int(number)]) if number == number else to.gap)
            return arithmetic.constant(number)
        if node.operator in _TESTS:
            test = self._test(node)
            return arithmetic.either(test.holds, arithmetic.constant(1), test.fails, arithmetic.constant(0))
        if node.operator == "if":
            test, (first, second) = self._test(node.operands[0]), map(self.value, node.operands[1:])
            return arithmetic.either(test.holds, first, test.fails, second)
        if node.operator == "settle":
            return arithmetic.settled([self._term(operand) for operand in node.operands])
        return self._computed(node, [self.value(operand) for operand in node.operands])

    def _term(self, node: Node) -> Term:
        if isinstance(node, Operation) and node.operator == "negate":
            return "-", self.value(node.operands[0])
        return "+", self.value(node)

    def _computed(self, node: Operation, operands: Sequence[Value]) -> Value:
        arithmetic = self._arithmetic
        a, b = operands[0], operands[-1]
        match node.operator:
            case "+" | "-":
                return arithmetic.sum(node.operator, a, b)
            case "*":
                return arithmetic.product(a, b)
            case "/":
                return arithmetic.quotient(a, b)
            case "//":
                return arithmetic.whole_quotient(a, b, node.tolerant)
            case "%":
                return arithmetic.remainder(a, b, node.tolerant)
            case "**":
                return arithmetic.power(a, b)
            case "min" | "max":
                return arithmetic.extreme(operands, is_least=node.operator == "min")
            case "round":
                return arithmetic.rounded(
                    a, int(b.constant or 0), decimals.TOLERANCE if node.tolerant else _BINARY_TOLERANCE
                )
        of_one = {
            "negate": arithmetic.negated,
            "abs": arithmetic.size,
            "sqrt": arithmetic.root,
            "log": arithmetic.logarithm,
            "exp": arithmetic.exponential,
        }
        return of_one[node.operator](a)

    def _test(self, node: Node) -> Test:
        to, arithmetic = self._to, self._arithmetic
        if not isinstance(node, Operation) or node.operator not in _TESTS:
            return self._comparison(">", arithmetic.named(self.value(node)), arithmetic.constant(0), tolerant=False)
        match node.operator:
            case "not":
                return self._test(node.operands[0]).opposite
            case "and":
                return self._all([self._test(operand) for operand in node.operands])
            case "or":
                return self._all([self._test(operand).opposite for operand in node.operands]).opposite
        subject, *others = (arithmetic.named(self.value(operand)) for operand in node.operands)
        if node.operator == "missing":
            return Test(to.is_gap(subject.text), to.is_given(subject.text))
        if node.operator not in ("in", "==", "!="):
            return self._comparison(node.operator, subject, others[0], node.tolerant)
        if node.operands[0].type == "category":
            found = to.any_of(*(to.is_word(subject.text, option.text) for option in others))
        else:
            found = to.any_of(*(self._is_equal(subject, option, node.tolerant) for option in others))
        unknown = [subject.text] if node.operator == "in" else varying([subject, *others])
        test = Test(to.if_given(unknown, found), to.if_given(unknown, f"NOT({found})"))
        return test.opposite if node.operator == "!=" else test

    def _all(self, tests: Sequence[Test]) -> Test:
        holding, failing = zip(*tests, strict=True)
        return Test(self._to.all_of(*holding), self._to.any_of(*failing))

    def _comparison(self, symbol: str, a: Value, b: Value, tolerant: bool) -> Test:
        low, high = self._margins(b, tolerant)
        limit = low if symbol in ("<", ">=") else high
        return Test(*(self._to.if_given(varying([a, b]), f"{a} {own} {limit}") for own in (symbol, _OPPOSITES[symbol])))

    def _is_equal(self, a: Value, b: Value, tolerant: bool) -> str:
        low, high = self._margins(b, tolerant)
        return f"{a} = {low}" if low == high else self._to.all_of(f"{a} >= {low}", f"{a} <= {high}")

    def _margins(self, value: Value, tolerant: bool) -> tuple[str, str]:
        to = self._to
        if not tolerant:
            return value.text, value.text
        if value.constant is not None:
            low, high = decimals.margins(value.constant)
            return to.number(float(f"{low:.15g}")), to.number(float(f"{high:.15g}"))
        margin = f"{to.number(decimals.TOLERANCE)} * ABS({value})"
        return f"{value} - {margin}", f"{value} + {margin}"
