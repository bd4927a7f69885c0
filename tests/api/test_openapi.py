import asyncio
import json
import mimetypes
import os
import re
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from fastapi import FastAPI
from jsonschema import Draft202012Validator

from tabserve.api.openapi.meanings import WARNINGS
from tabserve.api.openapi.rows import field_schema
from tabserve.api.pages import add_pages
from tabserve.fields.field import Field, Level
from tests.helpers import APPLICANT, EXAMPLES, ROOT, from_csv, program, serving, to_csv

NAMES = [*EXAMPLES, "shop", "tier"]
JSON = "application/json"


@pytest.fixture(scope="module")
def server(models):
    """Its own, so that no other test's traffic changes what the examples should say."""
    with serving("--models", models) as server:
        yield server


@pytest.fixture(scope="module")
def document(server):
    return server.get("/openapi.json").json()


def operations(document):
    return [(method, path, operation) for path, item in document["paths"].items() for method, operation in item.items()]


def walk(node):
    """Every object within a JSON value."""
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from walk(child)


def example_path(path, operation):
    parameters = operation.get("parameters", [])
    return path.format(**{each["name"]: each["example"] for each in parameters if each["in"] == "path"})


def test_every_example_response_is_what_the_server_answers_to_the_example_request(server, document):
    compared = set()
    for method, path, operation in sorted(operations(document), key=lambda entry: entry[0]):  # GET first, for drift
        ((media_type, media),) = operation["responses"]["200"]["content"].items()
        request = operation.get("requestBody", {}).get("content", {}).get(media_type, {})
        compared.add(path)
        if "examples" in media:
            for name, answer in media["examples"].items():
                query = {"explain": "explain=true" in answer["summary"]}
                assert (
                    server.post(path, json=request["examples"][name]["value"], params=query).json() == answer["value"]
                )
            continue

        body = request.get("example")
        sent = {"json": body} if media_type == JSON else {"content": body}
        response = server.request(method, example_path(path, operation), **sent)
        assert response.status_code == 200, (path, response.text)
        assert response.headers["Content-Type"].startswith(media_type)

        if media_type == JSON:
            assert response.json() == media["example"], path
        elif media_type == "text/csv":
            assert response.text.splitlines() == media["example"].splitlines()
    per_model = ["/predict/{}", "/predict/{}/batch", "/predict/{}/file", "/v2/models/{}/infer"]
    per_model.append("/v2/models/{}/versions/{{version}}/infer")
    assert {path.format(name) for path in per_model for name in NAMES} <= compared
    assert {"/v2", "/v2/health/ready", "/v2/models/{model}", "/models/{model}/drift"} <= compared


def test_every_example_fits_its_schema(document):
    checked = 0
    for node in walk(document["paths"]):
        if "schema" in node:
            validator = Draft202012Validator(node["schema"] | {"components": document["components"]})
            examples = [each["value"] for each in node.get("examples", {}).values()]
            if "example" in node:
                examples.append(node["example"])
            for example in examples:
                validator.validate(example)
                checked += 1
    assert checked > 100


@pytest.mark.parametrize("name", NAMES)
def test_the_schemas_name_every_key_of_a_models_description_and_answer(server, document, name):
    schemas = document["components"]["schemas"]
    details = server.get(f"/models/{name}").json()
    assert set(schemas["ModelDetails"]["required"]) <= set(details) <= set(schemas["ModelDetails"]["properties"])
    assert set(details["target"]) == set(schemas["Target"]["properties"])
    assert {key for field in details["fields"] for key in field} == set(schemas["Field"]["properties"])
    assert set(server.get(f"/models/{name}/drift").json()) == set(schemas["Drift"]["required"])

    answer = document["paths"][f"/predict/{name}"]["post"]["responses"]["200"]["content"][JSON]
    assert set(answer["examples"]["explained"]["value"]) <= set(answer["schema"]["properties"])


def test_every_key_of_an_answer_is_described_with_examples_of_a_decline_and_a_warning(document):
    answers = {
        name: document["paths"][f"/predict/{name}"]["post"]["responses"]["200"]["content"][JSON] for name in NAMES
    }
    for answer in answers.values():
        for node in walk(answer["schema"]):
            assert [key for key, part in node.get("properties", {}).items() if not part.get("description")] == []
        assert answer["examples"]["warned"]["value"]["warnings"]
    declined = answers["loan-approval"]["examples"]["declined"]["value"]
    assert (declined["prediction"], declined["warnings"]) == ("denied", [])
    assert declined["adverse_reasons"]


def test_the_warning_codes_are_those_of_the_manual():
    manual = (ROOT / "docs" / "serving" / "api.md").read_text("utf-8")
    table = manual[manual.index("| Code | Meaning |") :].split("\n\n")[0]
    assert set(re.findall(r"^\| `(\w+)`", table, re.MULTILINE)) == set(WARNINGS)


def test_the_introduction_gives_the_limits_in_force_and_a_command_that_runs():
    with serving("--examples", "--max-rows", 1234, env={"TABSERVE_API_KEYS": "secret"}) as server:
        document = server.get("/openapi.json", headers={"Authorization": "Bearer secret"}).json()
        introduction = document["info"]["description"]
        command = introduction.split("```")[1].removeprefix("sh").strip() + " -s --noproxy '*'"
        answer = subprocess.check_output(command, shell=True, env=os.environ | {"SERVER": server.url, "KEY": "secret"})
    assert json.loads(answer)["prediction"] > 0
    assert "| Rows in a batch or a file | 1,234 | 413 |" in introduction
    assert "secret" not in json.dumps(document)


def test_the_file_route_names_the_columns_that_it_needs_and_adds(server, document):
    rules = document["paths"]["/predict/loan-approval/file"]["post"]["description"].replace("\\_", "_")
    scored = server.post("/predict/loan-approval/file?explain=true&monitor=false", content=to_csv([APPLICANT]))
    assert [column for column in from_csv(scored.text)[0] if column not in rules] == []
    assert "|  |" not in rules


def test_a_category_lists_its_labels_and_tells_of_its_codes(document):
    fields = document["paths"]["/predict/auto-mpg"]["post"]["requestBody"]["content"][JSON]["schema"]["properties"]
    assert fields["origin"]["enum"] == ["USA", "Europe", "Japan"]
    assert "3 for Japan" in fields["origin"]["description"]
    assert (fields["weight"]["minimum"], fields["weight"]["x-unit"]) == (0, "pounds")
    enumerations = [node["enum"] for node in walk(document["paths"]) if "enum" in node]
    assert {type(member) for members in enumerations for member in members} == {str}


def test_scripts_keep_their_media_type_whatever_the_machine_says(monkeypatch):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")
    assert mimetypes.guess_type("main.js")[0] == "text/plain"
    app = FastAPI()
    add_pages(app)
    for path in ("console/main.js", "swagger/swagger-ui-bundle.js"):
        client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://127.0.0.1")
        response = asyncio.run(client.get(f"/assets/{path}"))
        assert response.headers["Content-Type"] == "text/javascript; charset=utf-8"


@pytest.mark.slow
def test_schemathesis_finds_no_server_error_and_nothing_outside_the_schema(server, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    options = f"--checks {checks},response_headers_conformance --max-examples 5 --seed 1 --phases examples,fuzzing"
    command = [program("schemathesis"), "run", f"{server.url}/openapi.json", *options.split()]
    result = subprocess.run([*command, "--suppress-health-check", "all"], capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 0, result.stdout[-4000:]


@pytest.mark.slow
def test_a_generated_client_calls_every_example(server, document, tmp_path):
    # The generator's pins clash with ours, so it gets an environment of its own.
    uv, programs = program("uv"), tmp_path / "env" / "bin"
    subprocess.run([uv, "venv", "-q", "--python", sys.executable, tmp_path / "env"], check=True)
    subprocess.run([uv, "pip", "install", "-q", "-p", programs / "python", "openapi-python-client==0.29.1"], check=True)

    grades = tuple(Level(code=grade, label=grade) for grade in ("A+", "A", "A-", "<1", ">1"))
    grade = field_schema(Field(name="grade", column="Grade", type="category", categories=grades))
    components = {"schemas": document["components"]["schemas"] | {"Grade": grade}}
    (tmp_path / "openapi.json").write_text(json.dumps(document | {"components": components}))
    (tmp_path / "config.yml").write_text("post_hooks: []")
    options = "generate --path openapi.json --meta none --output-path generated --config config.yml"
    generation = subprocess.run(
        [programs / "openapi-python-client", *options.split()], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert "Unable to" not in generation.stderr and "will not be generated" not in generation.stderr, generation.stderr

    script = Path(__file__).with_name("generated_client.py")
    calls = subprocess.run([programs / "python", script, server.url], cwd=tmp_path, capture_output=True, text=True)
    assert calls.returncode == 0, calls.stderr
    assert json.loads(calls.stdout) == dict.fromkeys(document["paths"], 200)
