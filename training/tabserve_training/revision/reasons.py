"""The reasons that a decline can get, for a report that has no declines to count."""

from __future__ import annotations

from collections.abc import Iterator

from tabserve.common.arrays import Tensors
from tabserve.common.summary_table import SummaryTable
from tabserve.families.binary import POSITIVE
from tabserve.fields.field import Field
from tabserve.reasons.wording import Side, adverse_message
from tabserve.store.manifest import Manifest
from tabserve.tariffs.book import RateBook


def possible_reasons(manifest: Manifest, tensors: Tensors) -> SummaryTable:
    about = "Of the fields that can be cited. Any but the spec's own reason is a draft, as a gap's or a code's is."
    table = SummaryTable("The wording of reasons", about, ["Field", "Code", "Wording"])
    used = _used(manifest, tensors)
    inputs = [field for field in manifest.fields if field.role in ("input", "derived") and field.can_be_cited]
    cited = {field.cite for field in inputs if field.name in used}
    is_rise_adverse = manifest.target.adverse == manifest.target.labels[POSITIVE]
    for field in inputs:
        if field.cite and field.name in used:
            table.add(field.shown_title, "", f"Cited as {field.cite}.")
        elif field.name in used | cited:
            messages = dict.fromkeys(_messages(field, is_rise_adverse))
            table.add(field.shown_title, field.reason_code or field.name, " ".join(messages))
    return table


def citable_fields(manifest: Manifest, tensors: Tensors) -> list[Field]:
    """Those that a decline can name."""
    used = _used(manifest, tensors)
    named = {field.cite or field.name for field in manifest.fields if field.name in used and field.can_be_cited}
    return [field for field in manifest.fields if field.name in named]


def _used(manifest: Manifest, tensors: Tensors) -> set[str]:
    if book := RateBook.of(manifest, tensors):
        return {each.source.name for each in book.used_inputs}

    def has_effect(field: Field) -> bool:
        is_held_still = field.flat or (field.type == "date" and not field.date_parts)
        return not is_held_still or field.optional or bool(field.special)

    return {field.name for field in manifest.fields if field.role in ("input", "derived") and has_effect(field)}


def _messages(field: Field, is_rise_adverse: bool) -> Iterator[str]:
    """For each way in which a value can fall short."""
    sides: list[Side] = ["low", "high"]
    if field.monotone:
        sides = ["high" if (field.monotone == "increasing") == is_rise_adverse else "low"]
    for side in sides:
        message = adverse_message(field, float(field.type == "flag" and side == "high"), "value", side)
        yield message.replace(f"“{field.show(0)}”", "“…”") if field.type == "category" else message
