"""A batch's answers as JSON."""

from __future__ import annotations

import numpy as np
import orjson

from tabserve.api.call import Call
from tabserve.model.model import Model
from tabserve.model.outputs import LEVEL, Estimates
from tabserve.model.validation import Checked

_BLOCK_ROWS = 5000


def answer_batch(call: Call, checked: Checked) -> bytes:
    """In blocks, so that neither the objects held nor one hold on the interpreter lock grow with the batch."""
    model = call.served.model
    parts: list[bytes] = []
    for start in range(0, len(checked.values), _BLOCK_ROWS):
        values = checked.values[start : start + _BLOCK_ROWS]
        rows = range(len(values) if checked.warnings else 0)
        block = Checked(values, {row: found for row in rows if (found := checked.warnings.get(start + row))})
        result = call.predict(block)
        if isinstance(result, Estimates) and not call.query.explain:
            parts += [_estimates(model, block, result), b","]
        else:
            parts += [orjson.dumps(model.answers(block, result, explain=call.query.explain))[1:-1], b","]
    return b"".join([orjson.dumps(model.identity)[:-1], b',"predictions":[', *parts[:-1], b"]}"])


def _estimates(model: Model, block: Checked, result: Estimates) -> bytes:
    """The JSON of `Model.answers` without its objects, which would cost more than the network does."""
    unit = orjson.dumps(model.manifest.target.unit)
    between = b',"unit":%b,"interval":{"lower":' % unit, b',"upper":', b',"level":%r},"warnings":' % LEVEL
    pieces = [b',{"prediction":', b"", between[0], b"", between[1], b"", between[2] + b"[]}"] * len(block.values)
    for slot, column in ((1, result.prediction), (3, result.lower), (5, result.upper)):
        numbers = orjson.dumps(np.ascontiguousarray(column), option=orjson.OPT_SERIALIZE_NUMPY)
        pieces[slot::7] = numbers[1:-1].split(b",")
    for row, notices in block.warnings.items():
        pieces[7 * row + 6] = b"%b%b}" % (between[2], orjson.dumps(notices))
    pieces[0] = pieces[0][1:]
    return b"".join(pieces)
