import pytest
from tests.training.data.test_inference import PUBLIC_TABLES

from tests.helpers import from_csv, run, serving, shared


@pytest.mark.slow
@pytest.mark.parametrize(("file", "target"), [row[:2] for row in PUBLIC_TABLES])
def test_a_public_table_trains_serves_and_scores_itself(tmp_path, file, target):
    run("train", shared(file), "--target", target, cwd=tmp_path)
    with serving(cwd=tmp_path) as server:
        path, operations = next(iter(server.get("/openapi.json").json()["paths"].items()))
        answer = server.post(
            path, json=operations["post"]["requestBody"]["content"]["application/json"]["example"]
        ).json()
        rows = server.get(f"/models/{answer['model']}").json()["table"]["rows"]
    assert answer["warnings"] == []
    scored = from_csv(run("predict", answer["model"], shared(file), cwd=tmp_path).stdout)
    assert [bool(row["prediction"]) for row in scored] == [True] * rows
