"""Formulas, special codes, many levels and text, from a file to a served answer."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import tabserve
from tabserve.fields.rows import Rows
from tabserve.store.folder import Store
from tabserve.tables.options import ReadOptions
from tabserve_training.features.encoding import fit_encoding
from tabserve_training.project.opening import open_file
from tabserve_training.spec.overrides import Overrides
from tests.helpers import from_csv, run, serving, to_csv
from tests.training.made_up import selected

ROWS = 2400
JOBS = {"night driver": 1.5, "夜間運転手": 1.5, "रात का चालक": 1.5, "school teacher": -1, "高校の先生": -1, "clerk": 0}
OPTIONS = {"derive": ["ltv=loan / value"], "text": ["job"], "recipe": "linear", "quiet": True}
ROW = {"loan": 500, "value": 1000, "score": 600, "zip": "z7", "job": "clerk"}


def applications():
    generator = np.random.default_rng(0)
    value = generator.lognormal(7, 0.6, ROWS).round()
    loan = (value * generator.uniform(0.2, 1.2, ROWS)).round()
    score = generator.integers(400, 800, ROWS)
    code = generator.choice([0, -999, -998], ROWS, p=[0.8, 0.1, 0.1])
    zips = generator.integers(150, size=ROWS)
    jobs = generator.choice(list(JOBS), ROWS)
    logit = 4 * (loan / value - 0.7) + np.where(zips % 2, 1.2, -1.2) + np.array([JOBS[job] for job in jobs])
    logit += np.select([code == -999, code == -998], [-2, 2], (600 - score) / 200)
    firms = [f"{job} at Surname{row}" if row % 2 else job for row, job in enumerate(jobs)]
    table = {"loan": loan, "value": value, "score": np.where(code, code, score), "zip": [f"z{own}" for own in zips]}
    return pl.DataFrame(table | {"job": firms, "bad": (generator.logistic(size=ROWS) < logit) * 1})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("richer")
    tabserve.train(applications(), "bad", name="loans", models=folder, **OPTIONS)
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return tabserve.load("loans", models=folder)


def risk(model, **changes):
    return model.predict(ROW | changes)["probabilities"]["1"]


def codes(model, **changes):
    return [(warning["field"], warning["code"]) for warning in model.predict(ROW | changes)["warnings"]]


def test_a_formula_is_computed_from_the_raw_fields(model):
    assert risk(model, loan=1100) > risk(model) + 0.25
    assert risk(model, loan=1000, value=2000) == pytest.approx(risk(model), abs=0.1)
    assert "ltv" not in model.example
    with pytest.raises(tabserve.InvalidInput, match="'ltv' is not a field"):
        risk(model, ltv=0.1)


def test_a_number_over_zero_is_beyond_the_others_and_zero_over_zero_is_a_gap(model):
    assert risk(model, value=0) >= risk(model, value=400)
    assert ("ltv", "out_of_range") in codes(model, value=0)
    assert ("ltv", "missing") in codes(model, loan=0, value=0)


def test_each_code_is_a_level_outside_the_limits(model):
    assert risk(model, score=-999) + 0.15 < risk(model) < risk(model, score=-998) - 0.15
    assert codes(model, score=-999) == []
    with pytest.raises(tabserve.InvalidInput, match="or -999, or -998"):
        risk(model, score=-997)


def test_every_level_has_an_effect_and_a_new_one_is_average(model):
    odd, even = ([risk(model, zip=f"z{number}") for number in range(first, 150, 2)] for first in (1, 0))
    assert np.mean(even) + 0.05 < risk(model, zip="elsewhere") < np.mean(odd) - 0.05
    assert codes(model, zip="elsewhere") == [("zip", "unseen_category")]


@pytest.mark.parametrize("job", ["NIGHT  Driver!", "night drivr", "夜間の運転手です", "रात का चालक"])
def test_words_count_in_any_script_and_spelling(model, job):
    assert risk(model, job=job) > risk(model, job="teacher") + 0.1


def test_no_rare_word_is_stored(folder):
    for path in folder.rglob("*"):
        assert not path.is_file() or b"urname" not in path.read_bytes()


def test_reasons_cite_the_formula_the_code_and_the_text(model):
    answer = model.predict(ROW | {"loan": 1150, "score": -998, "job": "night driver"}, explain=True)
    cited = {reason["field"]: reason["value"] for reason in answer["adverse_reasons"]}
    assert cited.items() >= {"ltv": 1.15, "score": -998, "job": "night driver"}.items()
    assert {reason["field"]: reason["value"] for reason in answer["reasons"]}.items() >= cited.items()
    messages = {reason["message"] for reason in answer["adverse_reasons"]}
    assert messages >= {"Ltv is too high.", "Score is “code -998”.", "The answer to “Job” is unfavourable."}


def test_single_rows_that_are_gathered_keep_their_own_texts(model):
    rows = [ROW | {"job": job} for job in JOBS]
    gathered = model.score(Rows.joined([model.check.row(row) for row in rows])).answers()
    assert [answer["probabilities"]["1"] for answer in gathered] == [risk(model, **row) for row in rows]


def test_every_transport_and_replay_give_the_same_answers(folder, model, tmp_path):
    rows = applications().drop("bad").head(30).to_dicts()
    expected = [risk(model, **row) for row in rows]
    reordered = [dict(reversed(row.items())) for row in rows]
    tensors = [
        {"name": name, "shape": [30], "datatype": kind, "data": [row[name] for row in rows]}
        for name, kind in {"loan": "FP64", "value": "FP64", "score": "FP64", "zip": "BYTES", "job": "BYTES"}.items()
    ]
    with serving("--models", folder, "--decision-log", tmp_path / "log") as server:
        batch = server.predict("loans", reordered, explain=True)["predictions"]
        assert [answer["probabilities"]["1"] for answer in batch] == expected
        scored = from_csv(
            server.post("/predict/loans/file", content=to_csv(rows), headers={"content-type": "text/csv"}).text
        )
        assert [float(row["probability_1"]) for row in scored] == expected
        outputs = server.post("/v2/models/loans/infer", json={"inputs": tensors}).json()["outputs"]
        assert next(output["data"] for output in outputs if output["name"] == "probability_1") == expected
        described = server.get("/models/loans").json()
        assert [field["name"] for field in described["fields"]] == list(ROW)
        assert len(described["fields"][3]["categories"]) == 50
    assert "90 decisions, with no difference" in run("replay", tmp_path / "log", "--models", folder).stdout


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"derive": ["x=loan / vaule"]}, "Did you mean 'value'"),
        ({"derive": ["x=loan * bad"]}, "the target"),
        ({"derive": ["x=loan * score"], "protect": ["score"]}, "protected"),
        ({"derive": ["loan=value"]}, "already a column"),
        ({"derive": ["loan / value"]}, "a name and a formula"),
        ({"derive": ["x=log(-loan)"]}, "no finite number"),
        ({"derive": ["x=loan / value"], "increasing": ["loan"], "decreasing": ["x"]}, "the other way through 'x'"),
        ({"text": ["job"], "control": ["job"]}, "a text cannot be a control"),
        ({"special": ["score=none"]}, "a column and a number"),
    ],
)
def test_a_mistake_is_named(tmp_path, options, words):
    with pytest.raises(tabserve.TabserveError, match=words):
        tabserve.train(applications().head(300), "bad", name="m", models=tmp_path, recipe="linear", **options)
    assert not list(tmp_path.rglob("model.toml"))


def test_an_ignored_column_may_feed_a_formula(tmp_path):
    table = applications().select("loan", "value", "bad")
    options = {"derive": ["ltv=loan / value"], "ignore": ["loan", "value"], "recipe": "linear", "quiet": True}
    model = tabserve.train(table, "bad", name="m", models=tmp_path, **options)
    small, large, stretched = (
        model.predict({"loan": loan, "value": value})["probabilities"]["1"]
        for loan, value in ((300, 600), (1500, 3000), (600, 600))
    )
    assert small == large < stretched


def dataset_of(table, folder, target="bad", **options):
    table.write_csv(folder / "table.csv")
    return open_file(Store(folder), "m", folder / "table.csv", ReadOptions(), Overrides(target, **options)).dataset


def test_a_text_may_have_gaps(tmp_path):
    table = applications().head(300).select(pl.when(pl.col("zip") > "z3").then("job"), "bad")
    data = dataset_of(table, tmp_path, text=["job"])
    encoding, columns = fit_encoding(data, np.arange(data.rows), "none", selected(data).for_features)
    assert [column.kind for column in encoding.layout] == ["text", "gap"]
    assert columns[:, 1].tolist() == table["job"].is_null().to_list()


def test_a_formula_cannot_show_the_offset_to_the_learners(tmp_path):
    table = applications().head(300).select("loan", claims=pl.col("bad") * 2, discount=pl.col("value") % 3 / 10 + 0.8)
    with pytest.raises(tabserve.TabserveError, match="the offset"):
        dataset_of(table, tmp_path, "claims", family="poisson", offset="discount", derive=["net=loan * discount"])


def test_a_code_of_an_existing_spec_can_become_a_gap(tmp_path):
    table = applications().head(300).select("score", "bad")
    dataset_of(table, tmp_path)
    (score,) = dataset_of(table, tmp_path, missing=["score=-999"]).inputs
    assert (score.special_values, score.missing) == ([-998], (-999,))


def test_the_date_that_orders_the_rows_may_only_feed_a_formula(tmp_path):
    days = np.arange(300)
    ages = np.random.default_rng(0).integers(100, 2000, 300)
    starts = [date(2020, 1, 1) + timedelta(int(day)) for day in days]
    built = [start - timedelta(int(age)) for start, age in zip(starts, ages, strict=True)]
    table = pl.DataFrame({"start": starts, "built": built, "cost": days / 10 + ages})
    options = {"derive": ["age=start - built"], "ignore": ["start", "built"], "recipe": "linear", "quiet": True}
    model = tabserve.train(table, "cost", name="m", models=tmp_path, time="start", **options)
    early, late = (model.predict({"start": f"{year}-02-01", "built": f"{year - 1}-02-01"}) for year in (2020, 2022))
    assert early["prediction"] == late["prediction"]
