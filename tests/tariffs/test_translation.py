"""Formulas in SQL and in a spreadsheet, against their own results on awkward numbers."""

from itertools import product

import numpy as np
import openpyxl
import polars as pl
import pytest

from tabserve.fields.field import Field
from tabserve.formulas import Formula
from tabserve.tariffs.export.sheet_formulas import SheetFormulas
from tabserve.tariffs.export.sql_fields import Sql
from tabserve.tariffs.export.translation import Translator, Value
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


def own_results(formula):
    a, b = np.array(PAIRS, dtype=float).T
    return [
        None if value != value else value for value in formula({"a": a, "b": b}, len(a)).clip(-1e300, 1e300).tolist()
    ]


def test_in_sql(engine):
    rows = pl.DataFrame(PAIRS, schema=["a", "b"], orient="row")
    for text in FORMULAS:
        formula, sql = Formula.parse(text, FIELDS), Sql()
        known = {name: Value(sql.define(name, f"t.{name}")) for name in "ab"}
        answer = Translator(sql, "x", known).value(formula.tree).text
        query = f"SELECT t.*, ({sql.query(answer)}) AS x FROM rows AS t"
        assert engine(query, rows, "x") == pytest.approx(own_results(formula)), text


@pytest.mark.slow
def test_in_a_spreadsheet(tmp_path):
    workbook = openpyxl.Workbook()
    sheet = SheetFormulas(workbook.active)
    expected = {}
    for text in FORMULAS:
        formula = Formula.parse(text, FIELDS)
        for pair, result in zip(PAIRS, own_results(formula), strict=True):
            known = {
                name: Value(sheet.define(name, sheet.gap if own is None else str(own)))
                for name, own in zip("ab", pair, strict=True)
            }
            sheet.define(f"{text} at {pair}", Translator(sheet, "x", known).value(formula.tree).text)
            expected[f"{text} at {pair}"] = result
    workbook.save(tmp_path / "formulas.xlsx")
    (computed,) = saved_by_libreoffice([tmp_path / "formulas.xlsx"], tmp_path / "computed")
    found = dict(openpyxl.load_workbook(computed, data_only=True).active.values)
    assert {name: found[name] for name in expected} == pytest.approx(expected)
