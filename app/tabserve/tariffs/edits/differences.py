"""What an edit changed, cell by cell."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from tabserve.common.errors import shorten
from tabserve.common.figures import plain
from tabserve.tariffs.book import Page, RateBook, Row
from tabserve.tariffs.lines import BASE

_SAME = 1e-14  # relative: a spreadsheet keeps 15 digits


@dataclass(frozen=True)
class Difference:
    table: str
    cell: str
    before: str
    after: str


def differences(old: RateBook, new: RateBook) -> list[Difference]:
    """A moved edge shows as the stretch between the two edges, with its old and new value."""
    found = []
    if not are_same(old.tariff.base, new.tariff.base):
        found.append(Difference(BASE, "", str(plain(old.tariff.base)), str(plain(new.tariff.base))))
    before, after = ({page.name: page for page in book.pages} for book in (old, new))
    for name in before | after:
        if name not in after:
            found.append(Difference(name, "the whole table", f"{len(before[name].table.cells)} cells", "dropped"))
        elif name not in before:
            found.append(Difference(name, "the whole table", "none", f"{len(after[name].table.cells)} cells"))
        else:
            found += _changed_cells(before[name], after[name])
    return found


def broken_directions(book: RateBook) -> dict[str, str]:
    """A sentence for each monotone field whose tables, taken together, step the wrong way."""
    broken = {}
    for rated in book.used_inputs:
        direction = book.encoder.layout[rated.column].direction
        if not direction:
            continue
        sides = [(page, place) for page in book.pages for place, own in enumerate(page.inputs) if own is rated]
        edges = np.unique(np.concatenate([page.table.axes[place].edges for page, place in sides]))
        if rated.levels:
            edges = edges[edges < len(rated.source.categories or rated.levels)]
        worst = np.zeros(len(edges))
        for page, place in sides:
            axis = page.table.axes[place]
            rows = np.array(axis.rows)[np.searchsorted(axis.edges, [-np.inf, *edges], side="right")]
            scores = np.moveaxis(book.tariff.terms(page.grid), place, 0).reshape(axis.size, -1) / book.tariff.step
            worst += (direction * np.diff(scores[rows], axis=0)).min(axis=1)
        if (wrong := edges[worst < -1e-9]).size:
            where = rated.source.show(wrong[0]) if rated.levels else rated.show(wrong[0])
            meant = f"'{rated.name}' is meant to be {rated.source.monotone}"
            broken[rated.source.name] = f"{meant}, but steps the other way at {where}."
    return broken


def _changed_cells(old: Page, new: Page) -> Iterator[Difference]:
    shared = [list(_overlaps(*rows)) for rows in zip(old.rows, new.rows, strict=True)]
    old_cells, new_cells = old.grid, new.grid
    for overlaps in product(*shared):
        rows, old_place, new_place = zip(*overlaps, strict=True)
        before, after = old_cells[old_place], new_cells[new_place]
        if not are_same(before, after):
            yield Difference(
                old.name, ", ".join(shorten(row.label) for row in rows), str(plain(before)), str(plain(after))
            )


def _overlaps(old: list[Row], new: list[Row]) -> Iterator[tuple[Row, int, int]]:
    """What two rows share, and the position of each."""
    for (old_place, before), (new_place, after) in product(enumerate(old), enumerate(new)):
        kept = set(after.words)
        words = tuple(word for word in before.words if word in kept)
        low, high = max(before.low, after.low), min(before.high, after.high)
        if words or (not before.words and not after.words and low < high):
            groups = before.groups if words == before.words else ()
            yield replace(before, low=low, high=high, words=words, groups=groups), old_place, new_place


def are_same(before: float, after: float) -> bool:
    return abs(before - after) <= _SAME * abs(before)
