import pytest

from tests.helpers import from_csv, run, serving, shared
from tests.training.inference.test_fields import ADVERSE, PUBLIC_TABLES


@pytest.mark.slow
@pytest.mark.parametrize(("file", "target"), [row[:2] for row in PUBLIC_TABLES])
def test_a_public_table_trains_serves_and_scores_itself(tmp_path, file, target):
    adverse = ["--adverse", ADVERSE[target]] if target in ADVERSE else []
    run("train", shared(file), "--target", target, *adverse, cwd=tmp_path)
    with serving(cwd=tmp_path) as server:
        path, operations = next(iter(server.get("/openapi.json").json()["paths"].items()))
        examples = operations["post"]["requestBody"]["content"]["application/json"]["examples"]
        answer = server.post(path, json=next(iter(examples.values()))["value"]).json()
        rows = server.get(f"/models/{answer['model']}").json()["table"]["rows"]
    assert answer["warnings"] == []
    scored = from_csv(run("predict", answer["model"], shared(file), cwd=tmp_path).stdout)
    # A field with few gaps is required, so those rows alone are refused.
    assert [bool(row["prediction"]) or "required" in row["error"] for row in scored] == [True] * rows
