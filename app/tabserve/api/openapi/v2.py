"""The operations of the Open Inference Protocol."""

from __future__ import annotations

import re
from typing import get_args

import numpy as np

from tabserve.api.openapi.examples import Example
from tabserve.api.schemas import FLAG, INTEGER, TEXT, Schema, array, component, json_content, record, refusals
from tabserve.api.v2.infer import output_elements
from tabserve.api.v2.metadata import DATATYPES, model_metadata, output_datatypes, server_metadata
from tabserve.api.v2.tensors import Datatype

REFUSALS = refusals("error")
TAG = "Open Inference Protocol"
_INVALID = "The request or one of its values is invalid."
_LOOKUP_ERRORS = {status: REFUSALS[status] for status in ("404", "503")}
_INFERENCE_ERRORS = {
    "400": json_content(_INVALID, record({"error": TEXT}), {"error": _INVALID}),
    **{status: response for status, response in REFUSALS.items() if status != "401"},
}

_PARAMETERS = {"type": "object", "description": "Those of the binary tensor extension."}
_DESCRIBED_TENSOR = {
    "name": TEXT | {"description": "That of a field, or of an output."},
    "datatype": TEXT | {"description": f"One of {', '.join(get_args(Datatype))}."},
    "shape": array(INTEGER) | {"description": "Its first number is the rows; in metadata, -1 for any number of them."},
}
_DATA = array({}) | {"description": "The elements, row by row. It is left out where they follow as bytes."}
_TENSOR = _DESCRIBED_TENSOR | {"data": _DATA, "parameters": _PARAMETERS}
_WANTED_OUTPUT = record({"name": TEXT, "parameters": _PARAMETERS}, optional=["parameters"])
_REQUEST = {
    "id": TEXT,
    "inputs": array(component("Tensor")),
    "outputs": array(_WANTED_OUTPUT),
    "parameters": _PARAMETERS,
}
_RESPONSE = {"id": TEXT, "model_name": TEXT, "model_version": TEXT, "outputs": array(component("Tensor"))}
_METADATA = {
    "name": TEXT,
    "versions": array(TEXT),
    "platform": TEXT,
    "inputs": array(component("TensorMetadata")),
    "outputs": array(component("TensorMetadata")),
}
COMPONENTS = {
    "Tensor": record(_TENSOR, optional=["data", "parameters"]),
    "TensorMetadata": record(_DESCRIBED_TENSOR),
    "InferenceRequest": record(_REQUEST, optional=["id", "outputs", "parameters"]),
    "InferenceResponse": record(_RESPONSE, optional=["id"]),
    "ModelMetadata": record(_METADATA),
}


def model_paths(example: Example) -> Schema:
    name = example.model.name
    live = {"operationId": f"infer_{name}", "summary": "Predict from tensors"}
    pinned = {
        "operationId": f"infer_version_{name}",
        "summary": "Predict from tensors, with one version",
        "parameters": _path_parameters("{version}", example),
    }
    return {
        f"/v2/models/{name}/infer": {"post": live | _inference(example)},
        f"/v2/models/{name}/versions/{{version}}/infer": {"post": pinned | _inference(example)},
    }


def shared_paths(example: Example | None) -> Schema:
    """Their examples are those of one model."""
    server = record({"name": TEXT, "version": TEXT, "extensions": array(TEXT)})
    metadata = example and model_metadata(example.model, [example.model.version])
    readiness = example and {"name": example.model.name, "ready": True}
    describing = _lookup(component("ModelMetadata"), metadata, _LOOKUP_ERRORS)
    probing = _lookup(record({"name": TEXT, "ready": FLAG}), readiness, _LOOKUP_ERRORS)
    unready = {"503": json_content("A model cannot be loaded.", record({"ready": FLAG}), {"ready": False})}
    model = "/v2/models/{model}"
    version = model + "/versions/{version}"
    operations = [
        ("/v2", "Server metadata", _lookup(server, server_metadata(), {})),
        ("/v2/health/live", "Server live", _lookup(record({"live": FLAG}), {"live": True}, {})),
        ("/v2/health/ready", "Server ready", _lookup(record({"ready": FLAG}), {"ready": True}, unready)),
        (model, "Model metadata", describing),
        (f"{model}/ready", "Model ready", probing),
        (version, "Version metadata", describing),
        (f"{version}/ready", "Version ready", probing),
    ]
    paths = {}
    for path, summary, operation in operations:
        naming = {"tags": [TAG], "summary": summary, "operationId": "v2_" + summary.lower().replace(" ", "_")}
        paths[path] = {"get": naming | operation | {"parameters": _path_parameters(path, example)}}
    return paths


def _path_parameters(path: str, example: Example | None) -> list[Schema]:
    parameters = []
    for name in re.findall(r"{(\w+)}", path):
        parameter = {"name": name, "in": "path", "required": True, "schema": TEXT}
        if example:
            parameter["example"] = str(example.model.identity[name])
        parameters.append(parameter)
    return parameters


def _lookup(schema: Schema, example: object, errors: Schema) -> Schema:
    return {"responses": {"200": json_content("Success.", schema, example), **errors}}


def _inference(example: Example) -> Schema:
    request = json_content("One tensor a field.", component("InferenceRequest"), _request(example))
    response = json_content("One tensor an output.", component("InferenceResponse"), _response(example))
    return {
        "tags": [example.model.name],
        "description": f"For datatypes, shapes, gaps and the binary form, see “{TAG}” below.",
        "requestBody": request | {"required": True},
        "responses": {"200": response, **_INFERENCE_ERRORS},
    }


def _request(example: Example) -> Schema:
    sent = [field for field in example.model.fields if field.role != "protected" and field.name in example.row]
    return {"inputs": [_tensor(field.name, DATATYPES[field.type], example.row[field.name]) for field in sent]}


def _response(example: Example) -> Schema:
    model = example.model
    cells = {name: np.asarray(output_elements(name, [example.plain])).item() for name in output_datatypes(model)}
    outputs = model_metadata(model, [])["outputs"]
    return {
        "model_name": model.name,
        "model_version": str(model.version),
        "outputs": [_tensor(output["name"], output["datatype"], cells[output["name"]]) for output in outputs],
    }


def _tensor(name: str, datatype: str, cell: object) -> Schema:
    return {"name": name, "datatype": datatype, "shape": [1], "data": [cell]}
