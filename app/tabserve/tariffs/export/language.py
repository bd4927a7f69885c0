"""What SQL and a spreadsheet's formulas have in common, so that a calculation is written once for both."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

Cases = list[tuple[str, str]]
"""Conditions with their values. The first that holds decides."""


class Language(ABC):
    """Arithmetic and comparisons are written alike in both. A flag is 0 or 1, and a category is its word."""

    gap: str
    spreads_gaps: bool
    """Whether arithmetic on a gap gives a gap by itself."""

    @abstractmethod
    def define(self, name: str, expression: str, remark: str = "") -> str:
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
    def if_given(self, values: Sequence[str], condition: str) -> str:
        """The condition, which does not hold where one of the values that it compares is a gap."""

    @abstractmethod
    def is_given(self, value: str) -> str: ...

    @abstractmethod
    def number(self, value: float) -> str: ...

    @abstractmethod
    def text(self, word: str) -> str: ...

    @abstractmethod
    def is_word(self, value: str, word: str) -> str: ...

    @abstractmethod
    def among(self, value: str, words: Iterable[str]) -> str: ...

    @abstractmethod
    def joined(self, texts: Sequence[str]) -> str:
        """One after the other, without spaces at the end. Nothing is a gap."""

    @abstractmethod
    def floor(self, number: str) -> str: ...

    @abstractmethod
    def logarithm(self, number: str) -> str: ...

    def double(self, number: str) -> str:
        """In double precision, where the language has other kinds of number."""
        return number

    def unless_gap(self, values: Sequence[str], expression: str) -> str:
        """Arithmetic on the values, which is a gap where one of them is."""
        if self.spreads_gaps or not values:
            return expression
        return self.choose([(self.any_of(*map(self.is_gap, values)), self.gap)], expression)
