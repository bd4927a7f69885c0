"""The protocol's metadata routes. Its health probes are the server's own, under a second path."""

from __future__ import annotations

from importlib.metadata import version as package_version

from fastapi import APIRouter
from starlette.responses import Response

from tabserve.api.catalog import Catalog
from tabserve.api.errors import json_response
from tabserve.api.v2.infer import output_names

_DATATYPES = {"number": "FP64", "integer": "INT64", "flag": "BOOL", "category": "BYTES", "date": "BYTES"}


def v2_routes(catalog: Catalog) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/v2")
    @router.get("/v2/")
    async def server_metadata() -> Response:
        about = {"name": "tabserve", "version": package_version("tabserve"), "extensions": ["binary_tensor_data"]}
        return json_response(about)

    @router.get("/v2/models/{name}/ready")
    @router.get("/v2/models/{name}/versions/{version}/ready")
    async def model_ready(name: str, version: str | None = None) -> Response:
        await catalog.get(name, version)
        return json_response({"name": name, "ready": True})

    @router.get("/v2/models/{name}")
    @router.get("/v2/models/{name}/versions/{version}")
    async def model_metadata(name: str, version: str | None = None) -> Response:
        model = (await catalog.get(name, version)).model
        texts = {"warnings", *(slot.column for slot in model.slots if slot.labels)}
        return json_response(
            {
                "name": name,
                "versions": [str(number) for number in catalog.store.versions(name)],
                "platform": "tabserve",
                "inputs": [{"name": f.name, "datatype": _DATATYPES[f.type], "shape": [-1]} for f in model.inputs],
                "outputs": [
                    {"name": output, "datatype": "BYTES" if output in texts else "FP64", "shape": [-1]}
                    for output in output_names(model)
                ],
            }
        )

    return router
