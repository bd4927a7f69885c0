"""Statements that cannot all hold, or that the table's rows make impossible."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from itertools import combinations, pairwise

from tabserve.common.errors import listing
from tabserve.tariffs.book import Row
from tabserve.tariffs.inputs import RatedInput
from tabserve_training.data.statements import StatedCell
from tabserve_training.project.stated.inputs import Inputs
from tabserve_training.project.stated.reading import Written
from tabserve_training.spec.lines import SpecLines
from tabserve_training.spec.spec import SpecError


def refuse_conflicts(table: Written, inputs: Inputs, lines: SpecLines) -> None:
    _refuse_overlaps(table)
    for rated in table.inputs:
        _refuse_effects_of_flat(table, rated, lines)
        _refuse_later_edges(table, rated, inputs)
        if table.is_listed and not inputs.varies(rated):
            raise SpecError(f"{table.place}: '{rated.name}' is the same in every row, so it can have no table.")
    if len(table.inputs) == 1:
        _refuse_split_rows(table)
        _refuse_empty_bands(table, inputs)


def barred_directions(table: Written, base: StatedCell | None, sign: int) -> dict[str, str]:
    """The directions that a one-way table's statements go against, each with the statement that does.

    `base` is a cell that is held without being fixed, and `sign` is 1 where a larger cell means a higher score.
    """
    (rated,) = table.inputs
    for group in table.groups or ():
        places = _places(group)
        if places and max(places) - min(places) >= len(set(places)):
            why = f"the group {group.label} ({table.groups_place}) leaves out a level between its own"
            return {"increasing": why, "decreasing": why}
    cells = [*table.fixed, *filter(None, [base])]
    placed = sorted(((place, cell) for cell in cells for place in _places(cell.rows[rated.name])), key=lambda p: p[0])
    barred = {}
    for (_, lower), (_, higher) in pairwise(placed):
        if rise := sign * (higher.value - lower.value):
            why = f"{_described(lower)} and {_described(higher)}"
            barred["decreasing" if rise > 0 else "increasing"] = why
    return barred


def _described(cell: StatedCell) -> str:
    return f"{cell.label} is {cell.value:g} ({cell.place})" if cell.place else f"the base is {cell.value:g}"


def _places(row: Row) -> list[float]:
    """Along its input's order. A gap, a code and the pooled level have none."""
    if not row.words:
        return [row.low]
    ordered = len(row.input.source.categories) or math.inf
    return [place for word in row.words if (place := row.input.levels.get(word, math.inf)) < ordered]


def _refuse_overlaps(table: Written) -> None:
    bases = list({cell.number: cell for cell in table.fixed if cell.is_base}.values())
    if len(bases) > 1:
        raise SpecError(f"{bases[1].place}: a table has one base, and {bases[0].place} names another.")
    for first, second in combinations(table.fixed, 2):
        if all(row.overlaps(second.rows[name]) for name, row in first.rows.items()):
            raise SpecError(f"{second.place}: the fixed cell {second.label} overlaps {first.label}, at {first.place}.")
    counts = Counter(word for group in table.groups or () for word in set(group.words))
    if twice := [word for word, count in counts.items() if count > 1]:
        raise SpecError(f"{table.groups_place}: a level can be in one group only, unlike {listing(twice)}.")


def _refuse_effects_of_flat(table: Written, rated: RatedInput, lines: SpecLines) -> None:
    rows = _rows_of(table, rated)
    is_of_values = any(_edges(row) or not set(row.words) <= set(rated.codes) for row in rows if not _is_whole(row))
    if rated.source.flat and (is_of_values or (table.is_listed and not rated.codes)):
        where = lines.place("fields", rated.source.name, "flat")
        raise SpecError(f"{table.place}: this gives '{rated.name}' an effect, but it is flat ({where}). Remove either.")


def _refuse_later_edges(table: Written, rated: RatedInput, inputs: Inputs) -> None:
    """A later event is priced as the table's last."""
    last = max((edge for row in _rows_of(table, rated) for edge in _edges(row)), default=-math.inf)
    if rated.source.is_event and last > inputs.highest(rated):
        raise SpecError(f"{table.place}: '{rated.name}' can have no edge after its last row, as {rated.show(last)} is.")


def _refuse_split_rows(table: Written) -> None:
    for cell in table.fixed:
        (fixed,) = cell.rows.values()
        for row in table.given:
            if fixed.overlaps(row) and not fixed.holds(row):
                kind, place = ("group", table.groups_place) if row.words else ("band", table.bands_place)
                raise SpecError(f"{cell.place}: the fixed cell {cell.label} splits the {kind} {row.label} ({place}).")


def _refuse_empty_bands(table: Written, inputs: Inputs) -> None:
    (rated,) = table.inputs
    for band in table.bands or ():
        if not inputs.exposure_in(band) and not any(cell.rows[rated.name].holds(band) for cell in table.fixed):
            raise SpecError(
                f"{table.bands_place}: no row has '{rated.name}' {band.label}, so that band cannot be fitted. "
                "Remove its edge, or fix its value. The first and last bands need no outer edge."
            )


def _rows_of(table: Written, rated: RatedInput) -> Sequence[Row]:
    return [*table.given, *(cell.rows[rated.name] for cell in table.fixed)]


def _edges(row: Row) -> list[float]:
    return [edge for edge in (row.low, row.high) if math.isfinite(edge)]


def _is_whole(row: Row) -> bool:
    return bool(row.input.levels) and set(row.words).issuperset(row.input.levels)
