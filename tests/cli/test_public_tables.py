import pytest

from tests.helpers import from_csv, run, serving, shared
from tests.training.inference.test_fields import ADVERSE, PUBLIC_TABLES


@pytest.mark.slow
@pytest.mark.parametrize(("file", "target"), [row[:2] for row in PUBLIC_TABLES])
def test_a_public_table_trains_serves_and_scores_itself(tmp_path, file, target):
    adverse = ["--adverse", ADVERSE[target]] if target in ADVERSE else []
    run("train", shared(file), "--target", target, *adverse, "--promote", cwd=tmp_path)
    with serving(cwd=tmp_path) as server:
        path, operations = next(iter(server.get("/openapi.json").json()["paths"].items()))
        examples = operations["post"]["requestBody"]["content"]["application/json"]["examples"]
        answer = server.post(path, json=next(iter(examples.values()))["value"]).json()
        model = server.get(f"/models/{answer['model']}").json()
    assert answer["warnings"] == []
    # A field with few gaps is required, so those rows alone are refused.
    gaps = sum(field["distribution"]["counts"][-1] for field in model["fields"] if field["required"])
    scored = from_csv(run("predict", answer["model"], shared(file), cwd=tmp_path, status=int(gaps > 0)).stdout)
    assert len(scored) == model["table"]["rows"]
    errors = [row["error"] for row in scored if not row["prediction"]]
    assert all("is required" in error for error in errors)
    assert sum(error.count("is required") for error in errors) == gaps
