"""One field as the page shows it: its tables beside what happened, the evidence for its guesses, and its wording."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from textwrap import shorten
from typing import Any

import numpy as np
from scipy.special import logit

from tabserve.common.arrays import Floats, Indices
from tabserve.common.errors import NotFound, listing
from tabserve.common.figures import figure
from tabserve.common.summary_table import BIN_ROWS
from tabserve.families.base import Family
from tabserve.families.binary import POSITIVE, Binary
from tabserve.families.tweedie import Poisson
from tabserve.fields.field import Field, Wording
from tabserve.reasons.wording import Side, adverse_message
from tabserve.store.plan import Choice
from tabserve.tariffs.book import Page, RateBook, Row
from tabserve.tariffs.inputs import RatedInput
from tabserve.tariffs.lines import edge_value
from tabserve_training.data.target.wording import measured
from tabserve_training.evaluation.limits import Z
from tabserve_training.project.project import Project
from tabserve_training.review.columns import Columns, Parts
from tabserve_training.review.overview import direction_of, is_input
from tabserve_training.review.previews import Preview
from tabserve_training.review.table_edits import lines_at

Json = dict[str, Any]

_RANGES, _FINE_RANGES = 12, 30
_MOST_NAMED = 8
_LONGEST_CHOICE = 200
_SIDES: tuple[Side, Side] = ("low", "high")


@dataclass(frozen=True)
class FieldView:
    project: Project
    preview: Preview
    live: Preview | None
    columns: Columns

    def of(self, name: str) -> Json:
        spec, book = self.project.spec, self.preview.book
        if name not in spec.fields:
            raise NotFound(f"There is no field '{name}'.")
        stated = spec.fields[name]
        inputs = [each for each in book.inputs if each.source.name == name] if book else []
        pages = [page for page in book.pages if any(each.source.name == name for each in page.inputs)] if book else []
        tables = [self._table(book, page) for page in sorted(pages, key=lambda page: len(page.rows)) if book]
        if not any(len(page.rows) == 1 for page in pages):
            tables[:0] = self._untabled(name, inputs)
        own_lines = any(line.field.partition(".")[0] == name for line in spec.rating.fixed)
        return {
            "name": name,
            "column": spec.column_of(name),
            "role": "input" if stated.role == "derived" else stated.role,
            "is_factor": name in (spec.exposure, spec.offset),
            "is_sent": is_input(name, spec) and stated.role == "input",
            "direction": direction_of(name, self.project),
            "note": stated.note or "",
            "reason": self._reason(name) if is_input(name, spec) else None,
            "choices": [_brief(choice) for choice in self.preview.plan if name in choice.subject.split()],
            "inputs": [each.name for each in inputs],
            "is_stated": stated.keep or own_lines or (stated.bands, stated.groups) != (None, None),
            "tables": tables,
            "has_lookup": bool(book and name in book.lookups),
        }

    def _table(self, book: RateBook, page: Page) -> Json:
        places, points = self.preview.cells[page.name], book.tariff.points
        per_score = points.per_logit if points else 1.0
        parts = [np.flatnonzero(places == place) for place in range(len(page.table.cells))]
        terms = book.tariff.terms(page.table.cells)
        first = page.inputs[0]
        is_one_way = len(page.rows) == 1
        is_whole_effect = is_one_way and sum(each.source is first.source for each in book.used_inputs) == 1
        cells = self._cells(parts, terms, per_score, first.source.name if is_whole_effect else None)
        # Groups that were formed from these outcomes would always seem further apart than they were fitted.
        is_learned = any(each.kind == "effect" for each in page.inputs)
        for place, (cell, (rows, value)) in enumerate(zip(cells, page.cells(), strict=True)):
            reach = Z * page.table.errors[place] if page.table.errors else 0.0
            lines = lines_at(self.project.statements, rows)
            cell |= {
                "label": "; ".join(map(_label, rows)),
                "fitted": value,
                "limits": [self._shown(terms[place] + side * reach) for side in (-1, 1)] if reach else None,
                "fixed": ("base" if lines[0].is_base else "fixed") if lines else None,
                "is_band": is_one_way and not rows[0].words,
            }
            if is_learned:
                cell |= dict.fromkeys(("observed", "ratio", "actual", "events"))
            if is_one_way and np.isfinite(rows[0].low):
                cell["edge"] = edge_value(first, rows[0].low)
        edges = [row.low for row in page.rows[0] if np.isfinite(row.low)]
        return {
            "name": page.name,
            "inputs": [each.name for each in page.inputs],
            "sides": [list(map(_label, rows)) for rows in page.rows],
            "unit": book.tariff.unit,
            "is_table": True,
            "cells": cells,
            "finer": self._finer(book, page) if is_one_way and first.name == first.source.name else None,
            **(_cuts(first, edges) if is_one_way else {}),
        }

    def _finer(self, book: RateBook, page: Page) -> Json | None:
        """A number's bands hide what happens within them, which is what tells where an edge belongs."""
        if not page.inputs[0].has_bands:
            return None
        name = page.inputs[0].name
        parts = self.columns.parts(self.project.spec, self.project.dataset, name, self.preview.rows, _FINE_RANGES)
        if len(parts) <= len(page.table.cells):
            return None
        effects = book.tariff.terms(page.table.cells)[self.preview.cells[page.name]]
        return self._by_parts(name, parts, effects, with_live=False) | {"cut": "numbers"}

    def _untabled(self, name: str, inputs: list[RatedInput]) -> list[Json]:
        preview = self.preview
        parts = self.columns.parts(self.project.spec, self.project.dataset, name, preview.rows, _RANGES)
        if len(parts) < 2:
            return []
        table = self._by_parts(name, parts, preview.effects.get(name), with_live=True)
        if inputs and inputs[0].has_bands:
            table |= _cuts(inputs[0], []) | {"inputs": [inputs[0].name]}
        return [table]

    def _by_parts(self, name: str, parts: Parts, effects: Floats | None, *, with_live: bool) -> Json:
        family, book = self.preview.dataset.family, self.preview.book
        terms = np.array([0.0 if effects is None else self._mean(effects, rows) for rows in parts.values()])
        per_score = book.tariff.points.per_logit if book and book.tariff.points else 1.0
        cells = self._cells(list(parts.values()), terms, per_score, name if with_live else None)
        for cell, label, term in zip(cells, parts, terms, strict=True):
            cell |= {"label": label, "fitted": self._shown(term) if family.has_direction else None}
        unit = "factor" if family.has_factors else "log odds" if isinstance(family, Binary) else "amount"
        return {"name": name, "inputs": [name], "unit": book.tariff.unit if book else unit, "cells": cells}

    def _cells(self, parts: Sequence[Indices], terms: Floats, per_score: float, field: str | None) -> list[Json]:
        """The observed effect is the fitted one, moved by what the model misses in those rows."""
        totals = self.preview.totals
        live = self._live_terms(parts, terms, per_score, field)
        is_counted = isinstance(totals.family, Binary | Poisson)
        cells = []
        for rows, term, live_term in zip(parts, terms, live, strict=True):
            is_large = len(rows) >= BIN_ROWS and totals.family.has_direction
            cell = {
                "rows": len(rows),
                "exposure": totals.recorded_units[rows].sum(),
                "observed": self._shown(term + per_score * self._miss(rows)) if is_large else None,
                "actual": self._actual(rows) if is_large else None,
                "events": totals.actual[rows].sum() if is_large and is_counted else None,
                "ratio": totals.ratio(rows) if is_large else None,
                "live": self._shown(live_term),
            }
            cells.append(cell)
        return cells

    def _actual(self, rows: Indices) -> str:
        actual, _ = self.preview.totals.means(rows)
        return f"{actual:.1%}" if isinstance(self.preview.dataset.family, Binary) else figure(actual, 3)

    def _miss(self, rows: Indices) -> float:
        """On the scale of a score."""
        family = self.preview.dataset.family
        actual, expected = self.preview.totals.means(rows)
        if isinstance(family, Binary):
            return float(logit(actual) - logit(expected)) * (1 if family.adverse == POSITIVE else -1)
        if family.has_factors:
            return float(np.log(actual / expected)) if actual > 0 else -np.inf
        return actual - expected

    def _live_terms(self, parts: Sequence[Indices], terms: Floats, per_score: float, field: str | None) -> Floats:
        """The live version's mean effect in each part. Its base may be another cell, so the two are set level."""
        means = np.full(len(parts), np.nan)
        if self.live is None or field is None or field not in self.live.effects or self._has_other_pairs(field):
            return means
        places = np.full(self.preview.dataset.rows, -1)
        for place, rows in enumerate(parts):
            places[self.preview.rows[rows]] = place
        of_live, units = places[self.live.rows] + 1, self.live.totals.units
        weights = np.bincount(of_live, units, len(parts) + 1)[1:]
        sums = np.bincount(of_live, units * per_score * self.live.effects[field], len(parts) + 1)[1:]
        np.divide(sums, weights, out=means, where=weights > 0)
        means += (weights @ terms - sums.sum()) / (weights.sum() or 1)
        return means

    def _has_other_pairs(self, field: str) -> bool:
        """Than the live version. A two-way table takes over a part of the field's effect."""
        if self.live is None or self.preview.book is None:
            return False

        def pairs(names: Iterable[str]) -> set[frozenset[str]]:
            crossed = (frozenset(name.split(" by ")) for name in names)
            return {pair for pair in crossed if field in pair and len(pair) == 2}

        return pairs(self.live.effects) != pairs(page.name for page in self.preview.book.pages)

    def _mean(self, effects: Floats, rows: Indices) -> float:
        return float(np.average(effects[rows], weights=self.preview.totals.units[rows]))

    def _shown(self, term: float) -> float | None:
        value = np.exp(term) if self.preview.dataset.family.has_factors else term
        return float(value) if np.isfinite(value) else None

    def _reason(self, name: str) -> Json | None:
        """What the spec says for a low and for a high value, and the drafts that stand in where it says nothing."""
        dataset = self.project.dataset
        field = next(each for each in dataset.fields if each.name == name)
        if not (dataset.family.has_adverse_answers and field.can_be_cited) or field.cite:
            return None
        reason = field.reason if isinstance(field.reason, Wording) else Wording(low=field.reason, high=field.reason)
        has_sides = field.type != "text" and (field.type != "category" or field.ordered)
        drafts = {side: _draft(field, side) for side in _SIDES}
        return {"low": reason.low or "", "high": reason.high or "", "has_sides": has_sides, "drafts": drafts}


def actual_in_words(family: Family) -> str:
    return f"the {'share of' if isinstance(family, Binary) else 'mean'} {measured(family, per_unit=True)}"


def _brief(choice: Choice) -> Json:
    """Stated groups can name thousands of levels."""
    return choice.model_dump() | {"value": shorten(choice.value, _LONGEST_CHOICE, placeholder=" …")}


def _draft(field: Field, side: Side) -> str:
    value = float(field.type == "flag" and side == "high")
    message = adverse_message(field.model_copy(update={"reason": None, "special": ()}), value, "value", side)
    return message.replace(f"“{field.show(0)}”", "“…”") if field.type == "category" else message


def _label(row: Row) -> str:
    if row.groups and len(row.words) <= _MOST_NAMED:
        return f"{listing(row.groups)} ({listing(row.words)})"
    if row.groups:
        return f"{listing(row.groups, _MOST_NAMED)} ({len(row.words):,} levels)"
    return listing(row.words, _MOST_NAMED) if len(row.words) > _MOST_NAMED else row.label


def _cuts(rated: RatedInput, edges: list[float]) -> Json:
    """How the analyst can cut a one-way table."""
    if not rated.has_bands:
        return {"cut": "lookup" if rated.kind == "effect" else "levels"}
    return {
        "cut": "dates" if rated.is_date else "numbers",
        "edges": [edge_value(rated, edge) for edge in edges],
        "days_from": rated.source.measured_from if rated.kind == "distance" else None,
    }
