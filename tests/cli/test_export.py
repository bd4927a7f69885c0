import io
import sqlite3

import openpyxl
import pytest

import tabserve
from tabserve.store.folder import Store
from tests.helpers import copy_examples, run
from tests.manual import blocks, run_shown
from tests.policy.frozen import published
from tests.tariffs.test_insurers_page import made_up_policies

POLICY = '[models]\nclaims = "{}"\n[constants]\nload = 1.2\n[outputs]\ngross = "round(load * 900 * claims, 2)"\n'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    table = made_up_policies(1500).drop("cost").rename({"age": "Age"})
    tabserve.train(table, "claims", name="frequency", recipe="rating", models=folder / "models", quiet=True)
    published(Store(folder / "models"), POLICY.format("frequency"), "premium")
    return folder


def test_the_manuals_commands_write_a_query_its_test_and_a_workbook(folder):
    said = [run_shown(*blocks("exports.md", part, "sh"), folder) for part in ("In a database", "In a spreadsheet")]
    assert "premium.test.sql" in said[0] and "'Age'" in said[0] and "--quoted" in said[0]
    query = (folder / "premium.sql").read_text()
    assert 't."age"' in query and '"quotes"."policies"' in query
    sheets = openpyxl.load_workbook(io.BytesIO((folder / "premium.xlsx").read_bytes()))
    assert {"Calculator", "claims Base", "claims age"} <= set(sheets.sheetnames)

    run("export", "premium", "-o", "plain.sql", cwd=folder)
    assert {row[0] for row in sqlite3.connect(":memory:").execute((folder / "plain.test.sql").read_text())} == {"ok"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-o", "x.sql", "--dialect", "db2"], "They are postgres"),
        (["-o", "x.xlsx", "--dialect", "spark"], "goes with a .sql file"),
        (["-o", "x.csv"], "as .xlsx or .sql"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(folder, arguments, cause):
    assert cause in run("export", "premium", *arguments, cwd=folder, status=1).stderr
    assert not list(folder.glob("x.*"))


def test_a_policy_over_another_kind_of_model_is_refused(tmp_path):
    copy_examples(tmp_path / "models", "loan-approval", "loan-offer")
    assert "loan-approval --recipe rating" in run("export", "loan-offer", "-o", "x.sql", cwd=tmp_path, status=1).stderr
