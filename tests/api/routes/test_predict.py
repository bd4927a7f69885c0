import gzip
import json
import subprocess
import urllib.request
import zlib
from contextlib import ExitStack, closing
from functools import partial
from http.client import HTTPConnection

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tabserve
from tests.helpers import APPLICANT, EXAMPLES, MODELS, SCRIPT, from_csv, program, run, serving, to_csv


def test_plain_curl_works(server):
    command = [program("curl"), "-sS", "--noproxy", "*", f"{server.url}/predict/auto-insurance", "-d", '{"claims": 13}']
    answer = json.loads(subprocess.check_output(command))
    assert answer == tabserve.load("auto-insurance", models=MODELS).predict({"claims": 13})


@pytest.mark.parametrize(
    ("body", "loc", "words"),
    [
        ("{}", ["claims"], "is required: give a whole number from 0 to 248"),
        ('{"clams": 1}', ["clams"], "Did you mean 'claims'?"),
        *(
            (f'{{"claims": {value}}}', ["claims"], "must be a whole number from 0 to 248")
            for value in (
                "NaN",
                "Infinity",
                "-Infinity",
                "1e999",
                '"NaN"',
                "true",
                "-1",
                "1.5",
                "249",
                "[1]",
                "9" * 400,
            )
        ),
        ('{"claims": 1', [], "valid JSON"),
        (b'{"claims": "\xff"}', [], "UTF-8"),
        ('{"\\ud800": 1}', [], "valid JSON"),
        ("", [], "valid JSON"),
        ("13", [], "must be an object"),
        ('[{"claims": 1}]', [], "/predict/auto-insurance/batch"),
        ("[" * 100_000 + "]" * 100_000, [], "nested"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_names_the_field_and_what_is_accepted(server, body, loc, words):
    response = server.post("/predict/auto-insurance", content=body)
    assert response.status_code == 422
    assert response.json()["detail"][0]["loc"] == ["body", *loc]
    assert words in response.json()["detail"][0]["msg"]


def test_unknown_models_versions_methods_and_queries(server):
    response = server.post("/predict/auto-mpgg", json={})
    assert response.status_code == 404
    assert all(name in response.json()["detail"] for name in EXAMPLES)
    assert server.post("/predict/auto-mpg?version=9", json={}).status_code == 404
    assert server.post("/predict/auto-mpg?explain=maybe", json={}).json()["detail"][0]["loc"] == ["query", "explain"]
    assert "Did you mean 'version'" in server.post("/predict/auto-mpg?verison=1", json={}).text
    assert server.get("/predict/auto-mpg").status_code == 405


@pytest.mark.parametrize("path", ["/predict/auto-mpg", "/predict/auto-mpg/batch", "/v2/models/auto-mpg/infer"])
def test_an_unknown_parameter_is_refused_on_every_route_that_predicts(examples, path):
    for query, words in (("treshold=0.9", "no parameter 'treshold'"), ("monitr=false", "Did you mean 'monitor'")):
        refusal = examples.post(f"{path}?{query}", json={})
        assert refusal.status_code in (400, 422) and words in refusal.text


@pytest.mark.parametrize("encoding", ["%00", "utf-7", "unicode_escape", "hex", "utf-16", "klingon"])
def test_a_wrong_encoding_is_refused(server, encoding):
    response = server.post(f"/predict/auto-insurance/batch?encoding={encoding}", content=b"claims,n\n1,+2AA-\n")
    assert response.status_code == 422


@pytest.mark.parametrize(("name", "compress"), [("gzip", gzip.compress), ("deflate", zlib.compress)])
def test_a_truncated_compressed_body_is_never_scored(server, name, compress):
    body = compress(to_csv([{"claims": n} for n in range(100)]).encode())
    post = partial(server.post, "/predict/auto-insurance/batch", headers={"Content-Encoding": name})
    assert post(content=body).headers["X-Rows"] == "100"
    assert post(content=body[: len(body) // 2]).status_code == 422


def test_a_batch_answers_in_order_or_names_each_bad_row(server):
    rows = [APPLICANT, APPLICANT | {"credit_score": False}]
    answer = server.predict("loan-approval", rows)
    assert list(answer) == ["model", "version", "predictions"]
    assert [each["prediction"] for each in answer["predictions"]] == ["approved", "denied"]
    assert server.predict("loan-approval", [])["predictions"] == []
    refusal = server.post("/predict/loan-approval/batch", json=[APPLICANT, 7, APPLICANT | {"income": "much"}])
    assert [problem["loc"] for problem in refusal.json()["detail"]] == [["body", 1], ["body", 2, "income"]]


def test_rows_that_arrive_together_each_get_their_own_answer(server):
    expected = tabserve.load("auto-insurance", models=MODELS).predict([{"claims": n} for n in range(249)])[
        "predictions"
    ]
    with ExitStack() as stack:
        clients = [stack.enter_context(closing(HTTPConnection("127.0.0.1", server.port))) for _ in expected]
        for client in clients:
            client.connect()
        for claims, client in enumerate(clients):
            client.request("POST", "/predict/auto-insurance", json.dumps({"claims": claims}).encode())
        answers = [json.load(client.getresponse()) for client in clients]
    assert answers == [{"model": "auto-insurance", "version": 1} | answer for answer in expected]


def test_a_large_batch_keeps_each_warning_with_its_row(server):
    answers = server.predict("auto-insurance", [{"claims": n % 130} for n in range(30_000)])["predictions"]
    assert [bool(answer["warnings"]) for answer in answers] == [n % 130 > 124 for n in range(30_000)]


def test_a_file_is_scored_raw_uploaded_or_compressed(server):
    table, path = b"id,claims\n007,13\n008,many\n", "/predict/auto-insurance/batch"
    raw = server.post(path, content=table, headers={"Content-Type": "text/csv"})
    assert (raw.status_code, raw.headers["X-Rows"], raw.headers["X-Rows-Failed"]) == (200, "2", "1")
    assert [(row["id"], bool(row["error"])) for row in from_csv(raw.text)] == [("007", False), ("008", True)]
    assert server.post(path, files={"table": ("t.csv", table)}).text == raw.text
    assert server.post(path, content=gzip.compress(table)).text == raw.text
    assert server.post(path, content=b"id,clams\n1,2\n").status_code == 422
    assert server.post(path, content=b"junk", headers={"Content-Type": "multipart/form-data"}).status_code == 422


def test_limits_on_rows(server):
    wide = "claims" + "".join(f",c{n}" for n in range(1999)) + "\n" + "1\n" * 100_000
    assert server.post("/predict/auto-insurance/batch?header=true", content=wide).status_code == 413
    assert server.post("/predict/auto-insurance/batch?explain=true", json=[{"claims": 1}] * 1001).status_code == 413
    assert server.post("/predict/auto-insurance/batch", content=b"[" + b"{}," * 5_000_000 + b"{}]").status_code == 413
    assert len(server.post("/predict/auto-insurance/batch", json=[{}] * 5000).json()["detail"]) == 1001


def test_an_oversized_body_is_refused_without_being_held():
    with serving("--examples") as server:
        path, before = "/predict/auto-insurance", server.peak_megabytes()
        assert server.post(path, content=b" " * 100_000_000).status_code == 413
        assert server.peak_megabytes() < before + 10
        assert server.post(path, content=(b" " * 1_000_000 for _ in range(300))).status_code == 413
        assert server.peak_megabytes() < before + 50
        # This client asks for the connection to be closed, and reads nothing until it has sent everything.
        with pytest.raises(urllib.error.HTTPError, match="413"):
            urllib.request.urlopen(server.url + path, b" " * 40_000_000)
        bomb = gzip.compress(b" " * 100_000_000, 1)
        assert server.post(path, content=bomb, headers={"Content-Encoding": "gzip"}).status_code == 413


SHOP_ROW = st.fixed_dictionaries(
    {
        "面积": st.floats(0, 350) | st.integers(0, 350),
        "Plan": st.sampled_from(["None", "NA", "gold ", SCRIPT]),
        "Code": st.sampled_from(["00501", "501", 501]),
        "가입일": st.dates().map(str),
        "Member": st.sampled_from([True, False, 0, 1, "1", 1.0]),
        "Age": st.none() | st.integers(0, 100),
        "City": st.sampled_from(["city 1", "CITY 2", "nowhere"]),
        SCRIPT: st.floats(-5, 5),
    }
)


@pytest.mark.parametrize("name", ["shop", "tier"])
@settings(max_examples=4)
@given(rows=st.lists(SHOP_ROW, min_size=10, max_size=30))
def test_json_csv_the_command_and_python_agree(server, models, name, rows):
    answers = server.predict(name, rows)
    assert tabserve.load(name, models=models).predict(rows) == answers
    assert server.predict(name, rows[0]) == {"model": name, "version": 1} | answers["predictions"][0]
    over_http = server.post(f"/predict/{name}/batch", content=to_csv(rows)).text
    assert run("predict", name, "/dev/stdin", "--models", models, input=to_csv(rows)).stdout == over_http
    for scored, answer in zip(from_csv(over_http), answers["predictions"], strict=True):
        assert scored["warnings"] == " ".join(warning["message"] for warning in answer["warnings"])
        if name == "shop":
            assert (float(scored["prediction"]), float(scored["upper"])) == (
                answer["prediction"],
                answer["interval"]["upper"],
            )
        else:
            assert scored["prediction"] == answer["prediction"].replace("=", "'=")
            assert {label: float(scored[f"probability_{label}"]) for label in ("=low", "Mid", "high")} == answer[
                "probabilities"
            ]
