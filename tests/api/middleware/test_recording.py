import json

from tests.api.wire import CLAIMS
from tests.helpers import eventually


def test_logs_are_json_with_request_ids_and_no_values(examples):
    given = examples.post(CLAIMS + "?explain=secret", json={"claims": "secret"}, headers={"X-Request-ID": "trace-1"})
    made = examples.post("/predict/secret", json={"secret": 1}, headers={"X-Request-ID": 'not "safe"'})
    assert given.headers["X-Request-ID"] == "trace-1"
    eventually(lambda: any(line.get("request_id") == made.headers["X-Request-ID"] for line in examples.log()))
    assert [line["status"] for line in examples.log() if line.get("request_id") == "trace-1"] == [422]
    assert "secret" not in json.dumps(examples.log()) + examples.get("/metrics").text
