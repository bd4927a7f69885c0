import subprocess

from tests.helpers import EXAMPLES, program


def test_each_model_has_its_own_path_with_a_working_example(server):
    paths = server.get("/openapi.json").json()["paths"]
    for name in [*EXAMPLES, "shop", "tier"]:
        for path in (f"/predict/{name}", f"/predict/{name}/batch"):
            content = paths[path]["post"]["requestBody"]["content"]
            assert server.post(path, json=content["application/json"]["example"]).status_code == 200
        assert server.post(path, content=content["text/csv"]["example"]).headers["X-Rows-Failed"] == "0"
    fields = paths["/predict/auto-mpg"]["post"]["requestBody"]["content"]["application/json"]["schema"]["properties"]
    assert (fields["weight"]["minimum"], fields["weight"]["maximum"], fields["weight"]["x-unit"]) == (0, 8667, "pounds")
    assert {"Japan", 3} <= set(fields["origin"]["enum"])


def test_schemathesis_finds_no_server_error_and_nothing_outside_the_schema(server, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    options = f"--checks {checks},response_headers_conformance --max-examples 10 --seed 1 --phases examples,fuzzing"
    command = [program("schemathesis"), "run", f"{server.url}/openapi.json", *options.split()]
    result = subprocess.run([*command, "--suppress-health-check", "all"], capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 0, result.stdout[-4000:]
