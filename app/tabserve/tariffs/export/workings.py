"""From a row's fields to a rating table's answers, in SQL or in a spreadsheet's formulas."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from tabserve.families import family_of
from tabserve.fields.field import OTHER, Field
from tabserve.formulas.tree import WITH_CODES
from tabserve.tariffs.book import RateBook
from tabserve.tariffs.export.arithmetic import Value
from tabserve.tariffs.export.language import Language
from tabserve.tariffs.export.translation import translated
from tabserve.tariffs.inputs import MISSING, RatedInput, level_words

POINTS = "points"
RATE = "rate"
PREDICTION = "prediction"
_FARTHEST_LOGIT = 40  # past it, a probability rounds to 0 or 1


@dataclass(frozen=True)
class Reading:
    """What chooses a row of a table."""

    field: Field
    """As the row is read, which in a policy may be with more marks for a gap than the model has."""
    number: str
    """That of a band, a special code, a flag or a part of a date. A category has none."""


class Engine(Protocol):
    language: Language
    is_editable: bool
    """Whether the cells may change after the export."""

    def read(self, field: Field) -> str:
        """The field's inner value, but a category's word for its position."""

    def accepts(self, field: Field) -> str | None:
        """The condition on which the field's value is not refused, if there is one."""

    def is_gap(self, field: Field) -> str: ...

    def constant(self, name: str, value: float) -> str:
        """One of a policy's, in the one place where it can be changed."""

    def month(self, field: Field) -> str:
        """Of a date, from 0 for January."""

    def total(self, book: RateBook, label: str, readings: Mapping[str, Reading], accepted: str) -> str:
        """The base with a cell of each table, where the row is accepted."""


def operands(engine: Engine, fields: Sequence[Field]) -> dict[str, Value]:
    """The fields as formulas read them."""
    to = engine.language
    values = {}
    for field in fields:
        own = engine.read(field)
        if field.role == "exposure":
            own = to.define(f"{field.name} or default", to.choose([(to.is_gap(own), to.number(field.per_year))], own))
        for level, word in zip(field.categories, level_words(field), strict=False):
            if level.label == OTHER:  # formulas go by the label, which is also that of the pooled levels
                own = to.define(
                    f"{field.name} pooled", to.choose([(to.is_word(own, to.text(word)), to.text(OTHER))], own)
                )
        is_whole = field.type in ("integer", "flag") or (field.type == "date" and not field.has_time)
        if field.special:
            values[field.name + WITH_CODES] = Value(own)
            is_code = to.any_of(*(f"{own} = {to.number(code)}" for code in field.special_values))
            own = to.define(f"{field.name} without codes", to.choose([(is_code, to.gap)], own))
        values[field.name] = Value(own, is_whole=is_whole, is_double=field.type != "flag")
    return values


def tariff_answers(engine: Engine, book: RateBook, fields: Sequence[Field], label: str = "") -> dict[str, str]:
    """By name, each a gap for a row that the model refuses. `fields` are those that it is given.

    `label` tells its steps from those of a policy's other models.
    """
    to = engine.language
    by_name = {field.name: field for field in fields}
    exposure = book.exposure if book.exposure and book.exposure.name in by_name else None
    needed = {name for formula in book.formulas.values() for name in formula.names}
    needed |= {book.target.offset or "", exposure.name if exposure else ""}
    values = operands(engine, [field for field in fields if field.name in needed])
    for name, formula in book.formulas.items():
        values[name] = translated(to, name, formula, values)

    readings = {}
    for rated in book.used_inputs:
        number = to.gap if rated.source.type == "category" else _number(engine, book, rated, by_name, values)
        readings[rated.name] = Reading(by_name.get(rated.source.name, rated.source), number)
    total = engine.total(book, label, readings, accepted(engine, fields))
    if book.tariff.points:
        return _scorecard_answers(to, book, total, label)

    rate = _rounded(to, book, _within_limits(engine, book, total, label))
    factors = [values[book.target.offset].text] if book.target.offset else []
    rate = to.unless_gap([total], " * ".join([rate, *factors]))
    rate = to.define(f"{label} rate", rate, "To the model's last digit.")
    if exposure is None:
        return {PREDICTION: rate}
    years = values[exposure.name].text
    if exposure.per_year != 1:
        years = f"({years} / {to.number(exposure.per_year)})"
    return {RATE: rate, PREDICTION: to.unless_gap([rate], f"{rate} * {years}")}


def accepted(engine: Engine, fields: Sequence[Field]) -> str:
    return engine.language.all_of(*filter(None, map(engine.accepts, fields)))


def _number(
    engine: Engine, book: RateBook, rated: RatedInput, fields: Mapping[str, Field], values: Mapping[str, Value]
) -> str:
    to = engine.language
    source = rated.source
    own = values[source.name].text if source.role == "derived" else engine.read(fields[source.name])
    number, parts = own, [own]
    days = to.floor(own)
    if source.role == "derived":
        assert source.min is not None and source.max is not None
        low, high = to.number(source.min), to.number(source.max)
        number = to.choose([(f"{own} < {low}", low), (f"{own} > {high}", high)], own)
    elif rated.kind == "distance":
        assert source.measured_from is not None
        parts.append(engine.read(fields[source.measured_from]))
        number = " - ".join(parts)
    elif rated.kind == "weekday":
        number = f"{days} + 3 - 7 * {to.floor(f'({days} + 3) / 7')}"  # 1970 began on a Thursday
    elif rated.kind == "month":
        number = engine.month(fields[source.name])
    elif rated.kind == "clock":
        number = to.floor(f"({own} - {days}) * 24 + {to.number(1e-6)}")

    may_be_gap = source.optional or source.role == "derived" or rated.kind == "distance"
    if may_be_gap and MISSING not in rated.words:
        fill = book.fill(rated)
        for_gap = to.number(fill if rated.has_bands else math.floor(fill))
    elif number == own:
        return own
    else:
        for_gap = to.gap
    return to.define(f"{rated.name} rated", to.choose([(to.any_of(*map(to.is_gap, parts)), for_gap)], number))


def _within_limits(engine: Engine, book: RateBook, total: str, label: str) -> str:
    """Most tables cannot reach the model's limits, and are plainer without them."""
    to = engine.language
    combine = math.prod if book.tariff.unit == "factor" else math.fsum
    least, most = (combine([book.tariff.base, *(end(page.table.cells) for page in book.pages)]) for end in (min, max))
    low, high = book.limits()
    cases = []
    if low is not None and (engine.is_editable or least < low):
        cases.append((f"{total} < {to.number(low)}", to.number(low)))
    if high is not None and (engine.is_editable or most > high):
        cases.append((f"{total} > {to.number(high)}", to.number(high)))
    return to.define(f"{label} within limits", to.unless_gap([total], to.choose(cases, total))) if cases else total


def _rounded(to: Language, book: RateBook, number: str) -> str:
    """To the model's last digit, so that a rule or a price that is built on it is the same too."""
    pipeline = book.definition.pipeline
    last_digit = family_of(book.target).link(pipeline.calibration, pipeline.target_scale).last_digit
    steps = to.number(float(f"{1 / last_digit:.1g}"))
    return f"{to.floor(f'{number} * {steps} + 0.5')} / {steps}"


def _scorecard_answers(to: Language, book: RateBook, total: str, label: str) -> dict[str, str]:
    scale = book.tariff.points
    assert scale is not None
    negative, positive = book.target.labels
    logit = f"({total} - {to.number(scale.even)}) / {to.number(scale.per_logit)}"
    logit = to.define(f"{label} logit", to.unless_gap([total], logit))
    cases = [(f"{logit} > {_FARTHEST_LOGIT}", "1"), (f"{logit} < -{_FARTHEST_LOGIT}", "0")]
    probability = to.choose(cases, _rounded(to, book, f"1 / (1 + EXP(0 - {logit}))"))
    probability = to.define(f"{label} probability", to.unless_gap([total], probability))
    cases = [
        (to.if_given([total], f"{probability} {symbol} {to.number(book.target.threshold)}"), to.text(answer))
        for symbol, answer in ((">=", positive), ("<", negative))
    ]
    other = to.unless_gap([total], _rounded(to, book, f"(1 - {probability})"))
    probabilities = {f"probability_{positive}": probability, f"probability_{negative}": other}
    return {POINTS: total, **probabilities, PREDICTION: to.choose(cases, to.gap)}
