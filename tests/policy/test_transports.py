"""A policy's answers equal the same logic in Polars over its models' own, however they are asked for."""

import io
import json

import numpy as np
import polars as pl
import pytest
import tritonclient.http as triton
from jsonschema import validate
from polars.testing import assert_frame_equal

import tabserve
from tests.helpers import eventually, run, serving, to_csv
from tests.policy.frozen import LENDING, ROW, applicants, copy_frozen, published

TABLE = applicants().head(150)
ROWS = TABLE.to_dicts()


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = copy_frozen(tmp_path_factory.mktemp("policy") / "models")
    published(store, LENDING)
    return store


@pytest.fixture(scope="module")
def server(store):
    with serving("--models", store.root, "--decision-log", store.root.parent / "log") as server:
        yield server


@pytest.fixture(scope="module")
def expected(store):
    risk = tabserve.load("defaulted", 1, models=store.root).predict(TABLE)["probability_1"]
    frequency = tabserve.load("claims", models=store.root).predict(TABLE)["prediction"]
    cost = pl.col("frequency") * 100 + pl.col("risk") * pl.col("Size")
    is_new = (pl.col("Years") < 3) & pl.col("Grade").is_in(["A", "B"])
    decision = (
        pl.when((pl.col("Size") > 30) | (pl.col("risk") >= 0.45))
        .then(pl.lit("decline"))
        .when(pl.col("risk").is_null())
        .then(pl.lit("refer"))
        .when(is_new | is_new.is_null())
        .then(pl.lit("refer"))
        .when(pl.col("arrears") > 2)
        .then(pl.lit("decline"))
        .otherwise(pl.lit("approve"))
    )
    premium = (cost * 1.25).clip(30 * pl.col("Exposure")).round(2, mode="half_away_from_zero")
    frame = TABLE.with_columns(risk=risk, frequency=frequency).select("risk", decision=decision, premium=premium)
    assert frame["decision"].n_unique() == 3 and frame["premium"].null_count() == 3
    return frame


def check(frame, expected):
    assert_frame_equal(frame.select(expected.columns), expected, rel_tol=1e-6)


def of_answers(answers):
    rows = [(each["models"]["risk"]["value"], each["decision"], each["outputs"]["premium"]) for each in answers]
    return pl.DataFrame(rows, ["risk", "decision", "premium"], orient="row")


def test_json_and_python(server, store, expected):
    policy = tabserve.load("lending", models=store.root)
    check(of_answers(server.predict("lending", ROWS)["predictions"]), expected)
    check(of_answers(server.predict("lending", row) for row in ROWS[:30]), expected.head(30))
    check(of_answers(policy.predict(ROWS)["predictions"]), expected)
    check(policy.predict(TABLE), expected)
    check(pl.from_pandas(policy.predict(TABLE.to_pandas())), expected)
    assert server.post("/predict/lending", json=ROW | {"size": "large"}).status_code == 422


def test_files_have_the_reasons_of_json(server, store, expected, tmp_path):
    scored = pl.read_csv(io.BytesIO(server.post("/predict/lending/file", content=to_csv(ROWS)).content))
    check(scored, expected)
    answers = server.predict("lending", ROWS)["predictions"]
    explained = server.predict("lending", ROWS, explain=True)["predictions"]
    assert [each["adverse_reasons"] for each in answers] == [each["adverse_reasons"] for each in explained]
    for cells, answer in zip(scored.select(r"^reason_\d+$").rows(), answers, strict=True):
        assert list(filter(None, cells)) == [reason["message"] for reason in answer["adverse_reasons"]]
        assert bool(answer["adverse_reasons"]) or answer["decision"] != "decline"

    TABLE.with_columns(pl.col("Years").fill_null(-7)).write_csv(tmp_path / "in.csv")
    options = ["-o", tmp_path / "out.parquet", "--missing", "Years=-7", "--models", store.root]
    said = " ".join(run("predict", "lending", tmp_path / "in.csv", *options).stderr.split())
    unscorable = sum(each["decision"] == "refer" and "unscorable" in str(each["warnings"]) for each in answers)
    assert f"Scored {150 - unscorable} of 150" in said and f"Unscorable rows: {unscorable}. The commonest" in said
    assert server.post("/predict/lending/file", content=to_csv(ROWS)).headers["X-Rows-Unscorable"] == str(unscorable)
    check(pl.read_parquet(tmp_path / "out.parquet"), expected)


@pytest.mark.parametrize("binary", [True, False])
def test_tensors(server, expected, binary):
    inputs = []
    for name in ["Signed", "Joined", "Size", "Owner", "Grade", "Years", "Town", "Exposure", "arrears"]:
        cells = np.array(TABLE[name].cast(str).fill_null("").to_list(), dtype=object)
        inputs.append(triton.InferInput(name, cells.shape, "BYTES").set_data_from_numpy(cells, binary))
    names = ["risk", "premium", "decision", "tier", "adverse_reasons"]
    with triton.InferenceServerClient(f"127.0.0.1:{server.port}") as client:
        result = client.infer("lending", inputs, outputs=[triton.InferRequestedOutput(name, binary) for name in names])
    numbers = {name: result.as_numpy(name) for name in ("risk", "premium")}
    check(pl.DataFrame(numbers | {"decision": result.as_numpy("decision").astype(str)}).fill_nan(None), expected)
    answers = server.predict("lending", ROWS)["predictions"]
    assert list(map(json.loads, result.as_numpy("adverse_reasons"))) == [each["adverse_reasons"] for each in answers]


def test_its_documents_fit_its_answers(server):
    document = server.get("/openapi.json").json()
    schema = document["paths"]["/predict/lending"]["post"]["responses"]["200"]["content"]["application/json"]["schema"]
    for answer in server.predict("lending", ROWS[:40], explain=True)["predictions"]:
        validate({"model": "lending", "version": 1} | answer, schema | {"additionalProperties": False})
    request = document["paths"]["/predict/lending"]["post"]["requestBody"]["content"]["application/json"]
    for example in request["examples"].values():
        validate(example["value"], request["schema"])
    details = server.get("/models/lending").json()
    validate(details, document["components"]["schemas"]["ModelDetails"] | {"components": document["components"]})
    names = [field["name"] for field in details["fields"]]
    assert len(names) == len(set(names)) and server.predict("lending", details["example"])["warnings"] == []
    report, paths = server.get("/models/lending/report").text, document["paths"]
    said = ["This is a policy", "probability that Defaulted is 1", "It is too large.", "the decision is “refer”"]
    for words in [*said, "premium"]:
        assert words in report and words in paths["/predict/lending"]["post"]["description"]
    assert "Only a malformed row" in paths["/predict/lending/batch"]["post"]["description"]


def test_drift_metrics_and_the_log(server, store):
    before = server.get("/models/lending/drift").json()
    server.predict("lending", ROWS, explain=True)
    drift = server.get("/models/lending/drift").json()
    assert drift["rows"] > before["rows"]
    assert {"grade", "(frequency)"} <= {entry["field"] for entry in drift["fields"]}
    assert 'code="unscorable"' in server.get("/metrics").text
    assert "with no difference" in run("replay", store.root.parent / "log", "--models", store.root).stdout


def test_a_running_server_stops_answering_without_a_pinned_version(server, store):
    def error():
        return next(entry for entry in server.get("/models").json()["models"] if entry["name"] == "lending").get(
            "error"
        )

    pinned = store.version_folder("defaulted", 1)
    away = pinned.rename(pinned.with_name("away"))
    assert "version 1 of 'defaulted'" in eventually(error)
    eventually(lambda: server.post("/predict/lending", json=ROW).status_code == 503)
    away.rename(pinned)
    eventually(lambda: not error())
    assert server.predict("lending", ROW)["decision"] == "approve"


def test_a_row_alone_is_read_as_it_is_in_a_batch(store):
    policy = tabserve.load("lending", models=store.root)
    alone = np.concatenate([policy.check.row(row).values for row in ROWS])
    np.testing.assert_array_equal(alone, policy.check.rows(ROWS).values)


def test_rules_and_reasons_count_in_the_limit_on_a_batch(server, store):
    rules = "".join(f'[[rules]]\nwhen = "size > {n}"\ndecision = "decline"\nreason = "Over {n}."\n' for n in range(500))
    published(store, f'otherwise = "approve"\n[models]\nrisk = "defaulted:1"\n{rules}', "long")
    eventually(lambda: server.post("/predict/long", json=ROW).is_success)
    assert server.post("/predict/long/file", content=to_csv([ROW] * 100)).is_success
    refusal = server.post("/predict/long/file", content=to_csv([ROW] * 7000))
    assert (refusal.status_code, "may hold at most 6," in refusal.text) == (413, True)
