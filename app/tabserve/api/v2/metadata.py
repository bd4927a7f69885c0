"""What the protocol's metadata routes answer."""

from __future__ import annotations

from collections.abc import Sequence
from importlib.metadata import version as package_version
from typing import Any

from tabserve.api.v2.infer import output_names
from tabserve.store.stored import StoredModel

DATATYPES = {"number": "FP64", "integer": "INT64", "flag": "BOOL", "category": "BYTES", "date": "BYTES"}


def server_metadata() -> dict[str, Any]:
    return {"name": "tabserve", "version": package_version("tabserve"), "extensions": ["binary_tensor_data"]}


def model_metadata(model: StoredModel, versions: Sequence[int]) -> dict[str, Any]:
    texts = {"warnings", *(slot.column for slot in model.slots if slot.labels)}
    inputs = [_tensor(field.name, DATATYPES[field.type]) for field in model.inputs]
    outputs = [_tensor(name, "BYTES" if name in texts else "FP64") for name in output_names(model)]
    return {
        "name": model.name,
        "versions": [str(number) for number in versions],
        "platform": "tabserve",
        "inputs": inputs,
        "outputs": outputs,
    }


def _tensor(name: str, datatype: str) -> dict[str, Any]:
    return {"name": name, "datatype": datatype, "shape": [-1]}
