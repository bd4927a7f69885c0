"""A spec's statements, checked against each other and against the table, as a fit takes them."""

from __future__ import annotations

from typing import get_args

from tabserve.fields.field import Direction
from tabserve.learners.rating import NEUTRAL, Unit
from tabserve.tariffs.book import Row
from tabserve_training.data.dataset import Dataset
from tabserve_training.data.statements import StatedCell, StatedTable, Statements
from tabserve_training.families import objective_of
from tabserve_training.project.stated.conflicts import barred_directions, refuse_conflicts
from tabserve_training.project.stated.inputs import Inputs
from tabserve_training.project.stated.reading import Reading, Written
from tabserve_training.spec.lines import SpecLines
from tabserve_training.spec.spec import Spec, SpecError


def unit_of(dataset: Dataset) -> Unit:
    if dataset.family.has_factors:
        return "factor"
    return "points" if dataset.target.classes else "amount"


def stated_in(spec: Spec, dataset: Dataset, inputs: Inputs, lines: SpecLines) -> Statements:
    unit = unit_of(dataset)
    reading = Reading(spec, inputs, lines, unit)
    for table in reading.tables.values():
        if not dataset.family.has_direction:
            raise SpecError(f"{table.place}: that is for a rating table, which cannot tell several classes apart.")
        refuse_conflicts(table, inputs, lines)

    paired = {name for names in reading.tables if len(names) == 2 for name in names}
    dropped = {names[0] for names, table in reading.tables.items() if _is_neutral(table, unit)}
    left_out = dropped - paired
    tables = {names: table for names, table in reading.tables.items() if names[0] not in left_out}
    with_fixed = [rated for table in tables.values() if table.fixed for rated in table.inputs]
    own_tables = {rated.name: tables.get((rated.name,)) or Written((rated,), "") for rated in with_fixed}
    bases = {name: _base(table, inputs, unit) for name, table in own_tables.items()}

    sign = -objective_of(dataset.family).worse_way if unit == "points" else 1
    in_fixed_pairs = {name for names, table in tables.items() if len(names) == 2 and table.fixed for name in names}
    barred = {}
    for (name, *others), table in tables.items():
        source = table.inputs[0].source
        if others or table.inputs[0].kind not in ("value", "distance"):
            continue
        reasons = barred_directions(table, _held_base(table, bases.get(name), unit), sign)
        if source.monotone in reasons:
            place = lines.place("fields", source.name, "monotone")
            conflict = f"'{source.name}' cannot be {source.monotone}, since {reasons[source.monotone]}."
            scale = " More points mean less risk." if unit == "points" else ""
            raise SpecError(f"{place}: {conflict}{scale}")
        # Its own table cannot make up for a fixed two-way step if its rows are held too.
        is_tied = (table.fixed or table.given) and name in in_fixed_pairs
        barred[source.name] = frozenset(get_args(Direction) if is_tied else reasons)
    return Statements(
        tables={names: _stated(table) for names, table in tables.items()},
        bases=bases,
        left_out=frozenset(left_out),
        dropped=frozenset(dropped),
        guesses_pairs=spec.rating.pairs is None,
        barred=barred,
        plan=tuple(reading.plan),
    )


def _is_neutral(table: Written, unit: Unit) -> bool:
    return table.rest is not None and all(cell.value == NEUTRAL[unit] for cell in table.fixed) and not table.is_listed


def _base(table: Written, inputs: Inputs, unit: Unit) -> Row:
    """A cell with another value than a base's is passed over: relative to itself, that value would say nothing."""
    (rated,) = table.inputs
    if marked := next((cell for cell in table.fixed if cell.is_base), None):
        return marked.rows[rated.name]
    avoided = [cell.rows[rated.name] for cell in table.fixed if cell.value != NEUTRAL[unit]]
    if rated.has_bands and not table.bands:
        # Guessed bands differ from one training to the next, and the median hardly does.
        return inputs.median(rated, avoided)
    return inputs.commonest(rated, (table.bands if rated.has_bands else table.groups) or (), avoided)


def _held_base(table: Written, base: Row | None, unit: Unit) -> StatedCell | None:
    if base is None or any(row.overlaps(base) for cell in table.fixed for row in cell.rows.values()):
        return None
    return StatedCell({base.input.name: base}, NEUTRAL[unit])


def _stated(table: Written) -> StatedTable:
    first, *others = table.inputs
    if others:
        return StatedTable(is_fitted=table.is_listed, fixed=tuple(table.fixed))
    given = table.bands if first.has_bands else table.groups
    is_complete = given is not None and not first.source.many_levels
    return StatedTable(rows={first.name: table.given}, is_complete=is_complete, fixed=tuple(table.fixed))
