import gzip
import io

import polars as pl
import pytest

from tests.api.wire import CLAIMS, total
from tests.helpers import run, serving, to_csv

MANY_CLASSES = """
table = { path = "data.csv" }
target = { column = "kind", task = "multiclass" }
fields.size = { type = "number" }
recipes.tiny = { hidden = [16], epochs = 5, learning_rate = 0.03 }
"""


def test_an_answer_over_the_limit_is_refused_and_observed_by_nothing(tmp_path):
    rows = [{"claims": 13}] * 60_000
    tensor = {"name": "claims", "datatype": "INT64", "shape": [len(rows)], "data": [13] * len(rows)}
    with serving("--examples", "--max-answer-mb", 2, "--decision-log", tmp_path) as server:
        refusals = [
            server.post(CLAIMS + "/batch", json=rows),
            server.post(CLAIMS + "/batch", content=to_csv(rows * 2)),
            server.post("/v2/models/auto-insurance/infer", json={"inputs": [tensor]}),
        ]
        assert [(each.status_code, "over the limit of 2 MB" in each.text) for each in refusals] == [(413, True)] * 3
        assert server.get("/models/auto-insurance/drift").json()["rows"] == 0
        assert total(server, "tabserve_predictions_total") == 0
        assert list(tmp_path.iterdir()) == []


def test_a_small_parquet_file_cannot_expand_without_bound():
    table = pl.DataFrame({"claims": [13] * 20_000}).with_columns(note=pl.lit("x" * 100_000).cast(pl.Categorical))
    table.write_parquet(file := io.BytesIO(), statistics=False)
    with serving("--examples") as server:
        for body in (file.getvalue(), gzip.compress(file.getvalue())):
            assert len(body) < 10_000
            assert server.post(CLAIMS + "/batch", content=body).status_code == 413
        assert server.peak_megabytes() < 600


@pytest.mark.slow
def test_a_model_of_many_classes_stays_within_the_pods_memory(tmp_path):
    project = tmp_path / "many"
    project.mkdir()
    rows = [{"size": number / 7, "kind": f"kind {number // 20}"} for number in range(2000)]
    (project / "data.csv").write_text(to_csv(rows))
    (project / "model.toml").write_text(MANY_CLASSES)
    run("train", "many", "--recipe", "tiny", "--promote", "--models", tmp_path)

    def post_each_way(count):
        tensor = {"name": "size", "datatype": "FP64", "shape": [count], "data": [5.5] * count}
        responses = [
            server.post("/predict/many/batch", json=[{"size": 5.5}] * count),
            server.post("/predict/many/batch", content="size\n" + "5.5\n" * count),
            server.post("/v2/models/many/infer", json={"inputs": [tensor]}),
        ]
        return {response.status_code for response in responses}

    with serving("--models", tmp_path) as server:
        assert post_each_way(300_000) == {413}
        assert post_each_way(99_000) <= {200, 413}
        assert post_each_way(20_000) == {200}
        assert server.peak_megabytes() < 600
