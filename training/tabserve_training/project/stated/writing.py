"""Writing edits into a spec as statements, without losing what it holds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tomlkit

from tabserve.common.figures import plain
from tabserve.learners.rating import NEUTRAL, Unit
from tabserve.tariffs.book import Row
from tabserve.tariffs.inputs import RatedInput
from tabserve.tariffs.lines import ROW_COLUMNS, edge_value
from tabserve_training.data.statements import Names
from tabserve_training.project.stated.edits import NewCell, Restatement
from tabserve_training.project.writing import readable
from tabserve_training.spec.rating import PairSpec
from tabserve_training.spec.spec import Spec

_OF_BASE = "The edited cells are relative to this one."


def with_restatement(text: str, spec: Spec, restatement: Restatement, unit: Unit, note: str | None) -> str:
    """`spec` is that of `text`, and `note` says why the edits were made."""
    document: Any = tomlkit.parse(text)
    _restate_fields(document.setdefault("fields", {}), spec, restatement, note)

    withdrawn = {cell.number for cell in restatement.withdrawn}
    revived = {each.name for each in restatement.revived}
    withdrawn |= {number for number, line in enumerate(spec.rating.fixed) if line.field in revived and not line.field_2}
    lines = [_line(cell, unit, _note_of(cell, spec, note)) for cell in restatement.fixed]
    lines += [_line(NewCell((Row(each),), NEUTRAL[unit]), unit, note) for each in restatement.dropped]
    if restatement.pairs is not None or lines or withdrawn:
        rating = document.setdefault("rating", tomlkit.table(is_super_table=restatement.pairs is None))
        if restatement.pairs is not None:
            rating["pairs"] = _pairs(restatement.pairs, spec.rating.pairs or ())
        fixed = rating.setdefault("fixed", tomlkit.aot())
        for number in sorted(withdrawn, reverse=True):
            del fixed[number]
        for line in lines:
            fixed.append(line)
    return without_empty_cells(document)


def without_empty_cells(document: Any) -> str:
    """An empty list of cells would be written at the top of the spec, and gather later ones on one line."""
    rating = document.get("rating", {})
    if "fixed" in rating and not rating["fixed"]:
        del rating["fixed"]
        if not rating:
            del document["rating"]
    return tomlkit.dumps(document)


def _restate_fields(sections: Any, spec: Spec, restatement: Restatement, note: str | None) -> None:
    def state(rated: RatedInput, key: str, value: Any) -> None:
        sections.setdefault(rated.source.name, {})  # a part's spec may not list it yet
        section = sections[rated.source.name]
        section[key] = value
        earlier = section.get("note", "")
        if note and note not in earlier:
            section["note"] = f"{earlier} {note}".strip()

    for rated, edges in restatement.bands:
        state(rated, "bands", readable(tuple(edge_value(rated, edge) for edge in edges)))
    for rated, groups in restatement.groups:
        # A date's other parts have their groups in the same list.
        stated = sections.get(rated.source.name, {}).get("groups", []) if rated.source.type == "date" else []
        others = [list(group) for group in stated if set(group).isdisjoint(rated.words)]
        state(rated, "groups", readable((*others, *map(list, groups))))
    for rated in restatement.dropped:
        for key in ("keep", "bands", "groups") if rated.kind in ("value", "distance", "effect") else ():
            sections.get(rated.source.name, {}).pop(key, None)


def _note_of(cell: NewCell, spec: Spec, note: str | None) -> str | None:
    if cell.is_base:
        return _OF_BASE
    return spec.rating.fixed[cell.replaces.number].note if cell.replaces else note


def _line(cell: NewCell, unit: Unit, note: str | None) -> dict[str, Any]:
    line: dict[str, Any] = {}
    for columns, row in zip(ROW_COLUMNS, cell.rows, strict=False):
        edges = (edge_value(row.input, edge) for edge in (row.low, row.high))
        line.update(zip(columns, (row.input.name, *edges, readable(row.words) if row.words else None), strict=True))
    line |= {unit: plain(cell.value), "base": cell.is_base or None, "note": note}
    return {key: value for key, value in line.items() if value is not None}


def _pairs(pairs: Sequence[Names], earlier: Sequence[PairSpec]) -> Any:
    notes = {frozenset(pair.fields): pair.note for pair in earlier}
    listed = tomlkit.array()
    for names in pairs:
        noted = tomlkit.inline_table()
        noted.update(fields=list(names), note=notes.get(frozenset(names)) or "")
        listed.append(noted if noted["note"] else list(names))
    return listed.multiline(len(pairs) > 1)
