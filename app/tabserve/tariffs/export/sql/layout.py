"""Lines of SQL."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence

from tabserve.tariffs.export.sql.dialects import Dialect

LINE = 100


def indented(text: str) -> str:
    return "  " + text.replace("\n", "\n  ")


def wrapped(items: Sequence[str], separator: str) -> str:
    """As many on a line as fit."""
    lines = [items[0]]
    for item in items[1:]:
        if len(lines[-1]) + len(item) > LINE - 10:
            lines[-1] += separator.rstrip()
            lines.append(item)
        else:
            lines[-1] += separator + item
    return "\n    ".join(lines)


def comment(text: str) -> str:
    """It ends with its line, so no name can leave it. Spark carries one on past a backslash, and tools cut at a ;."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    safe = printable.replace("\\", "/").replace(";", ",").replace("${", "$ {")
    return "".join(f"-- {line}\n" for line in textwrap.wrap(safe, LINE + 10))


def fixed_table(dialect: Dialect, name: str, columns: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A common table expression."""
    header = ", ".join(columns)
    lines = [", ".join(row) for row in rows]
    named = ", ".join(f"{cell} AS {column}" for cell, column in zip(rows[0], columns, strict=True))
    if dialect.rows == "unions":
        selects = "\nUNION ALL ".join(f"SELECT {line} FROM dual" for line in [named, *lines[1:]])
        return f"{name} AS (\n{indented(selects)}\n)"
    tuples = [f"({line})" for line in lines]
    if dialect.rows == "structs":
        return f"{name} AS (SELECT * FROM UNNEST([\n    {wrapped([f'STRUCT({named})', *tuples[1:]], ', ')}\n]))"
    if dialect.rows == "values":
        return f"{name} ({header}) AS (VALUES\n    {wrapped(tuples, ', ')}\n)"
    return f"{name} AS (SELECT * FROM (VALUES\n    {wrapped(tuples, ', ')}\n) AS v ({header}))"
