"""Commas that could be inside a number: `min(price, 1,000)` is the least of three values."""

from __future__ import annotations

import ast
import re
from itertools import pairwise

from tabserve.formulas.source import Source

_THOUSANDS = r"[1-9]\d{0,2},\d{3}(?:\.\d+)?"
_DECIMAL_COMMA = r"(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+),\d+(?:\.\d+)?"
_FEWEST_VALUES = {"min": 2, "max": 2, "round": 1}


def refuse_commas_in_numbers(source: Source, syntax: ast.expr) -> None:
    """A comma that the formula needs, as in `[1,2]` or `max(0,5 - x)`, is no decimal mark."""
    for node in ast.walk(syntax):
        match node:
            case ast.Call(func=ast.Name(id=function), args=values) if len(values) > _FEWEST_VALUES.get(function, 0):
                _refuse(source, values, _DECIMAL_COMMA)
            case ast.Call(args=values) | ast.List(elts=values) | ast.Tuple(elts=values) | ast.Set(elts=values):
                _refuse(source, values, _THOUSANDS)


def _refuse(source: Source, values: list[ast.expr], number: str) -> None:
    for left, right in pairwise(values):
        before = re.search(r"[\w.]*$", source.spelling(left))
        after = re.match(r"[\w.]*", source.spelling(right))
        assert before and after
        written = f"{before[0]},{after[0]}"
        comma = source.span(left)[1]
        if source.span(right)[0] == comma + 1 and re.fullmatch(number, written):
            advice = "Write a number as 1000.5, without commas, and put a space after a comma between two."
            raise source.error_at(f"{written} could be one number or two. {advice}", comma, comma + 1)
