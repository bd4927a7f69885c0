"""Calls each operation's example through the client in `./generated`, and prints the statuses by path."""

import io
import json
import sys
from importlib import import_module
from pathlib import Path
from typing import get_args, get_origin, get_type_hints

sys.path.insert(0, ".")
Client = import_module("generated").Client
File = import_module("generated.types").File
models = import_module("generated.models")


def body_of(kind, content):
    if "text/csv" in content:
        table = io.BytesIO(content["text/csv"]["example"].encode())
        return kind(file=File(table, "table.csv"))
    media = content["application/json"]
    example = media["examples"]["plain"]["value"] if "examples" in media else media["example"]
    if get_origin(kind) is list:
        return [get_args(kind)[0].from_dict(row) for row in example]
    return kind.from_dict(example)


def letters(name):
    return "".join(filter(str.isalnum, name))


def call(client, operation):
    sources = {letters(path.stem): path for path in Path("generated/api").glob("*/*.py")}
    source = sources[letters(operation["operationId"])]
    function = import_module(".".join(source.with_suffix("").parts)).sync_detailed
    kinds = get_type_hints(function)
    arguments = {}
    for parameter in operation.get("parameters", []):
        if parameter["in"] == "path":
            arguments[parameter["name"]] = kinds[parameter["name"]](parameter["example"])
    if "requestBody" in operation:
        arguments["body"] = body_of(kinds["body"], operation["requestBody"]["content"])
    if "explain" in kinds:
        arguments["explain"] = True
    response = function(client=client, **arguments)
    assert response.parsed is not None, operation["operationId"]
    return response.status_code


assert len(models.Grade) == 5
client = Client(sys.argv[1], httpx_args={"trust_env": False})
paths = json.loads(Path("openapi.json").read_text())["paths"]
statuses = {path: call(client, operation) for path, item in paths.items() for operation in item.values()}
print(json.dumps(statuses))
