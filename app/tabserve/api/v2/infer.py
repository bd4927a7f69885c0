"""`POST /v2/models/{model}/infer`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson

from tabserve.api.errors import malformed
from tabserve.api.prediction.call import AS_JSON, Call, Reply
from tabserve.api.routes.endpoint import PredictionEndpoint, PredictionRoute
from tabserve.api.service import Service
from tabserve.api.v2.decoding import LENGTH_KEY, Inference, decode
from tabserve.api.v2.tensors import Elements, as_binary, describe
from tabserve.common.errors import MAX_PROBLEMS
from tabserve.model.predictions import Predictions


def infer_routes(service: Service) -> list[PredictionRoute]:
    endpoint = PredictionEndpoint(service, _infer, "/v2/models/{model}/infer")
    return endpoint.routes("/v2/models/{model}/versions/{version}/infer")


async def _infer(call: Call) -> Reply:
    if call.query.explain:
        raise malformed("unsupported", f"Reasons are given by /predict/{call.served.model.name}?explain=true.")
    if not call.is_small:
        return await call.run(lambda: _answer(call, decode(call)))
    inference = decode(call)
    return await call.run(lambda: _answer(call, inference), inference.rows)


def _answer(call: Call, inference: Inference) -> Reply:
    model = call.served.model
    call.inference_id = inference.id
    checked = model.check.columns(inference.columns, inference.rows, MAX_PROBLEMS)
    checked.raise_problems()
    blocks = list(call.predict_in_blocks(checked, inference.columns))

    head: dict[str, Any] = {"model_name": model.name, "model_version": str(model.version)}
    if inference.id is not None:
        head["id"] = inference.id
    out, raw = call.buffer(), call.buffer()
    out.write(orjson.dumps(head)[:-1] + b',"outputs":[')
    for number, (name, is_binary) in enumerate(inference.outputs.items()):
        elements = output_elements(name, blocks)
        tensor = describe(name, elements)
        if is_binary:
            tensor["parameters"] = {"binary_data_size": raw.write(as_binary(elements))}
        else:
            tensor["data"] = elements
        if number:
            out.write(b",")
        out.write(orjson.dumps(tensor, option=orjson.OPT_SERIALIZE_NUMPY))
    out.write(b"]}")
    if not any(inference.outputs.values()):
        return out.getvalue(), AS_JSON
    headers = [(b"content-type", b"application/octet-stream"), (LENGTH_KEY, b"%d" % out.tell())]
    out.write(raw.getvalue())
    return out.getvalue(), headers


def output_elements(name: str, blocks: Sequence[Predictions]) -> Elements:
    """A list is JSON text. A tensor has no null, so a missing number is NaN and a missing text is empty."""
    if name not in blocks[0].columns:
        return [text for predictions in blocks for text in _list_texts(predictions, name)]
    column = np.concatenate([predictions.columns[name] for predictions in blocks])
    return [text or "" for text in column.tolist()] if column.dtype == object else column


def _list_texts(predictions: Predictions, name: str) -> list[str]:
    texts = ["[]"] * len(predictions)
    for row, items in predictions.lists()[name].items():
        texts[row] = sys.intern(orjson.dumps(items).decode())  # most rows repeat another's
    return texts
