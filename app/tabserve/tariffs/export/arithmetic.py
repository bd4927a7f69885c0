"""A formula's arithmetic in another language.

Neither SQL nor a spreadsheet has an infinity that all engines share, so `BEYOND` stands in for it. Neither may be let
fail, so an operation first tests for the cases that it has no answer to.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from tabserve.formulas import decimals
from tabserve.tariffs.export.language import Cases, Language

BEYOND = 1e300
_LARGEST_POWER = 690  # of e, below BEYOND
_WHOLE_FROM = 1e15  # a larger double has no hundredths to settle on


class Binding(IntEnum):
    """How tightly an expression holds together."""

    CHOICE = 0
    SUM = 1
    PRODUCT = 2
    CALL = 3
    NAME = 4


@dataclass(frozen=True)
class Value:
    text: str
    binding: Binding = Binding.NAME
    may_be_beyond: bool = False
    is_whole: bool = False
    is_double: bool = True
    """SQL takes constants and flags for integers or decimals, whose arithmetic differs."""
    constant: float | None = None

    def __str__(self) -> str:
        return self.text


Term = tuple[str, Value]
"""Plus or minus, and what is added or taken away."""


class Arithmetic:
    """`name` labels the steps that need a definition of their own."""

    def __init__(self, language: Language, name: str) -> None:
        self._to = language
        self._name = name
        self._beyond = language.number(BEYOND)

    def constant(self, number: float) -> Value:
        if math.isnan(number):
            return Value(self._to.double(self._to.gap))
        within = min(max(number, -BEYOND), BEYOND)
        text = self._to.number(within)
        return Value(text, Binding.NAME, abs(within) == BEYOND, within % 1 == 0, is_double=False, constant=within)

    def named(self, value: Value, part: str = "part") -> Value:
        """For what is used more than once."""
        if value.binding == Binding.NAME:
            return value
        return replace(value, text=self._to.define(f"{self._name} {part}", value.text), binding=Binding.NAME)

    def bound(self, value: Value, binding: Binding) -> Value:
        """Fit to stand where that binding is needed."""
        if value.binding == Binding.CHOICE:
            return self.named(value)
        return value if value.binding >= binding else replace(value, text=f"({value})", binding=Binding.CALL)

    def double(self, value: Value) -> Value:
        if value.is_double:
            return value
        binding = Binding.NAME if value.binding == Binding.NAME else Binding.CALL
        return replace(value, text=self._to.double(value.text), binding=binding, is_double=True)

    def negated(self, a: Value) -> Value:
        a = self.bound(a, Binding.PRODUCT)
        return self._plain([a], replace(a, text=f"0 - {a}", binding=Binding.SUM, constant=None))

    def size(self, a: Value) -> Value:
        a = self.bound(a, Binding.SUM)
        return self._plain([a], replace(a, text=f"ABS({a})", binding=Binding.CALL, constant=None))

    def sum(self, symbol: str, a: Value, b: Value) -> Value:
        is_whole = a.is_whole and b.is_whole
        if not (a.may_be_beyond or b.may_be_beyond):
            a, b = self._in_doubles(self.bound(a, Binding.SUM), self.bound(b, Binding.PRODUCT))
            return self._plain([a, b], Value(f"{a} {symbol} {b}", Binding.SUM, is_whole=is_whole))
        a, b = self._operands(a, b)
        cancelling = self._to.choose([(f"{a} {symbol} {b} = 0", self._to.gap)], a.text)
        cases = self._if_beyond([a, b], cancelling) + self._if_beyond([a], a.text)
        cases += self._if_beyond([b], f"0 {symbol} {b}")
        return self._guarded([a, b], cases, f"{a} {symbol} {b}", is_whole=is_whole)

    def total(self, terms: Sequence[Term]) -> Value:
        (symbol, first), *others = terms
        total = first if symbol == "+" else self.negated(first)
        for symbol, term in others:
            total = self.sum(symbol, total, term)
        return total

    def settled(self, terms: Sequence[Term]) -> Value:
        """As `decimals.settle`."""
        to = self._to
        if all(term.is_whole for _, term in terms):
            return self.total(terms)
        terms = [(symbol, self.named(term, "term")) for symbol, term in terms]
        total = self.named(self.double(self.total(terms)), "unrounded")
        sizes = " + ".join(f"ABS({term})" for _, term in terms)
        if len(terms) > 1:
            sizes = self.named(self._plain([total], Value(sizes, Binding.SUM)), "size").text
        noise = to.number(decimals.SUM_NOISE if len(terms) > 1 else decimals.RESULT_NOISE)
        cases = []
        for limit, unit in ((decimals.LARGE, 1e6), (_WHOLE_FROM, 100)):
            near = f"{to.floor(f'{total} * {to.number(unit)} + 0.5')} / {to.number(unit)}"
            settled = to.choose([(f"ABS({near} - {total}) <= {noise} * {sizes}", near)], total.text)
            cases.append((f"{sizes} < {to.number(limit)}", settled))
        return self._guarded([total], cases, total.text)

    def product(self, a: Value, b: Value) -> Value:
        to = self._to
        is_whole = a.is_whole and b.is_whole
        if not (a.may_be_beyond or b.may_be_beyond):
            a, b = self._in_doubles(self.bound(a, Binding.PRODUCT), self.bound(b, Binding.CALL))
            return self._plain([a, b], Value(f"{a} * {b}", Binding.PRODUCT, is_whole=is_whole))
        a, b = self._operands(a, b)
        beyond = to.choose([(to.any_of(f"{a} = 0", f"{b} = 0"), to.gap)], self._signed(a, b))
        cases = self._if_beyond([a], beyond) + self._if_beyond([b], beyond)
        return self._guarded([a, b], cases, f"{a} * {b}", is_whole=is_whole)

    def quotient(self, a: Value, b: Value) -> Value:
        if b.constant and not (a.may_be_beyond or b.may_be_beyond):
            a, b = self._in_doubles(self.bound(a, Binding.PRODUCT), b)
            return self._plain([a, b], Value(f"{a} / {b}", Binding.PRODUCT))
        a, b = self._operands(a, b)
        cases = self._by_zero(a, b) + self._if_beyond([a, b], self._to.gap)
        cases += self._if_beyond([a], self._signed(a, b)) + self._if_beyond([b], "0")
        return self._guarded([a, b], cases, f"{a} / {b}", may_be_beyond=True)

    def whole_quotient(self, a: Value, b: Value, tolerant: bool) -> Value:
        to = self._to
        a, b = self._operands(a, b)
        cases = self._by_zero(a, b) + self._if_beyond([a], to.gap)
        cases += self._if_beyond([b], to.choose([(self._opposed(a, b), "-1")], "0"))
        nudge = f" + {self._nudge(a, b)}" if tolerant and not (a.is_whole and b.is_whole) else ""
        return self._guarded([a, b], cases, to.floor(f"{a} / {b}{nudge}"), may_be_beyond=not b.constant, is_whole=True)

    def remainder(self, a: Value, b: Value, tolerant: bool) -> Value:
        to = self._to
        a, b = self._operands(a, b)
        is_whole = a.is_whole and b.is_whole
        cases = [] if b.constant else [(f"{b} = 0", to.gap)]
        cases += self._if_beyond([a], to.gap)
        cases += self._if_beyond([b], to.choose([(self._opposed(a, b), b.text)], a.text))
        if is_whole or not tolerant:
            return self._guarded([a, b], cases, f"{a} - {b} * {to.floor(f'{a} / {b}')}", is_whole=is_whole)
        times = self.named(self.whole_quotient(a, b, tolerant), "quotient")
        left = self.named(self.settled([("+", a), ("-", self.product(b, times))]), "left")
        cases.append((f"ABS({a} / {b} - {times}) <= {self._nudge(a, b)}", "0"))
        return self._guarded([a, b], cases, left.text)

    def power(self, a: Value, b: Value) -> Value:
        to = self._to
        a, b = self._operands(self.double(a), self.double(b))
        size = to.logarithm(to.choose([(f"{a} = 0", "1")], f"ABS({a})"))
        is_odd = f"{b} - 2 * {to.floor(f'{b} / 2')} = 1"
        beyond = to.choose([(to.all_of(f"{a} < 0", is_odd), f"-{self._beyond}")], self._beyond)
        cases = [
            (f"{b} = 0", "1"),
            (f"{a} = 0", to.choose([(f"{b} > 0", "0")], self._beyond)),
            *self._if_beyond([a], to.choose([(f"{b} > 0", beyond)], "0")),
            (to.all_of(f"{a} < 0", f"{b} <> {to.floor(b.text)}"), to.gap),
            (f"{b} * {size} > {_LARGEST_POWER}", beyond),
            (f"{b} * {size} < -{_LARGEST_POWER}", "0"),
        ]
        return self._guarded([a, b], cases, f"POWER({a}, {b})", may_be_beyond=True)

    def root(self, a: Value) -> Value:
        a = self.named(self.double(a))
        return self._guarded([a], [(f"{a} < 0", self._to.gap), *self._if_beyond([a], a.text)], f"SQRT({a})")

    def logarithm(self, a: Value) -> Value:
        a = self.named(self.double(a))
        cases = [(f"{a} < 0", self._to.gap), (f"{a} = 0", f"-{self._beyond}"), *self._if_beyond([a], a.text)]
        return self._guarded([a], cases, self._to.logarithm(a.text), may_be_beyond=True)

    def exponential(self, a: Value) -> Value:
        a = self.named(self.double(a))
        cases = [(f"{a} > {_LARGEST_POWER}", self._beyond), (f"{a} < -{_LARGEST_POWER}", "0")]
        return self._guarded([a], cases, f"EXP({a})", may_be_beyond=True)

    def rounded(self, a: Value, places: int, tolerance: float) -> Value:
        """Halves go away from zero, also those that are stored a little below themselves."""
        to = self._to
        a = self.named(self.double(a), "unrounded")
        unit = to.number(10.0 ** abs(places))
        there, back = (f" * {unit}", f" / {unit}")[:: 1 if places > 0 else -1] if places else ("", "")
        near = to.floor(f"ABS({a}){there} * {to.number(1 + tolerance)} + 0.5")
        far = to.floor(f"ABS({a}){there} + {to.number(0.5 + decimals.MOST_NUDGE)}")
        limit = to.number(round(decimals.MOST_NUDGE / tolerance) / 10.0**places)
        cases = [(f"ABS({a}) < {limit}", f"SIGN({a}) * {near}{back}"), *self._if_beyond([a], a.text)]
        return self._guarded([a], cases, f"SIGN({a}) * {far}{back}", is_whole=places <= 0)

    def extreme(self, values: Sequence[Value], is_least: bool) -> Value:
        """Two at a time, since engines differ on the name of the function and on what it makes of a gap."""
        if len(values) == 1:
            return values[0]
        middle = len(values) // 2
        a, b = (self.named(self.extreme(half, is_least)) for half in (values[:middle], values[middle:]))
        symbols = ("<=", ">") if is_least else (">=", "<")
        first, second = (self._to.if_given(varying([a, b]), f"{a} {symbol} {b}") for symbol in symbols)
        return self.either(first, a, second, b)

    def either(self, condition: str, a: Value, other_condition: str, b: Value) -> Value:
        """A gap where neither holds."""
        a, b = self.bound(a, Binding.SUM), self.bound(b, Binding.SUM)
        text = self._to.choose([(condition, a.text), (other_condition, b.text)], self._to.gap)
        may_be_beyond = a.may_be_beyond or b.may_be_beyond
        return Value(text, Binding.CHOICE, may_be_beyond, a.is_whole and b.is_whole, a.is_double or b.is_double)

    def _in_doubles(self, a: Value, b: Value) -> tuple[Value, Value]:
        return a if b.is_double else self.double(a), b

    def _operands(self, a: Value, b: Value) -> tuple[Value, Value]:
        return self._in_doubles(self.named(a), self.named(b))

    def _plain(self, operands: Sequence[Value], result: Value) -> Value:
        if self._to.spreads_gaps:
            return result
        return replace(result, text=self._to.unless_gap(varying(operands), result.text), binding=Binding.CHOICE)

    def _guarded(
        self,
        operands: Sequence[Value],
        cases: Cases,
        otherwise: str,
        *,
        may_be_beyond: bool = False,
        is_whole: bool = False,
    ) -> Value:
        to = self._to
        gaps = [(to.any_of(*map(to.is_gap, unknown)), to.gap)] if (unknown := varying(operands)) else []
        may_be_beyond = may_be_beyond or any(each.may_be_beyond for each in operands)
        return Value(to.choose(gaps + cases, otherwise), Binding.CHOICE, may_be_beyond, is_whole)

    def _if_beyond(self, values: Sequence[Value], result: str) -> Cases:
        if not all(value.may_be_beyond for value in values):
            return []
        return [(self._to.all_of(*(f"ABS({value}) >= {self._beyond}" for value in values)), result)]

    def _by_zero(self, a: Value, b: Value) -> Cases:
        if b.constant:
            return []
        return [(f"{b} = 0", self._to.choose([(f"{a} <> 0", f"SIGN({a}) * {self._beyond}")], self._to.gap))]

    def _signed(self, a: Value, b: Value) -> str:
        return f"SIGN({a}) * SIGN({b}) * {self._beyond}"

    def _opposed(self, a: Value, b: Value) -> str:
        return f"SIGN({a}) * SIGN({b}) < 0"

    def _nudge(self, a: Value, b: Value) -> str:
        to = self._to
        nudge, most = f"ABS({a} / {b}) * {to.number(decimals.TOLERANCE)}", to.number(decimals.MOST_NUDGE)
        return to.choose([(f"{nudge} < {most}", nudge)], most)


def varying(values: Sequence[Value]) -> list[str]:
    """Those that may be a gap."""
    return list(dict.fromkeys(value.text for value in values if value.constant is None))
