"""Every route gives the answers that JSON gets, on generated tariffs, scorecards and policies."""

import io
import json
from functools import cache

import numpy as np
import openpyxl
import polars as pl
import pytest
import sqlglot
from fastapi.testclient import TestClient

from tabserve.api import Settings, create_app
from tabserve.tariffs.export.sheet_formulas import LONGEST_FORMULA
from tabserve.tariffs.export.sql import as_proof, as_sql
from tabserve.tariffs.export.sql.dialects import DIALECTS
from tabserve.tariffs.export.workbook import as_workbook
from tests.tariffs.engines import in_calculator
from tests.tariffs.generated import Generated

SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2))]


@pytest.fixture(scope="module")
def from_seed(tmp_path_factory):
    """pytest would train each again for every case."""
    return cache(lambda seed: Generated(seed, tmp_path_factory.mktemp("generated")))


@pytest.fixture(scope="module", params=SEEDS)
def generated(request, from_seed):
    return from_seed(request.param)


class Case:
    def __init__(self, generated, name):
        self.name, self.book, self.rows = name, generated.books[name], generated.rows(name)
        self.client = TestClient(create_app(Settings(models=generated.folder, access_log=False)))
        sent = json.loads(self.rows.write_json())
        self.expected = [_flat(self.client.post(f"/predict/{name}", json=row).json()) for row in sent]
        self.columns = list(self.expected[0])

    def check(self, found, rows=None):
        for row, answer in zip(rows or range(len(self.rows)), found, strict=True):
            for column in self.columns:
                expected = self.expected[row].get(column)
                near = pytest.approx(expected, rel=1e-8, abs=2e-8) if isinstance(expected, float) else expected
                assert answer[column] == near, (column, self.rows.row(row, named=True))


def _flat(answer):
    """As the columns of a table. A refusal has none."""
    if "outputs" in answer:
        models = {alias: own["value"] for alias, own in answer["models"].items()}
        rules = " ".join(map(str, answer["rules"])) or None
        return {"decision": answer["decision"], **answer["outputs"], **models, "rules": rules}
    if "probabilities" in answer:
        *_, (label, probability) = answer["probabilities"].items()
        return {"prediction": answer["prediction"], f"probability_{label}": probability}
    return {"prediction": answer["prediction"]} if "prediction" in answer else {}


@pytest.fixture(scope="module", params=["tariff", "card", "policy"])
def case(request, generated):
    case = Case(generated, request.param)
    assert len(case.book.pages if request.param != "policy" else case.book.books["price"].pages) >= 7
    assert 0 < case.expected.count({}) < len(case.expected) / 2
    return case


def test_a_file(case):
    reply = case.client.post(f"/predict/{case.name}/batch", content=case.rows.with_row_index().write_csv())
    texts = {name: pl.String for name in ("rules", "band", "prediction") if case.name != "tariff"}
    scored = pl.read_csv(reply.content, schema_overrides=texts, infer_schema_length=None)
    case.check(scored.with_columns(pl.selectors.string().str.strip_prefix("'")).to_dicts())


@pytest.mark.parametrize("datatype", ["FP32", "FP64"])
def test_tensors(case, datatype):
    answered = [row for row, answer in enumerate(case.expected) if answer]
    inputs, raw = [], b""
    for column in case.rows[answered]:
        tensor = {"name": column.name, "shape": [len(column)], "datatype": datatype}
        if not column.dtype.is_numeric():
            tensor |= {"datatype": "BYTES", "data": column.cast(pl.String).fill_null("").to_list()}
        elif column.has_nulls():
            tensor["data"] = column.cast(pl.Float32 if datatype == "FP32" else pl.Float64).to_list()
        else:
            packed = column.to_numpy().astype(np.float32 if datatype == "FP32" else np.float64).tobytes()
            tensor["parameters"], raw = {"binary_data_size": len(packed)}, raw + packed
        inputs.append(tensor)
    head = json.dumps({"inputs": inputs}).encode()
    headers = {"Inference-Header-Content-Length": str(len(head))}
    reply = case.client.post(f"/v2/models/{case.name}/infer", content=head + raw, headers=headers).json()
    outputs = {own["name"]: [None if cell == "" else cell for cell in own["data"]] for own in reply["outputs"]}
    if "rules" in outputs:
        outputs["rules"] = [" ".join(map(str, json.loads(cell))) or None for cell in outputs["rules"]]
    case.check([dict(zip(outputs, row, strict=True)) for row in zip(*outputs.values(), strict=True)], answered)


def test_a_database(case, engine):
    case.check(engine.table(as_sql(case.book, "", "rows", engine.dialect), case.rows))


def test_the_querys_own_test_passes(case, engine):
    proof, rows = as_proof(case.book, "", engine.dialect)
    assert [row["verdict"] for row in engine.run(proof)] == ["ok"] * rows


@pytest.mark.slow
def test_libreoffice(case, tmp_path):
    rows = case.rows.rename({field.column: field.name for field in case.book.read_fields}).to_dicts()
    shown = in_calculator(as_workbook(case.book, "title"), rows, tmp_path)
    case.check([{name: None if cell in ("", "refused") else cell for name, cell in row.items()} for row in shown])


def test_every_dialect_parses(generated):
    for dialect in DIALECTS.values():
        query = sqlglot.parse_one(as_sql(generated.books["policy"], "", "a.b", dialect), dialect.grammar)
        read = {column.name for column in query.find_all(sqlglot.exp.Column) if column.table == "t"}
        # No column of BigQuery's has a dot in its name.
        assert read >= {field.column for field in generated.books["policy"].read_fields if "." not in field.column}
        assert sqlglot.parse_one(as_proof(generated.books["card"], "", dialect)[0], dialect.grammar).ctes


def test_no_formula_is_too_long_for_excel(case):
    workbook = openpyxl.load_workbook(io.BytesIO(as_workbook(case.book, "title")))
    formulas = [cell.value for sheet in workbook for row in sheet for cell in row if cell.data_type == "f"]
    assert len(formulas) > 50 and max(map(len, formulas)) <= LONGEST_FORMULA
