"""Formulas in SQL and in a spreadsheet, against their own results on awkward numbers."""

from itertools import accumulate, product

import numpy as np
import openpyxl
import polars as pl
import pytest

from tabserve.fields.field import Field
from tabserve.formulas import Formula
from tabserve.tariffs.export.arithmetic import Value
from tabserve.tariffs.export.sheet_formulas import SheetFormulas
from tabserve.tariffs.export.sql.language import Sql
from tabserve.tariffs.export.sql.query import statement
from tabserve.tariffs.export.translation import translated
from tests.tariffs.engines import saved_by_libreoffice

FIELDS = [Field(name=name, column=name, type="number", optional=True) for name in "ab"]
PAIRS = list(product([0.0, 1.0, -3.0, 2.5, 1.005, None], repeat=2))
FORMULAS = [
    "a / b",
    "a // b + a % b",
    "a ** b",
    "-a * abs(b) - 2",
    "log(a) + sqrt(b)",
    "exp(a / b)",
    "round(a, 2) + round(b)",
    "min(a, b, 2) * max(a / b, 1)",
    "a / b - 1 / b",
    "1 / (a / b) + (a / b) * a",
    "(a > 0) / ((b >= 1) + 2)",
    "a if a != b and not b < 0 else 7",
    "missing(a) or b in (1, 2.5)",
    "log(a / b) ** 2",
]


FORMULAS += [
    f"max({', '.join(f'a * {n} - b' for n in range(-20, 20))})",
    " else ".join(f"{n} if a < {n}" for n in range(40)) + " else b",
]
# Amounts of money whose binary sums, quotients and products miss what a calculator gives.
MONEY = [(1808.11, 1799.98), (0.5, 0.1), (0.3, 0.1), (63000.7, 90001.0), (5000000000.1, 5e9), (-0.7, 0.1), (1.1, 2.2)]
DECIMAL_FORMULAS = ["round((a - b) / 2, 2)", "a // b", "a % b", "a > 0.7 * b", "a + b == 3.3", "a - b", "a / b"]
DECIMAL_FORMULAS += ["a / b in (3, 5, -7)", "round(a * 10, -1)"]
CASES = [(Formula.parse(text, FIELDS), PAIRS) for text in FORMULAS]
CASES += [(Formula.parse(text, FIELDS, arithmetic="binary"), PAIRS) for text in FORMULAS[:11]]
CASES += [(Formula.parse(text, FIELDS), MONEY) for text in DECIMAL_FORMULAS]


def own_results(formula, pairs):
    a, b = np.array(pairs, dtype=float).T
    results = formula({"a": a, "b": b}, len(a)).clip(-1e300, 1e300).tolist()
    # What is settled on a decimal must be that very number.
    is_settled = [pairs is MONEY and round(value, 6) == value for value in results]
    near = [
        value if exact else pytest.approx(value, rel=1e-12) for value, exact in zip(results, is_settled, strict=True)
    ]
    return [None if value != value else own for value, own in zip(results, near, strict=True)]


def test_in_sql(engine):
    for pairs in (PAIRS, MONEY):
        sql = Sql(engine.dialect)
        known = {name: Value(sql.define(name, f"t.{name}")) for name in "ab"}
        formulas = [formula for formula, own in CASES if own is pairs]
        answers = {f"x{number}": translated(sql, f"x{number}", own, known).text for number, own in enumerate(formulas)}
        query = statement([], *sql.steps.query("rows", answers))
        found = engine.table(query, pl.DataFrame(pairs, schema=["a", "b"], orient="row"))
        for name, formula in zip(answers, formulas, strict=True):
            assert [row[name] and float(row[name]) for row in found] == own_results(formula, pairs), formula.text


def test_a_long_formula_stays_within_excels_limits():
    sheet = openpyxl.Workbook().active
    formula = Formula.parse(" or ".join(f"a == {number}" for number in range(150)), FIELDS)
    for own in (formula, *(each for each, _ in CASES)):
        translated(SheetFormulas(sheet), "x", own, {"a": Value("Calculator!$B$5"), "b": Value("Calculator!$B$6")})
        for cell in sheet["B"]:
            depths = accumulate((letter == "(") - (letter == ")") for letter in cell.value)
            assert len(cell.value) <= 8192 and max(depths) <= 64


@pytest.mark.slow
def test_in_a_spreadsheet(tmp_path):
    workbook = openpyxl.Workbook()
    sheet = SheetFormulas(workbook.active)
    expected = {}
    for formula, pairs in CASES:
        for pair, result in zip(pairs, own_results(formula, pairs), strict=True):
            known = {
                name: Value(sheet.define(name, sheet.gap if own is None else str(own)))
                for name, own in zip("ab", pair, strict=True)
            }
            label = f"{len(expected)}: {formula.text[:50]} at {pair}"
            sheet.define(label, translated(sheet, "x", formula, known).text)
            expected[label] = result
    workbook.save(tmp_path / "formulas.xlsx")
    (computed,) = saved_by_libreoffice([tmp_path / "formulas.xlsx"], tmp_path / "computed")
    found = dict(openpyxl.load_workbook(computed, data_only=True).active.iter_rows(max_col=2, values_only=True))
    assert {name: found[name] for name in expected} == expected
