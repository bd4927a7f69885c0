"""A batch's answers as JSON."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import orjson

from tabserve.api.scoring.call import Call
from tabserve.families.shape import Shape, Slot
from tabserve.fields.rows import Rows
from tabserve.model.predictions import Predictions

_BLOCK_ROWS = 5000


def answer_batch(call: Call, rows: Rows) -> bytes:
    """In blocks, so that neither the objects held nor one hold on the interpreter lock grow with the batch."""
    blocks = []
    for start in range(0, len(rows), _BLOCK_ROWS):
        positions = np.arange(start, min(start + _BLOCK_ROWS, len(rows)))
        block = rows if len(rows) <= _BLOCK_ROWS else rows.take(positions)
        blocks.append(_answers(call.score(block)))
    identity = orjson.dumps(call.served.model.identity)[:-1]
    return b'%b,"predictions":[%b]}' % (identity, b",".join(blocks))


def _answers(predictions: Predictions) -> bytes:
    """The JSON of `Predictions.answers`, where possible without its objects, which cost more than a network."""
    if predictions.reasons is not None:
        return orjson.dumps(predictions.answers())[1:-1]
    template: list[bytes | Slot] = [b""]
    for piece in _pieces(predictions.shape):
        if isinstance(piece, bytes) and isinstance(template[-1], bytes):
            template[-1] += piece
        else:
            template.append(piece)
    last = template.pop()
    assert isinstance(last, bytes)
    before_warnings = last[:-1] + b',"warnings":'
    template.append(before_warnings + b"[]},")

    width = len(template)
    pieces = [piece if isinstance(piece, bytes) else b"" for piece in template] * len(predictions)
    for position, piece in enumerate(template):
        if isinstance(piece, Slot):
            pieces[position::width] = _cells(piece, predictions)
    for row, notices in predictions.rows.warnings.items():
        pieces[width * (row + 1) - 1] = b"%b%b}," % (before_warnings, orjson.dumps(notices))
    pieces[-1] = pieces[-1][:-1]
    return b"".join(pieces)


def _pieces(shape: Shape) -> Iterator[bytes | Slot]:
    for position, (key, part) in enumerate(shape.items()):
        yield (b"," if position else b"{") + orjson.dumps(key) + b":"
        if isinstance(part, dict):
            yield from _pieces(part)
        else:
            yield part if isinstance(part, Slot) else orjson.dumps(part)
    yield b"}"


def _cells(slot: Slot, predictions: Predictions) -> list[bytes]:
    column = predictions.columns[slot.column]
    if slot.labels:
        return list(map(orjson.dumps, column.tolist()))
    numbers = orjson.dumps(np.ascontiguousarray(column), option=orjson.OPT_SERIALIZE_NUMPY)
    return numbers[1:-1].split(b",")
