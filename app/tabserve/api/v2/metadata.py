"""What the protocol's metadata routes answer."""

from __future__ import annotations

from collections.abc import Sequence
from importlib.metadata import version as package_version
from typing import Any

from tabserve.api.v2.tensors import Datatype
from tabserve.model.predictor import Predictor
from tabserve.store.stored import StoredPredictor

DATATYPES: dict[str, Datatype] = {
    "number": "FP64",
    "integer": "INT64",
    "flag": "BOOL",
    "category": "BYTES",
    "text": "BYTES",
    "date": "BYTES",
}


def server_metadata() -> dict[str, Any]:
    return {"name": "tabserve", "version": package_version("tabserve"), "extensions": ["binary_tensor_data"]}


def model_metadata(model: StoredPredictor, versions: Sequence[int]) -> dict[str, Any]:
    return {
        "name": model.name,
        "versions": [str(number) for number in versions],
        "platform": "tabserve",
        "inputs": _tensors(input_datatypes(model)),
        "outputs": _tensors(output_datatypes(model)),
    }


def input_datatypes(model: Predictor) -> dict[str, Datatype]:
    """The inputs, and then the exposure if there is one."""
    exposures = [field for field in model.fields if field.role == "exposure"]
    return {field.name: DATATYPES[field.type] for field in (*model.inputs, *exposures)}


def output_datatypes(model: Predictor) -> dict[str, Datatype]:
    datatypes: dict[str, Datatype] = {slot.column: "BYTES" if slot.labels else "FP64" for slot in model.slots}
    return datatypes | dict.fromkeys(model.lists, "BYTES")


def _tensors(datatypes: dict[str, Datatype]) -> list[dict[str, Any]]:
    return [{"name": name, "datatype": datatype, "shape": [-1]} for name, datatype in datatypes.items()]
