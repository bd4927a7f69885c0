"""Writing scored tables as CSV that is safe to open in a spreadsheet."""

from __future__ import annotations

import io
from collections.abc import Sequence

import polars as pl

from tabserve.tables.parsing.cells import TypedCells
from tabserve.tables.parsing.spelling import spelled

_FORMULA = r"^\s*[=+\-@＝＋－＠]|^[\t\r]"
_MAY_HOLD_FORMULA = r'[,\n](?:"?\t|"?[^\S\n]*(?:[=+@＝＋－＠]|-[0-9.]*[^0-9.,\n])|"[^\S\n]*-)'
# Five times as quick, and for ASCII it finds all of those. A search is quick if few pairs of characters can start it.
_ASCII_SUSPECT = r'[,\n](?:[\t\v\f\r =+@]|-[0-9.]*[^0-9.,\n]|"[\s=+@-])'
_SIGNED_NUMBER = r"^\s*[-+]\s?\p{Sc}?[0-9.,:'\p{Zs}]*([eE][-+]?[0-9]+)?\s?[%\p{Sc}]?\s*$"


def csv_header(names: Sequence[str]) -> bytes:
    return csv_rows([TypedCells.of(pl.Series([name], dtype=pl.String)) for name in names])


def csv_rows(columns: Sequence[TypedCells]) -> bytes:
    frame = pl.DataFrame({str(position): _csv_cells(cells) for position, cells in enumerate(columns)})
    text = pl.col(pl.String)
    out = io.BytesIO()
    frame.with_columns(pl.when(text != "").then(text)).write_csv(out, include_header=False)  # bare, not as ""
    return out.getvalue()


def extended_lines(lines: bytes, added: Sequence[TypedCells]) -> bytes | None:
    """Lines of CSV, each with further cells. None if one of their own may need guarding."""
    whole = pl.Series([b"\n" + lines]).cast(pl.String)
    has_sign = any(sign in lines for sign in b"\t=+@-")
    is_suspect = not lines.isascii() or (has_sign and whole.str.contains(_ASCII_SUSPECT).item())
    if is_suspect and whole.str.contains(_MAY_HOLD_FORMULA).item():
        return None
    columns = [whole.str.split("\n").explode()[1:], *map(_as_written, added)]
    out = io.BytesIO()
    frame = pl.DataFrame({str(position): cells for position, cells in enumerate(columns)})
    frame.write_csv(out, include_header=False, quote_style="never")
    return out.getvalue()


def distinct_names(header: Sequence[str]) -> list[str]:
    """Parquet and Polars allow each name once, so a repeat gets its position added."""
    names: dict[str, None] = {}
    for position, name in enumerate(header, 1):
        while name in names:
            name = f"{name}_{position}"
        names[name] = None
    return list(names)


def _csv_cells(cells: TypedCells) -> pl.Series:
    if len(cells.parts) > 1 or cells.signs is not None:
        return _without_formulas(cells.text)
    values = cells.parts[0]
    return values if values.dtype.is_numeric() else _without_formulas(spelled(values))


def _as_written(added: TypedCells) -> pl.Series:
    """Labels and messages repeat, so each is looked at once."""
    cells = added.given
    if cells.dtype != pl.String or not cells.count():
        return cells
    distinct = cells.drop_nulls().unique()
    written = _quoted(_without_formulas(distinct))
    return cells if written.equals(distinct) else cells.replace(distinct, written)


def _quoted(cells: pl.Series) -> pl.Series:
    if not (needs_quotes := cells.str.contains('[",\r\n]')).any():
        return cells
    return ('"' + cells.str.replace_all('"', '""', literal=True) + '"').zip_with(needs_quotes.fill_null(False), cells)


def _without_formulas(text: pl.Series) -> pl.Series:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    risky = text.str.contains(_FORMULA)
    if risky.any():
        risky &= ~text.str.contains(_SIGNED_NUMBER)
    return ("'" + text).zip_with(risky.fill_null(False), text) if risky.any() else text
