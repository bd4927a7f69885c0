"""Putting the document together."""

from __future__ import annotations

from copy import deepcopy

from tabserve.api.openapi import catalog, guides, predict, v2
from tabserve.api.openapi.examples import example_of
from tabserve.api.schemas import ERROR_RESPONSES, Schema, markdown_text
from tabserve.api.service import Service

_SCHEMES = {scheme: {"type": "http", "scheme": scheme} for scheme in ("bearer", "basic")}


def document(fixed: Schema, service: Service, root_path: str) -> Schema:
    """`fixed` is what FastAPI knows of its own routes."""
    models = service.catalog.models()
    examples = [example_of(model) for model in models]
    spec = deepcopy(fixed)
    catalog.describe_responses(spec["paths"], service)

    paths: Schema = {}
    for example in examples:
        paths |= predict.paths(example)
        paths |= v2.model_paths(example)
    spec["paths"] = paths | spec["paths"] | v2.shared_paths(examples[0] if examples else None)
    _offer_names(spec["paths"], [model.name for model in models])
    spec["components"] = {"schemas": catalog.COMPONENTS | v2.COMPONENTS}
    spec["tags"] = [{"name": model.name, "description": markdown_text(model.title)} for model in models]
    spec["tags"].append({"name": v2.TAG, "description": guides.tensor_rules()})
    spec["info"]["description"] = guides.introduction(service.settings, examples)

    if root_path:
        spec["servers"] = [{"url": root_path}]
    if service.settings.api_keys:
        spec["components"]["securitySchemes"] = _SCHEMES
        _require_keys(spec["paths"])
    return spec


def _operations(paths: Schema) -> list[tuple[str, Schema]]:
    operations: list[tuple[str, Schema]] = []
    for path, by_method in paths.items():
        operations += [(path, operation) for operation in by_method.values()]
    return operations


def _offer_names(paths: Schema, names: list[str]) -> None:
    if not names:
        return
    for _, operation in _operations(paths):
        for parameter in operation.get("parameters", ()):
            if parameter["name"] == "model":
                parameter["schema"] = {"type": "string", "enum": names}
                parameter["example"] = names[0]


def _require_keys(paths: Schema) -> None:
    for path, operation in _operations(paths):
        if path.startswith(("/health/", "/v2/health/")):
            continue
        refusals = v2.REFUSALS if path.startswith("/v2") else ERROR_RESPONSES
        operation["security"] = [{scheme: []} for scheme in _SCHEMES]
        operation["responses"]["401"] = refusals["401"]
