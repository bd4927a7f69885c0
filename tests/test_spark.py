import shutil

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tabserve
from tests.helpers import ROOT, run, serving, shared
from tests.manual import blocks
from tests.policy.frozen import LENDING, applicants, copy_frozen, published

pytestmark = pytest.mark.slow
FORMAT_1 = ROOT / "tests/store/format_1"


def score(*arguments, **options):
    import tabserve.spark

    return tabserve.spark.score(*arguments, **options)


@pytest.mark.parametrize(("name", "typed"), [("cost", True), ("late", False), ("band", True)])
def test_the_answers_are_those_of_the_command_with_no_models_folder_left(spark, tmp_path, name, typed):
    models = shutil.copytree(FORMAT_1 / "models", tmp_path / "models")
    number = next(field for field in tabserve.load(name, models=models).inputs if field.type == "number")
    table = pl.read_csv(FORMAT_1 / "table.csv", infer_schema=False)
    table[7, number.column] = "1e12"
    table.write_csv(tmp_path / "rows.csv")
    output = tmp_path / "scored.parquet"
    run("predict", name, tmp_path / "rows.csv", "-o", output, "--explain", "--models", models, status=1)
    expected = pl.read_parquet(output).drop(table.columns)

    frame = spark.read.csv(str(tmp_path / "rows.csv"), header=True, inferSchema=typed)
    scored = score(frame, name, models=models, explain=True)
    shutil.rmtree(models)
    found = pl.from_arrow(scored.toArrow())
    assert_frame_equal(found.select(table.columns), pl.from_arrow(frame.toArrow()))
    assert found["error"].is_not_null().arg_true().to_list() == [7]
    assert_frame_equal(found.drop(*table.columns, "error"), expected.drop("error"), rel_tol=1e-7)


def test_the_schema_is_fixed_and_other_columns_pass_through(spark):
    rows = [(None, [1, 2], {"a": 1.5})]
    frame = spark.createDataFrame(rows, "claims int, `a.list` array<int>, pairs map<string, double>")
    scored = score(frame, "auto-insurance", models=ROOT / "models", prefix="m_")
    (row,) = scored.collect()
    assert (row[:3], row.m_prediction) == (rows[0], None)
    assert "required" in row.m_error
    assert [kind for _, kind in scored.dtypes[3:]] == ["double"] * 3 + ["string"] * 2
    assert score(frame.limit(0), "auto-insurance", models=ROOT / "models", prefix="m_").collect() == []
    with pytest.raises(tabserve.InvalidInput, match="no column 'claims'"):
        score(frame.drop("claims"), "auto-insurance", models=ROOT / "models")


def test_a_text_date_is_read_alike_wherever_its_batch_ends(spark):
    models = FORMAT_1 / "models"
    model = tabserve.load("cost", models=models)
    day = next(field for field in model.inputs if field.type == "date")

    def answers(days, **options):
        frame = spark.createDataFrame([model.example | {day.name: text} for text in days])
        return score(frame, "cost", models=models, **options).collect()

    expected = model.predict(model.example | {day.name: "2023-12-01"})["prediction"]
    assert answers(["01/12/2023"] * 60 + ["25/12/2023"] * 60)[0].prediction == expected
    assert "date_order='dmy'" in answers(["01/12/2023"])[0].error
    assert answers(["12/01/2023"], date_order="mdy")[0].prediction == expected


def test_the_documented_example(spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"claims": spark.createDataFrame([(13,), (-1,)], "claims int")}
    exec(blocks("python.md", "Spark", "python")[0], names)
    assert [row.claims for row in names["refused"].collect()] == [-1]


def test_a_policy_is_scored_as_a_model_is(spark, tmp_path):
    table = applicants().head(120)
    expected = published(copy_frozen(tmp_path), LENDING).predict(table, explain=True).drop(table.columns)
    scored = score(spark.createDataFrame(table.to_arrow()), "lending", models=tmp_path, explain=True)
    assert_frame_equal(pl.from_arrow(scored.toArrow()).drop(table.columns), expected, rel_tol=1e-5, abs_tol=1e-6)


def test_hmeq_is_served_from_raw_fields_alike_by_every_transport(spark, tmp_path):
    models = tmp_path / "models"
    options = {"derive": ["ltv=loan / value"], "recipe": "linear", "quiet": True}
    model = tabserve.train(shared("tables/hmeq.csv"), "BAD", models=models, **options)
    table = pl.read_csv(shared("tables/hmeq.csv"), infer_schema_length=None).drop("BAD").head(200)
    table = table.filter(model.predict(table)["error"].is_null())
    expected = model.predict(table)["probability_1"].to_list()
    assert len(expected) > 150

    by_spark = score(spark.createDataFrame(table.to_arrow()), "hmeq", models=models)
    assert by_spark.toArrow()["probability_1"].to_pylist() == expected
    cells = table.cast(pl.String).fill_null("")
    tensors = [{"name": own.name, "shape": [len(own)], "datatype": "BYTES", "data": own.to_list()} for own in cells]
    with serving("--models", models, "--decision-log", tmp_path / "log") as server:
        batch = server.predict("hmeq", table.to_dicts())["predictions"]
        assert [answer["probabilities"]["1"] for answer in batch] == expected
        upload = server.post("/predict/hmeq/file", content=table.write_csv(), headers={"content-type": "text/csv"})
        assert pl.read_csv(upload.content, infer_schema_length=None)["probability_1"].to_list() == expected
        outputs = server.post("/v2/models/hmeq/infer", json={"inputs": tensors}).json()["outputs"]
        assert next(output["data"] for output in outputs if output["name"] == "probability_1") == expected
    assert "with no difference" in run("replay", tmp_path / "log", "--models", models).stdout
