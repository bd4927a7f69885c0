"""How a family lays out an answer. JSON, tables, tensors and the API's schemas are all made from this."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Union

from numpy.typing import NDArray

Columns = dict[str, NDArray[Any]]
"""One array `[rows]` for each slot: of floats, or of `str` objects for a slot with labels."""


@dataclass(frozen=True, slots=True)
class Slot:
    """A place in an answer that each row fills from the column of this name."""

    column: str
    labels: tuple[str, ...] = ()
    """The texts that it can hold; a slot without any holds a number."""
    min: float | None = None
    max: float | None = None
    optional: bool = False
    """Whether it can be null, which in a column of numbers is NaN."""


Shape = dict[str, Union[Slot, "Shape", str, float, None]]
"""An answer as JSON nests it. What is not a slot or a shape is the same in every answer."""


def slots(shape: Shape) -> Iterator[Slot]:
    for part in shape.values():
        if isinstance(part, Slot):
            yield part
        elif isinstance(part, dict):
            yield from slots(part)


def fill(shape: Shape, columns: Columns, rows: int) -> list[dict[str, Any]]:
    """One answer a row."""
    answers = [shape.copy() for _ in range(rows)]
    for key, part in shape.items():
        if isinstance(part, Slot):
            cells = columns[part.column].tolist()
            if part.optional:
                cells = [cell if cell == cell else None for cell in cells]
        elif isinstance(part, dict):
            cells = fill(part, columns, rows)
        else:
            continue
        for answer, cell in zip(answers, cells, strict=True):
            answer[key] = cell
    return answers
