"""Tensors on the wire, as JSON or as little-endian bytes after the JSON."""

from __future__ import annotations

import math
import struct
from itertools import chain
from typing import Annotated, Any, Literal

import numpy as np
import orjson
from pydantic import BaseModel, Field, SkipValidation

from tabserve.api.errors import malformed
from tabserve.common.arrays import Floats
from tabserve.common.errors import InvalidInput, shorten
from tabserve.fields.validation import Cells

Datatype = Literal[
    "BOOL", "UINT8", "UINT16", "UINT32", "UINT64", "INT8", "INT16", "INT32", "INT64", "FP16", "FP32", "FP64", "BYTES"
]
Elements = Floats | list[str]
_NARROW = ("FP16", "FP32")
_SURE_DIGITS = 6
_WHOLE_NUMBERS_END = 2**24  # from here, single precision skips some
_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])  # those that double precision holds exactly
_LENGTH = struct.Struct("<I")


class Parameters(BaseModel):
    binary_data_size: int | None = Field(None, ge=0, lt=2**63)
    binary_data_output: bool = False


class Input(BaseModel):
    name: str
    shape: list[Annotated[int, Field(ge=0, lt=2**63, strict=True)]] = Field(max_length=2)
    datatype: Datatype
    parameters: Parameters | None = None
    data: SkipValidation[list[Any] | None] = None

    @property
    def binary_size(self) -> int | None:
        return self.parameters.binary_data_size if self.parameters else None

    def refusal(self, cause: str) -> InvalidInput:
        return malformed("tensor_invalid", f"The input '{shorten(self.name)}' {cause}.")


class OutputParameters(BaseModel, extra="allow"):
    binary_data: bool | None = None
    content_type: str | None = None
    """MLServer's clients note here how they will decode the tensor themselves."""


class Output(BaseModel):
    name: str
    parameters: OutputParameters | None = None


class InferenceRequest(BaseModel):
    id: str | None = None
    parameters: Parameters | None = None
    inputs: list[Input] = Field(min_length=1, max_length=2000, fail_fast=True)
    outputs: list[Output] | None = Field(None, max_length=2000)


def read_cells(tensor: Input, raw: memoryview | None) -> Cells:
    """The tensor's elements in row-major order."""
    count = math.prod(tensor.shape)
    cells = _json_cells(tensor) if raw is None else _binary_cells(tensor, raw, count)
    if len(cells) != count:
        raise tensor.refusal(f"has {len(cells)} elements, but its shape {tensor.shape} needs {count}")
    if tensor.datatype not in _NARROW:
        return cells
    return _as_decimals(cells) if isinstance(cells, np.ndarray) else _json_decimals(cells, tensor.datatype)


def _as_decimals(narrow: np.ndarray[Any, Any]) -> Floats:
    """The decimal that each stands for: 0.7 in single precision is 0.7, which matters at an edge or a limit."""
    if narrow.dtype == np.float16:
        distinct, places = np.unique(narrow, return_inverse=True)
        return distinct.astype(str).astype(np.float64)[places]
    decimals = _rounded(narrow.astype(np.float64))
    is_short = (decimals.astype(np.float32) == narrow) & (np.abs(narrow) < _WHOLE_NUMBERS_END)
    longer = np.flatnonzero(~is_short)
    decimals[longer] = _shortest_decimals(narrow[longer])
    return decimals


def _rounded(numbers: Floats) -> Floats:
    """To the digits that single precision always keeps. Most figures have no more, and need not be spelled out."""
    with np.errstate(divide="ignore", invalid="ignore"):
        places = _SURE_DIGITS - 1 - np.floor(np.log10(np.abs(numbers)))
        scales = _POWERS_OF_TEN.take(places.astype(np.intp), mode="clip")
    rounded: Floats = np.rint(numbers * scales) / scales
    return rounded


def _shortest_decimals(narrow: np.ndarray[Any, Any]) -> Floats:
    """orjson finds the shortest spelling ten times as fast as NumPy does."""
    spelled = orjson.dumps(narrow.astype(np.float32), option=orjson.OPT_SERIALIZE_NUMPY)
    return np.where(np.isfinite(narrow), np.array(orjson.loads(spelled), dtype=np.float64), narrow)


def _json_decimals(cells: Cells, datatype: Datatype) -> Cells:
    """Clients write 0.7 as 0.699999988079071. A number that the type cannot hold is kept as it was written."""
    written = np.array([cell if type(cell) is float else np.nan for cell in cells])
    with np.errstate(over="ignore"):
        narrow = written.astype(element_type(datatype))
    places = np.flatnonzero(narrow == written)
    decimals = list(cells)
    for place, decimal in zip(places.tolist(), _as_decimals(narrow[places]).tolist(), strict=True):
        decimals[place] = decimal
    return decimals


def _json_cells(tensor: Input) -> Cells:
    data = tensor.data
    if not isinstance(data, list):
        raise tensor.refusal("needs 'data', a list, or the parameter 'binary_data_size'")
    if not data or not isinstance(data[0], list):
        return data
    width = math.prod(tensor.shape[1:])
    if not all(isinstance(row, list) and len(row) == width for row in data):
        raise tensor.refusal(f"has rows that are not all lists of {width}, as its shape {tensor.shape} needs")
    return list(chain.from_iterable(data))


def element_type(datatype: Datatype) -> np.dtype[Any]:
    return np.dtype(datatype.lower().replace("fp", "float")).newbyteorder("<")


def _binary_cells(tensor: Input, raw: memoryview, count: int) -> Cells:
    if tensor.datatype == "BYTES":
        return _binary_strings(tensor, raw, count)
    dtype = element_type(tensor.datatype)
    needed = count * dtype.itemsize
    if len(raw) != needed:
        raise tensor.refusal(f"has {len(raw)} bytes, but {count} of {tensor.datatype} need {needed}")
    return np.frombuffer(raw, dtype)


def _binary_strings(tensor: Input, raw: memoryview, count: int) -> list[str]:
    strings: list[str] = []
    offset = 0
    try:
        while offset < len(raw) and len(strings) < count:
            start = offset + _LENGTH.size
            offset = start + _LENGTH.unpack_from(raw, offset)[0]
            strings.append(str(raw[start:offset], "utf-8"))
    except (struct.error, UnicodeDecodeError):
        offset = -1
    if offset != len(raw):
        raise tensor.refusal(f"must hold {count} UTF-8 strings, each after its length in four bytes")
    return strings


def describe(name: str, elements: Elements) -> dict[str, Any]:
    datatype = "BYTES" if isinstance(elements, list) else "FP64"
    return {"name": name, "datatype": datatype, "shape": [len(elements)]}


def as_binary(elements: Elements) -> bytes:
    if not isinstance(elements, list):
        return elements.astype("<f8", copy=False).tobytes()
    packed = {text: _packed(text) for text in set(elements)}
    if len(packed) == 1:
        return packed[elements[0]] * len(elements)
    return b"".join(map(packed.__getitem__, elements))


def _packed(text: str) -> bytes:
    encoded = text.encode()
    return _LENGTH.pack(len(encoded)) + encoded
