"""Writing scored tables as CSV that is safe to open in a spreadsheet."""

from __future__ import annotations

from collections.abc import Sequence
from typing import IO

import polars as pl

_FORMULA = r"^\s*[=+\-@＝＋－＠]|^[\t\r]"
_SIGNED_NUMBER = r"^\s*[-+]\s?\p{Sc}?[0-9.,'\p{Zs}]*([eE][-+]?[0-9]+)?\s?[%\p{Sc}]?\s*$"


def write_header(out: IO[bytes], names: Sequence[str]) -> None:
    write_rows(out, [pl.Series([name], dtype=pl.String) for name in names])


def write_rows(out: IO[bytes], columns: Sequence[pl.Series]) -> None:
    cells = {str(n): _as_text(c) if c.dtype == pl.String else c.fill_nan(None) for n, c in enumerate(columns)}
    out.write(pl.DataFrame(cells).write_csv(include_header=False).encode())


def _as_text(cells: pl.Series) -> pl.Series:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    risky = cells.str.contains(_FORMULA)
    if risky.any():
        cells = ("'" + cells).zip_with((risky & ~cells.str.contains(_SIGNED_NUMBER)).fill_null(False), cells)
    return cells.replace("", None)  # so that it is written bare, not as ""
