"""Exports that were joined end to end, each with its own header."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl

from tabserve.tables.options import TableError
from tabserve.tables.parsing.numbers import looks_numeric
from tabserve.tables.readers.batch import Batch

_PADDING = ' \t"\ufeff'  # a later export's byte order mark stays in its first cell, and so do the quotes after it
_SHARED_NAMES = 0.75


def refuse_reordered_header(batch: Batch, header: Sequence[str]) -> None:
    """The records below such a header would be read with their values in the wrong columns."""
    keys = _keys(pl.Series(header, dtype=pl.String)).to_list()
    names = {key for key in keys if key and not looks_numeric(key)}
    needed = max(2, _SHARED_NAMES * len(names))
    first = batch.columns[0].written
    if first is None or len(names) < needed:
        return
    starts_like_header = _keys(first).is_in([keys[0], *names]).arg_true()
    if starts_like_header.is_empty():
        return

    suspects = batch.take(starts_like_header.to_numpy())
    columns = [_keys(cells.text) for cells in suspects.columns]
    name_counts = np.sum([column.is_in(list(names)).to_numpy() for column in columns], axis=0)
    for row in np.flatnonzero(name_counts >= needed).tolist():
        cells = [column[row] for column in columns]
        has_moved = any(cell in names and cell != key for cell, key in zip(cells, keys, strict=True))
        if has_moved and len(names.intersection(cells)) >= needed:
            raise TableError(
                f"Line {suspects.lines[row]} is another header, with the columns in a different order. "
                "If the file joins two tables, save each on its own."
            )


def _keys(text: pl.Series) -> pl.Series:
    return text.str.strip_chars(_PADDING).str.to_lowercase()
