"""From the body of an inference request to a column for each field."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import ValidationError

from tabserve.api.errors import malformed
from tabserve.api.prediction.call import Call
from tabserve.api.scopes import header
from tabserve.api.v2.metadata import input_datatypes, output_datatypes
from tabserve.api.v2.tensors import InferenceRequest, Input, Output, element_type, read_cells
from tabserve.common.errors import InvalidInput, Problem, listing, shorten
from tabserve.fields.validation import Cells
from tabserve.model.predictor import Predictor

HEADER_LENGTH = "Inference-Header-Content-Length"
LENGTH_KEY = HEADER_LENGTH.lower().encode()
_LONGEST_LENGTH = 12
_MOST_CAUSES = 20


@dataclass(slots=True)
class Inference:
    id: str | None
    columns: dict[str, Cells]
    rows: int
    outputs: dict[str, bool]
    """Each output to send, and whether as binary."""


def decode(call: Call) -> Inference:
    model, body = call.addressed.model, call.body()
    stated = header(call.scope, LENGTH_KEY)
    length = len(body) if stated is None else _json_length(stated, len(body))
    if stated is not None and not length:
        return _raw(call, body)

    request = _request(call.parse(body[:length]))
    rest = memoryview(body)[length:]
    binary_bytes = sum(tensor.binary_size or 0 for tensor in request.inputs)
    if binary_bytes != len(rest):
        message = f"The inputs state {binary_bytes} binary bytes, but {len(rest)} follow the JSON."
        raise malformed("tensor_invalid", message)
    names, rows = _field_names(model, request.inputs)
    call.check_size(rows)

    columns: dict[str, Cells] = {}
    for tensor, held in zip(request.inputs, names, strict=True):
        size = tensor.binary_size
        cells = read_cells(tensor, None if size is None else rest[:size])
        rest = rest[size or 0 :]
        for position, name in enumerate(held):
            columns[name] = cells[position :: len(held)]
    return Inference(request.id, columns, rows, _wanted_outputs(model, request))


def _json_length(stated: bytes, body_bytes: int) -> int:
    if not stated.isdigit() or len(stated) > _LONGEST_LENGTH or int(stated) > body_bytes:
        raise malformed("header_invalid", f"{HEADER_LENGTH} must be a number of bytes within the body.")
    return int(stated)


def _raw(call: Call, body: bytes) -> Inference:
    """A raw binary request has no JSON: it is the model's only input, and asks for every output as binary."""
    model = call.addressed.model
    datatypes = input_datatypes(model)
    if len(datatypes) != 1:
        raise malformed(
            "raw_unsupported",
            f"A raw binary request ({HEADER_LENGTH}: 0) needs a model with one input, and this one has "
            f"{len(datatypes)}. Describe the tensors in JSON before their bytes.",
        )
    [(name, datatype)] = datatypes.items()
    cells: Cells
    if datatype == "BYTES":
        try:
            cells = [body.decode()]
        except UnicodeDecodeError:
            raise malformed("tensor_invalid", f"The input '{name}' must be one text in UTF-8.") from None
    else:
        rows = math.ceil(len(body) / element_type(datatype).itemsize)
        call.check_size(rows)
        cells = read_cells(Input(name=name, shape=[rows], datatype=datatype), memoryview(body))
    return Inference(None, {name: cells}, len(cells), dict.fromkeys(output_datatypes(model), True))


def _request(parsed: object) -> InferenceRequest:
    try:
        return InferenceRequest.model_validate(parsed)
    except ValidationError as error:
        problems = []
        for cause in error.errors()[:_MOST_CAUSES]:
            place = ".".join(map(str, cause["loc"])) or "The request"
            problems.append(Problem("request_invalid", (), f"{place}: {cause['msg']}."))
        raise InvalidInput(problems) from None


def _field_names(model: Predictor, tensors: Sequence[Input]) -> tuple[list[list[str]], int]:
    """The fields that each tensor holds, and the number of rows."""
    first = tensors[0]
    is_matrix = len(tensors) == 1 and len(first.shape) == 2
    if is_matrix and not model.check.knows(first.name):
        return [_matrix_columns(model, first)], first.shape[0]
    keys, problems = model.check.resolve(tensor.name for tensor in tensors)
    for field in model.inputs:
        if field.required and field.name not in keys:
            message = f"'{field.name}' is required: give {field.accepts}."
            problems.append(Problem("missing", (field.name,), message))
    if problems:
        raise InvalidInput(problems)
    rows = math.prod(first.shape[:1])
    for tensor in tensors:
        if math.prod(tensor.shape[:1]) != rows or math.prod(tensor.shape) != rows:
            raise tensor.refusal(f"must have the shape [{rows}] or [{rows}, 1], not {tensor.shape}")
    return [[name] for name in keys], rows


def _matrix_columns(model: Predictor, matrix: Input) -> list[str]:
    """Every input of the metadata: were the exposure optional here, a column left out would shift the others."""
    names = list(input_datatypes(model))
    if matrix.shape[1] != len(names):
        raise matrix.refusal(f"must have the shape [rows, {len(names)}], in the order {listing(names, 100)}")
    return names


def _wanted_outputs(model: Predictor, request: InferenceRequest) -> dict[str, bool]:
    names = list(output_datatypes(model))
    all_binary = bool(request.parameters and request.parameters.binary_data_output)
    wanted = {}
    for output in request.outputs or ():
        if output.name not in names:
            message = f"There is no output '{shorten(output.name)}'. Choose from {listing(names)}."
            raise malformed("unknown_output", message)
        wanted[output.name] = _is_binary(output, all_binary)
    return wanted or dict.fromkeys(names, all_binary)


def _is_binary(output: Output, all_binary: bool) -> bool:
    """Other parameters, such as `classification`, ask for something else than what would be sent."""
    if output.parameters is None:
        return all_binary
    if unsupported := list(output.parameters.model_extra or ()):
        raise malformed(
            "unsupported",
            f"The output '{output.name}' has parameters that this server does not support: {listing(unsupported)}. "
            "It takes only binary_data.",
        )
    own = output.parameters.binary_data
    return all_binary if own is None else own
