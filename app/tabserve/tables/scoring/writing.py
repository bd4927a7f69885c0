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
    """Lines of CSV, each with further cells. None if one of their own may need guarding, or a new one has two lines."""
    if _may_hold_formula(lines):
        return None
    *endings, _ = csv_rows(added).split(b"\n")
    if len(endings) != len(added[0]):
        return None
    # Formatting copies the lines once. To split them and write them as a column takes several times as long.
    template = lines.replace(b"%", b"%%").replace(b"\n", b",%b\n") + b",%b\n"
    return template % tuple(endings)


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


def _may_hold_formula(lines: bytes) -> bool:
    is_ascii = lines.isascii()
    if is_ascii and not any(sign in lines for sign in b"\t=+@-"):
        return False
    whole = pl.Series([b"\n" + lines]).cast(pl.String)
    if is_ascii and not whole.str.contains(_ASCII_SUSPECT).item():
        return False
    return bool(whole.str.contains(_MAY_HOLD_FORMULA).item())


def _without_formulas(text: pl.Series) -> pl.Series:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    if text.null_count() == len(text):
        return text
    risky = text.str.contains(_FORMULA)
    if risky.any():
        risky &= ~text.str.contains(_SIGNED_NUMBER)
    return ("'" + text).zip_with(risky.fill_null(False), text) if risky.any() else text
