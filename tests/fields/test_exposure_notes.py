"""A table whose exposure has another name is priced as if it had none, and every route says so."""

from urllib.parse import unquote

import pytest
from fastapi.testclient import TestClient

import tabserve
from tabserve.api import Settings, create_app
from tests.helpers import run
from tests.policy.frozen import FROZEN, applicants

MODELS = FROZEN / "models"
NOTE = "no column 'Exposure', so each answer is for an exposure of 1. If 'exposure_yrs' is the exposure, rename it"


@pytest.fixture
def table():
    return applicants().tail(5).rename({"Exposure": "exposure_yrs"})


def test_the_command_and_the_server(table, tmp_path):
    table.write_csv(tmp_path / "rows.csv")
    assert NOTE in " ".join(run("predict", "claims", tmp_path / "rows.csv", "--models", MODELS).stderr.split())
    client = TestClient(create_app(Settings(models=MODELS)))
    assert NOTE in unquote(client.post("/predict/claims/batch", content=table.write_csv()).headers["X-Notes"])
    named = table.rename({"exposure_yrs": "Exposure"}).write_csv()
    assert "X-Notes" not in client.post("/predict/claims/batch", content=named).headers


def test_a_frame(table):
    with pytest.warns(UserWarning, match=NOTE):
        tabserve.load("claims", models=MODELS).predict(table)


@pytest.mark.slow
def test_spark(table, spark):
    from tabserve.spark import score

    with pytest.warns(UserWarning, match=NOTE):
        score(spark.createDataFrame(table.to_arrow()), "claims", models=MODELS)
