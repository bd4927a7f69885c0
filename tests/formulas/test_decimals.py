"""Formulas over money against exact fractions, on rows that are made to fall on a limit or a half."""

import math
import operator
import random
import re
from fractions import Fraction

import numpy as np
import pytest

from tabserve.features.base import Column, Context
from tabserve.features.formula import Formulas
from tabserve.fields.field import Field
from tabserve.formulas import Formula

FIELDS = [Field(name=name, column=name, type="number") for name in "abcx"]
AMOUNTS = [
    "a + b",
    "a - b",
    "a - b + c - 19.99",
    "0.7 * a",
    "0.4375 * a - 0.4375 * b",
    "(a - b) / 2",
    "(a - b) * 1.15",
    "a * 1.21 * 0.85",
    "a * 7.5 / 100 - c",
    "(a / 12 + c / 12) * 0.3",
    "(a + c) / 0.8",
    "max(a - b, 0) * 0.35 + min(c, 250)",
    "a - (b - c)",
    "(a - b) // 0.05",
    "a % 0.25",
    "abs(a - b) % 0.1",
]
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq}
CENT = Fraction(1, 100)


def amounts(seed, count=400):
    """Up to ten million. Half of the pairs nearly cancel."""
    rng = random.Random(seed)
    for _ in range(count):
        most = 10 ** rng.randint(2, 9)
        a = rng.randint(1, most)
        b = rng.choice([rng.randint(1, most), a + rng.randint(-999, 999)])
        yield {"a": a * CENT, "b": b * CENT, "c": rng.randint(1, most) * CENT}


def exactly(text, rows):
    code = compile(re.sub(r"[\d.]+", r"F('\g<0>')", text), "formula", "eval")
    return [eval(code, {"F": Fraction}, row) for row in rows]


def computed(text, rows):
    """In a column, and for some rows alone."""
    formula = Formula.parse(text, FIELDS)
    columns = {name: np.array([float(row[name]) for row in rows]) for name in formula.names}
    together = formula(columns, len(rows)).tolist()
    for row in range(0, len(rows), 10):
        assert formula({name: cells[row : row + 1] for name, cells in columns.items()}, 1) == together[row]
    return together


@pytest.mark.parametrize("text", AMOUNTS)
def test_an_amount_compares_as_its_exact_fraction_does(text):
    rows = list(amounts(text))
    values = exactly(text, rows)
    for step in (0, CENT, -CENT):
        limits = [row | {"x": value + step} for row, value in zip(rows, values, strict=True)]
        for symbol, compare in COMPARISONS.items():
            expected = [compare(0, step)] * len(rows)
            assert computed(f"{text} {symbol} x", limits) == expected
            assert computed(f"{text} - x {symbol} 0", limits) == expected


@pytest.mark.parametrize("text", AMOUNTS)
def test_an_amount_rounds_as_its_exact_fraction_does(text):
    rows = list(amounts(text))
    for places in (0, 1, 2):
        unit = Fraction(1, 10**places)
        expected = [math.copysign((abs(x) / unit + Fraction(1, 2)) // 1 * unit, x) for x in exactly(text, rows)]
        assert computed(f"round({text}, {places})", rows) == expected


@pytest.mark.parametrize("limit", ["0.4", "0.43", "0.7", "0.955"])
@pytest.mark.parametrize("ratio", ["(a + b) / c", "(a / 12 + b / 12) / (c / 12)"])
def test_a_ratio_at_its_limit_is_that_limit_and_a_cent_more_is_not(ratio, limit):
    rng = random.Random(limit)
    rows = []
    for _ in range(400):
        c = Fraction(10 * rng.randint(1, 10 ** rng.randint(2, 9)))
        owed = c * Fraction(limit)
        a = rng.randint(0, int(owed / CENT)) * CENT
        rows.append({"a": a, "b": owed - a, "c": c})
    assert set(computed(ratio, rows)) == {float(limit)}
    assert not any(computed(f"{ratio} > {limit} or {ratio} < {limit}", rows))
    assert all(computed(f"{ratio} > {limit}", [row | {"a": row["a"] + CENT} for row in rows]))


def test_a_derived_field_from_before_format_4_stays_binary():
    derived = Field(name="d", column="d", type="number", role="derived", formula="a + b", range=(0, 1), min=0, max=1)
    fields = {field.name: field for field in [*FIELDS[:2], derived]}
    layout = tuple(map(Column.of, FIELDS[:2]))
    for settings, expected in [({}, 0.1 + 0.2), ({"arithmetic": "decimal"}, 0.3)]:
        assert Formulas(settings, {}, fields, layout)(np.array([[0.1, 0.2]]), Context())[0, 2] == expected
