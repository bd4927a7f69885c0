"""The OpenAPI document: the fixed routes, and two paths for each live model."""

from __future__ import annotations

import csv
import io
from copy import deepcopy

from tabserve.api.query import FileQuery, Query
from tabserve.api.routes.predict import FAILED_HEADER, ROWS_HEADER
from tabserve.api.schemas import (
    ERROR_RESPONSES,
    Schema,
    answer_schema,
    array,
    identity_properties,
    json_content,
    markdown_text,
    record,
    request_schema,
)
from tabserve.api.service import Service
from tabserve.common.frozen import Frozen
from tabserve.store.stored import StoredModel


def document(fixed: Schema, service: Service) -> Schema:
    models, settings = service.catalog.models(), service.settings
    spec = deepcopy(fixed)
    for path, operations in spec["paths"].items():
        if "{model}" in path and models:
            parameter = next(p for p in operations["get"]["parameters"] if p["name"] == "model")
            parameter["schema"]["enum"] = [model.name for model in models]
    paths = {}
    for model in models:
        paths[f"/predict/{model.name}"] = {"post": _row_operation(model)}
        paths[f"/predict/{model.name}/batch"] = {"post": _batch_operation(model)}
    spec["paths"] = paths | spec["paths"]
    spec["tags"] = [{"name": model.name, "description": markdown_text(model.manifest.title)} for model in models]
    if settings.root_path:
        spec["servers"] = [{"url": settings.root_path}]
    if settings.api_keys:
        schemes = {scheme: {"type": "http", "scheme": scheme} for scheme in ("bearer", "basic")}
        spec.setdefault("components", {})["securitySchemes"] = schemes
        for path, operations in spec["paths"].items():
            for operation in operations.values() if not path.startswith("/health/") else ():
                operation["security"] = [{scheme: []} for scheme in schemes]
                operation["responses"]["401"] = {"description": "The API key is missing or wrong."}
    return spec


def _row_operation(model: StoredModel) -> Schema:
    content = {"application/json": {"schema": request_schema(model), "example": model.example}}
    return {
        "tags": [model.name],
        "operationId": f"predict_{model.name}",
        "summary": "Predict one row",
        "description": markdown_text(model.manifest.description),
        "parameters": _parameters(Query),
        "requestBody": {"required": True, "content": content},
        "responses": {"200": json_content("The answer.", answer_schema(model, with_identity=True))} | ERROR_RESPONSES,
    }


def _batch_operation(model: StoredModel) -> Schema:
    table = io.StringIO()
    csv.writer(table, lineterminator="\n").writerows([model.example.keys(), model.example.values()])
    content = {
        "application/json": {"schema": array(request_schema(model)), "example": [model.example]},
        "text/csv": {"schema": {"type": "string"}, "example": table.getvalue()},
        "multipart/form-data": {"schema": record({"file": {"type": "string", "format": "binary"}})},
    }
    predictions = {"predictions": array(answer_schema(model, with_identity=False))}
    answer = json_content("One answer a row, in order.", record(identity_properties(model) | predictions))
    answer["content"]["text/csv"] = {"schema": {"type": "string"}}
    answer["headers"] = {
        name: {"description": about, "schema": {"type": "integer"}}
        for name, about in ((ROWS_HEADER, "Rows of a file."), (FAILED_HEADER, "Rows of a file with an `error`."))
    }
    return {
        "tags": [model.name],
        "operationId": f"predict_batch_{model.name}",
        "summary": "Predict many rows",
        "description": "A JSON array gives JSON. A table, raw or uploaded, comes back as CSV with the answers added.",
        "parameters": _parameters(Query) + _parameters(FileQuery),
        "requestBody": {"required": True, "content": content},
        "responses": {"200": answer} | ERROR_RESPONSES,
    }


def _parameters(kind: type[Frozen]) -> list[Schema]:
    return [
        {
            "name": name,
            "in": "query",
            "description": schema.pop("description"),
            "schema": schema.get("anyOf", [schema])[0],
        }
        for name, schema in kind.model_json_schema()["properties"].items()
    ]
