"""Guessing which way each field moves the answer, and which fields do not move it at all."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.errors import listing
from tabserve.common.names import category_key
from tabserve.features.distance import Distances
from tabserve.fields.field import Field
from tabserve_training.data.dataset import Dataset
from tabserve_training.data.levels import MANY_LEVELS
from tabserve_training.data.target.stakes import without_large_losses
from tabserve_training.inference.effects.signals import Signals, Trend
from tabserve_training.inference.effects.vetoes import vetoed
from tabserve_training.inference.orders import are_numbered_codes, spelt_order
from tabserve_training.size import Size

_CLEAR = 2.0  # standard errors
_FAINT = 1.0
_VERY_CLEAR = 3.0
_FEWEST_EVENTS = 50  # with fewer, even a strong effect can look like noise
_SMALL_POOL = 0.01
_GAP = " (gap)"


def infer_effects(
    dataset: Dataset, settled: Collection[str], required: Collection[str]
) -> tuple[dict[str, dict[str, Any]], list[str]]:
    """The keys that say so for each field of a new spec but the `settled` ones, and notes for the user."""
    outcomes = without_large_losses(dataset.outcomes)
    signals = Signals(outcomes)
    columns, orders = _columns(dataset)
    fields = [field for field in dataset.inputs if field.name not in settled and _is_open_to_guess(field)]
    guesses = _guesses(signals, fields, columns, orders)
    if dataset.events < _FEWEST_EVENTS or list(guesses.values()).count(0) == len(dataset.inputs):
        guesses = {name: sign for name, sign in guesses.items() if sign}
    marks = _marks_of_gaps(dataset, columns, guesses.keys() - required)
    guesses |= {name: sign for name, trend in signals.trends(marks).items() if (sign := _sign_of_gap(trend))}
    vetoes = vetoed(dataset, outcomes, _with_marks(columns, marks), guesses) if guesses else []
    costly = {name: guesses.pop(name) for name in vetoes}

    changes = {field.name: _keys(field, guesses, orders) for field in fields if field.name in guesses}
    wide = [field for field in fields if field.name not in guesses and _is_wide(field, columns[field.name])]
    if wide and Size.of(dataset).is_mostly_luck:  # some level of so many is then bound to be lucky
        changes |= {field.name: {"many_levels": True, "categories": None, "open": None} for field in wide}
    turning = [f"'{field.column}'" for field in fields if costly.get(field.name)]
    note = f"Left free to go both ways, since one direction cost accuracy on held-out rows: {listing(turning, 40)}."
    return changes, [note] if turning else []


def _is_open_to_guess(field: Field) -> bool:
    """Later rows decide what an event's date does, and the effects of many levels are shrunk by their own evidence."""
    if field.type == "date":
        return field.measured_from is not None
    return field.type != "text" and not field.is_event and not field.many_levels


def _is_wide(field: Field, positions: Floats) -> bool:
    """With many levels, and nothing that rating each alone would lose: a large pool, or look-alikes kept apart."""
    count = len(field.categories)
    has_look_alikes = len({category_key(level.code) for level in field.categories}) < count
    return count > MANY_LEVELS and not has_look_alikes and np.mean(positions == count) < _SMALL_POOL


def _columns(dataset: Dataset) -> tuple[dict[str, Floats], dict[str, list[str]]]:
    """Each field's values as they might be ranked, and the orders that categories spell."""
    columns, orders = {}, {}
    for field, values in zip(dataset.inputs, Distances(dataset.inputs).measure(dataset.values).T, strict=True):
        if order := _order(field, values):
            orders[field.name] = order
            columns[field.name] = _in_order(field, values, order)
        elif field.type != "text":
            columns[field.name] = values
    return columns, orders


def _marks_of_gaps(dataset: Dataset, columns: dict[str, Floats], guessed: Collection[str]) -> dict[str, Floats]:
    """For the fields with a guess. A gap may mean "never", as in the months since the last arrears."""
    optional = [field for field in dataset.inputs if field.name in guessed and field.optional]
    names = [field.name for field in optional if not field.special]  # codes are gaps here too
    return {name + _GAP: np.isnan(columns[name]).astype(float) for name in names}


def _sign_of_gap(trend: Trend) -> int:
    return int(np.sign(trend.alone)) if abs(trend.alone) >= _CLEAR else 0


def _with_marks(columns: dict[str, Floats], marks: dict[str, Floats]) -> dict[str, Floats]:
    """As a learner reads them: where a gap is marked, the median stands in."""
    filled = {}
    for name, values in columns.items():
        filled[name] = np.nan_to_num(values, nan=float(np.nanmedian(values))) if name + _GAP in marks else values
    return filled | marks


def _guesses(
    signals: Signals, fields: list[Field], columns: dict[str, Floats], orders: Collection[str]
) -> dict[str, int]:
    """The sign of each field that shows one, and 0 for each that shows nothing."""
    trends = signals.trends({field.name: columns[field.name] for field in fields if _has_ranks(field, orders)})
    guesses = {}
    for field in fields:
        values = columns[field.name]
        if field.type == "category":
            sign = _category_sign(signals, values, trends.get(field.name))
        else:
            sign = _number_sign(signals, values, trends[field.name])
        if sign is not None:
            guesses[field.name] = sign
    return guesses


def _has_ranks(field: Field, orders: Collection[str]) -> bool:
    return field.type != "category" or field.name in orders


def _number_sign(signals: Signals, values: Floats, trend: Trend) -> int | None:
    sign = 1 if trend.alone > 0 else -1
    bands = signals.of_number(values)
    if bands.turn_against(sign):
        return None
    # The other fields may confirm a faint trend, but never turn it: beside a grade that already counts them,
    # arrears can seem to help.
    is_confirmed = abs(trend.alone) >= _FAINT and sign * trend.beside_others >= _VERY_CLEAR
    return sign if abs(trend.alone) >= _CLEAR or is_confirmed or bands.differ else 0


def _category_sign(signals: Signals, positions: Floats, trend: Trend | None) -> int | None:
    """Lettered levels may be mere codes, such as regions, so their trend must be very clear."""
    if trend and abs(trend.alone) >= _VERY_CLEAR:
        return _number_sign(signals, positions, trend)
    return None if signals.of_category(positions).differ else 0


def _order(field: Field, positions: Floats) -> list[str] | None:
    has_pooled_levels = (positions == len(field.categories)).any()
    if field.type != "category" or has_pooled_levels:
        return None
    levels = [level.code for level in field.categories]
    return None if are_numbered_codes(levels) else spelt_order(levels)


def _in_order(field: Field, positions: Floats, order: list[str]) -> Floats:
    places = [order.index(level.code) for level in field.categories]
    return np.interp(positions, range(len(places)), places)


def _keys(field: Field, guesses: dict[str, int], orders: dict[str, list[str]]) -> dict[str, Any]:
    sign = guesses[field.name]
    keys: dict[str, Any] = {"monotone": "increasing" if sign > 0 else "decreasing"} if sign else {"flat": True}
    if sign and field.name in orders:
        keys |= {"ordered": True, "categories": tuple(orders[field.name]), "open": None}
    if sign_of_gap := guesses.get(field.name + _GAP):
        keys["gap_effect"] = "raises" if sign_of_gap > 0 else "lowers"
    return keys
