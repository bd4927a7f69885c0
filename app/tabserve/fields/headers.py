"""Finding a model's fields among a table's columns."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Sequence

from tabserve.common.errors import InvalidInput, Problem, listing
from tabserve.common.names import HeaderIndex, nearest
from tabserve.fields.field import Field
from tabserve.fields.units import foreign_header_sign


def match_header(fields: Sequence[Field], header: Sequence[str], remark: str = "") -> dict[str, int]:
    """The position of each field that the table has. Every input must be there, lest a misspelt header be imputed.

    `remark` ends the message about a missing column.
    """
    index = HeaderIndex(header)
    matches = {field.name: index.find(field.column, field.name) for field in fields}
    positions = {name: found[0] for name, found in matches.items() if found}
    read = [field for field in fields if field.is_read]
    claims = Counter(positions.get(field.name) for field in read)
    spare = [name for position, name in enumerate(header) if position not in claims]

    problems = []
    is_header_listed = False
    for field in read:
        found = matches[field.name]
        if len(found) > 1 or (found and claims[found[0]] > 1):
            message = f"The header has duplicate or look-alike names: give it one column '{field.column}'."
            problems.append(Problem("ambiguous_column", (field.name,), message))
        elif found and (sign := foreign_header_sign(field, header[found[0]])):
            trained = f"in {field.unit}" if field.unit else f"as '{field.column}'"
            message = f"The column '{header[found[0]]}' is in {sign}, but the model knows it {trained}."
            problems.append(Problem("foreign_unit", (field.name,), message))
        elif not found and field.role == "input":
            hint = ""
            if close := nearest(field.column, spare):
                hint = f"The nearest header is '{close}'."
            elif not is_header_listed:
                hint, is_header_listed = f"Its columns are {listing(header)}.", True
            message = " ".join(filter(None, [f"The table has no column '{field.column}'.", hint, remark]))
            problems.append(Problem("missing_column", (field.name,), message))
    if problems:
        raise InvalidInput(problems)
    return positions


def exposure_notes(fields: Sequence[Field], header: Sequence[str]) -> list[str]:
    """The exposure is the one column that may be left out, so a table that has it under another name is not refused."""
    positions = match_header(fields, header)
    spare = [name for position, name in enumerate(header) if position not in positions.values()]
    notes = []
    for field in fields:
        if field.role == "exposure" and field.name not in positions:
            period = "a full year" if field.exposure_unit else "an exposure of 1"
            close = nearest(field.column, spare)
            advice = f" If {repr(close) if close else 'another column'} is the exposure, rename it." if spare else ""
            notes.append(f"The table has no column '{field.column}', so each answer is for {period}.{advice}")
    return notes


def warn_of_exposure(fields: Sequence[Field], header: Sequence[str]) -> None:
    """For a frame, which has no notes. The warning points at the line that called our caller."""
    for note in exposure_notes(fields, header):
        warnings.warn(note, stacklevel=3)
