"""A batch's answers as JSON."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import orjson

from tabserve.families.shape import Shape, Slot
from tabserve.model.predictions import Predictions


def answers_json(predictions: Predictions) -> bytes:
    """`Predictions.answers` without the brackets, and if possible without its objects, which cost most of the time."""
    if not predictions.is_plain or not len(predictions):
        return orjson.dumps(predictions.answers())[1:-1]
    template = _template(predictions.shape)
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


def _template(shape: Shape) -> list[bytes | Slot]:
    """The slots of an answer, and the constant text between them."""
    template: list[bytes | Slot] = [b""]
    for piece in _pieces(shape):
        if isinstance(piece, bytes) and isinstance(template[-1], bytes):
            template[-1] += piece
        else:
            template.append(piece)
    return template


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
