"""`POST /v2/models/{model}/infer`."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence

import orjson
from pydantic import ValidationError
from starlette.responses import Response

from tabserve.api.scoring.bodies import malformed
from tabserve.api.scoring.call import Call
from tabserve.api.v2.tensors import InferenceRequest, Input, read_cells, write_tensor
from tabserve.common.arrays import Floats
from tabserve.common.errors import MAX_PROBLEMS, InvalidInput, Problem, listing, shorten
from tabserve.fields.validation import Cells
from tabserve.store.stored import StoredModel

HEADER_LENGTH = "Inference-Header-Content-Length"
_HEADER_LENGTH = HEADER_LENGTH.lower().encode()


def output_names(model: StoredModel) -> list[str]:
    return [*(slot.column for slot in model.slots), "warnings"]


async def infer(call: Call) -> Response:
    run = call.service.workload.run
    if call.query.explain:
        raise malformed("unsupported", f"Reasons are given by /predict/{call.served.model.name}?explain=true.")
    if not call.is_small:
        return await run(call.slow_lane, lambda: _answer(call, *_decode(call)))
    request, columns, rows = _decode(call)
    return await run(call.lane(rows), lambda: _answer(call, request, columns, rows))


def _decode(call: Call) -> tuple[InferenceRequest, dict[str, Cells], int]:
    body = call.body()
    stated = call.headers.get(_HEADER_LENGTH, b"%d" % len(body))
    if not stated.isdigit() or len(stated) > 12 or int(stated) > len(body):
        raise malformed("header_invalid", f"{HEADER_LENGTH} must be a number of bytes within the body.")
    try:
        request = InferenceRequest.model_validate(call.parse(body[: int(stated)]))
    except ValidationError as error:
        causes = [f"{'.'.join(map(str, e['loc'])) or 'The request'}: {e['msg']}." for e in error.errors()[:20]]
        raise InvalidInput([Problem("request_invalid", (), cause) for cause in causes]) from None
    rest = memoryview(body)[int(stated) :]
    sizes = [tensor.binary_size for tensor in request.inputs]
    if (total := sum(filter(None, sizes))) != len(rest):
        raise malformed("tensor_invalid", f"The inputs state {total} binary bytes, but {len(rest)} follow the JSON.")
    names, rows = _field_names(call.served.model, request.inputs)
    call.check_size(rows)
    columns: dict[str, Cells] = {}
    for tensor, size, held in zip(request.inputs, sizes, names, strict=True):
        cells = read_cells(tensor, None if size is None else rest[:size])
        rest = rest[size or 0 :]
        columns |= {name: cells[position :: len(held)] for position, name in enumerate(held)}
    return request, columns, rows


def _field_names(model: StoredModel, tensors: Sequence[Input]) -> tuple[list[list[str]], int]:
    """The fields that each tensor holds, and the number of rows."""
    first, inputs = tensors[0], [field.name for field in model.inputs]
    if len(tensors) == 1 and len(first.shape) == 2 and not model.check.knows(first.name):
        if first.shape[1] != len(inputs):
            raise first.refusal(f"must have the shape [rows, {len(inputs)}], in the order {listing(inputs, 100)}")
        return [inputs], first.shape[0]
    keys, problems = model.check.resolve(tensor.name for tensor in tensors)
    for field in model.inputs:
        if field.required and field.name not in keys:
            problems.append(Problem("missing", (field.name,), f"'{field.name}' is required: give {field.accepts}."))
    if problems:
        raise InvalidInput(problems)
    rows = math.prod(first.shape[:1])
    for tensor in tensors:
        if math.prod(tensor.shape[:1]) != rows or math.prod(tensor.shape) != rows:
            raise tensor.refusal(f"must have the shape [{rows}] or [{rows}, 1], not {tensor.shape}")
    return [[name] for name in keys], rows


def _answer(call: Call, request: InferenceRequest, columns: dict[str, Cells], rows: int) -> Response:
    model = call.served.model
    wanted = _wanted_outputs(model, request)
    checked = model.check.columns(columns, rows, MAX_PROBLEMS)
    checked.raise_problems()
    predictions = call.score(checked)
    warnings = ["[]"] * rows
    for row, notices in predictions.rows.warnings.items():
        warnings[row] = sys.intern(orjson.dumps(notices).decode())  # most rows repeat another's
    by_name: dict[str, Floats | list[str]] = {"warnings": warnings}
    for name, cells in predictions.columns.items():
        by_name[name] = cells.tolist() if cells.dtype == object else cells
    outputs, raw = zip(*(write_tensor(name, by_name[name], binary) for name, binary in wanted.items()), strict=True)
    head = {"model_name": model.name, "model_version": str(model.version), "outputs": outputs}
    text = orjson.dumps(head if request.id is None else head | {"id": request.id}, option=orjson.OPT_SERIALIZE_NUMPY)
    if not any(wanted.values()):
        return Response(text, media_type="application/json")
    return Response(b"".join([text, *raw]), 200, {HEADER_LENGTH: str(len(text))}, "application/octet-stream")


def _wanted_outputs(model: StoredModel, request: InferenceRequest) -> dict[str, bool]:
    """Each output to send, and whether as binary."""
    names = output_names(model)
    binary = bool(request.parameters and request.parameters.binary_data_output)
    wanted = {}
    for output in request.outputs or ():
        if output.name not in names:
            raise malformed(
                "unknown_output", f"There is no output '{shorten(output.name)}'. Choose from {listing(names)}."
            )
        own = output.parameters.binary_data if output.parameters else None
        wanted[output.name] = binary if own is None else own
    return wanted or dict.fromkeys(names, binary)
