"""Bins that follow the statements: the given edges and groups, and a row of its own for each fixed cell."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.tariffs.book import Row
from tabserve.tariffs.inputs import rated_inputs
from tabserve_training.additive.terms import Side, Variable
from tabserve_training.additive.variables import Binned, GivenEdges, binned_inputs
from tabserve_training.data.statements import StatedTable, Statements
from tabserve_training.features.learned.effect import effects_apart
from tabserve_training.samples.sample import Sample


@dataclass(frozen=True)
class StatedInput(Binned):
    levels: dict[str, float]
    """What its column holds for each level, which for one of many is its effect."""

    def bins_of(self, row: Row) -> Indices:
        """A level that this table lacks has none."""
        edges, codes = self.axis.edges, list(self.input.codes)
        if row.words:
            slots = np.searchsorted(edges, [self.levels[word] for word in row.words if word in self.levels], "right")
            slots = np.append(slots, [len(edges) + 1 + codes.index(word) for word in row.words if word in codes])
        else:
            slots = np.arange(np.searchsorted(edges, row.low, "right"), np.searchsorted(edges, row.high) + 1)
        return np.unique(np.array(self.axis.rows)[slots.astype(np.intp)])

    def parted(self, rows: Iterable[Row], start: Indices | None = None) -> Indices:
        """A number for each bin, which two share only if they do in `start`, and are in the same of these rows."""
        variable = self.variable
        groups = np.zeros(variable.size, dtype=np.intp) if start is None else start
        for row in rows:
            groups = _numbered(2 * groups + np.isin(np.arange(variable.size), self.bins_of(row)))
        if not self.input.has_bands:
            return groups
        # A band is one stretch, and shares no row with a code.
        stretches = np.cumsum(np.diff(groups[: variable.ordered], prepend=-1) != 0)
        return _numbered(np.append(stretches, variable.size + 1 + groups[variable.ordered :]))


def stated_inputs(sample: Sample, rows: Indices, *, keeps_all: bool) -> list[StatedInput]:
    """With `keeps_all`, no table is left out and no levels are merged."""
    statements = sample.selection.dataset.statements
    information, encoding = sample.selection.information, sample.encoding
    binned = binned_inputs(
        encoding.fields,
        encoding.layout,
        np.asfortranarray(sample.columns[rows]),
        information.shares[rows],
        sample.directions,
        thin_share=information.thin_share,
        given=_given_edges(statements, sample),
    )
    effects = {each.name: each.levels for each in rated_inputs(encoding.fields, encoding.layout, encoding.tensors)}
    inputs = []
    for each in binned:
        name = each.input.name
        if name in statements.left_out:
            continue
        levels = effects[name] if each.input.kind == "effect" else each.input.levels
        table = statements.tables.get((name,), StatedTable())
        if keeps_all and each.input.levels:
            table = replace(table, is_complete=True)
        variable = replace(each.variable, is_kept=keeps_all or statements.has_table(name))
        stated = _with_groups(StatedInput(each.input, each.axis, variable, levels), table, statements)
        inputs.append(_with_held_rows(stated, table))
    return inputs


def given_sides(positions: Sequence[int], inputs: Sequence[StatedInput], table: StatedTable) -> tuple[Side, Side]:
    """Of a two-way table that is cut only where it is stated."""
    first, second = (
        Side(position, inputs[position].parted(table.rows_of(inputs[position].input.name))) for position in positions
    )
    return first, second


def _given_edges(statements: Statements, sample: Sample) -> dict[str, GivenEdges]:
    many_levels = {field.name for field in sample.encoding.fields if field.many_levels}
    given = {}
    for name in {name for names in statements.tables for name in names}:
        is_complete = statements.tables.get((name,), StatedTable()).is_complete
        edges = effects_apart(statements, name) if name in many_levels else statements.edges_of(name)
        given[name] = GivenEdges(np.array(edges), is_complete)
    return given


def _with_groups(stated: StatedInput, table: StatedTable, statements: Statements) -> StatedInput:
    """Levels that share a cell become one bin, so that no two-way table parts them unless it is told to."""
    name = stated.input.name
    groups = [row for row in table.rows.get(name, ()) if len(row.words) > 1]
    if not groups:
        return stated
    bins = _numbered(_alone_unless_in(groups, stated, stated.parted(statements.rows_of(name))))
    axis = stated.axis.model_copy(update={"rows": tuple(bins[list(stated.axis.rows)].tolist())})
    return replace(stated, axis=axis, variable=_coarser(stated.variable, bins))


def _with_held_rows(stated: StatedInput, table: StatedTable) -> StatedInput:
    name = stated.input.name
    rows = [*table.rows.get(name, ()), *(cell.rows[name] for cell in table.fixed)]
    if not rows and not table.is_complete:
        return stated
    size = stated.variable.size
    parts = stated.parted(rows)
    if table.is_complete and not stated.input.has_bands:
        rows = table.rows.get(name, [])  # a level that is in no group has its own cell, even if it is fixed
    parts = _alone_unless_in(rows, stated, parts)
    held = [np.flatnonzero(parts == part) for part in np.unique(parts) if part < size or table.is_complete]
    return replace(stated, variable=replace(stated.variable, held=tuple(held)))


def _alone_unless_in(rows: Sequence[Row], stated: StatedInput, parts: Indices) -> Indices:
    """The bins outside all these rows get numbers of their own, from the number of bins up."""
    size = stated.variable.size
    numbers = size + np.arange(size)
    for bins in map(stated.bins_of, rows):
        numbers[bins] = parts[bins]
    return numbers


def _coarser(variable: Variable, groups: Indices) -> Variable:
    along = groups[: variable.ordered]
    centres: Floats = np.zeros(0)
    if len(along) and (np.diff(along) >= 0).all():
        centres = np.bincount(along, variable.centres) / np.bincount(along)
    size = int(groups.max()) + 1
    gap = variable.gap_step
    return replace(
        variable,
        bins=groups[variable.bins],
        size=size,
        centres=centres,
        apart=size - 1 - int(groups[: variable.size - variable.apart].max()),
        gap_step=gap and replace(gap, start=int(groups[gap.start]), end=int(groups[gap.end])),
    )


def _numbered(labels: Indices) -> Indices:
    """From 0, in the order in which they first come."""
    _, firsts, numbers = np.unique(labels, return_index=True, return_inverse=True)
    ranks: Indices = np.argsort(np.argsort(firsts))[numbers]
    return ranks
