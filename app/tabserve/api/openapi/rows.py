"""JSON Schemas of a model's rows and of its answers."""

from __future__ import annotations

import re
from collections.abc import Collection

from tabserve.api.openapi.meanings import KEYS, WARNINGS
from tabserve.api.schemas import INTEGER, NUMBER, TEXT, Schema, array, markdown_text, record
from tabserve.common.figures import figure, plain
from tabserve.families.shape import Shape, Slot
from tabserve.fields.field import Field
from tabserve.model.predictor import Predictor

_ROLES = {
    "protected": "Protected: it cannot change the answer.",
    "exposure": "The exposure: a model's prediction is proportional to it.",
}
_CODE_MEANINGS = [f"`{code}`: {text}" for code, text in WARNINGS.items()]
_CODE = TEXT | {"enum": list(WARNINGS), "description": " ".join(_CODE_MEANINGS)}
_REASON = {"field": TEXT, "value": {"type": ["number", "string", "boolean", "null"]}, "effect": NUMBER}


def row_schema(model: Predictor) -> Schema:
    properties = {field.name: field_schema(field) for field in model.fields}
    optional = [field.name for field in model.fields if not field.required]
    return record(properties, optional) | {"additionalProperties": False}


def field_schema(field: Field) -> Schema:
    """One type a field, as code generators need. Its other spellings are in the description."""
    if field.role in ("control", "ignored"):
        return {"description": "Accepted and ignored."}
    if field.role == "id":
        return {"description": "Names the case in the decision log. It cannot change the answer."}
    schema = _value_schema(field)
    if not field.required:
        schema = {"anyOf": [schema, {"type": "null"}]}
    if field.unit:
        schema["x-unit"] = field.unit
    return schema | {"description": markdown_text(_describe(field))}


def _value_schema(field: Field) -> Schema:
    if field.type == "flag":
        return {"type": "boolean"}
    if field.type == "date":
        return TEXT | {"format": "date-time" if field.has_time else "date"}
    if field.type == "category":
        labels = [level.label for level in field.listed]
        return TEXT | ({"examples": labels} if field.open else _enumeration(labels))
    if field.type == "text":
        return TEXT
    codes = field.special_values
    low = None if field.min is None else min([field.min, *codes])
    high = None if field.max is None else max([field.max, *codes])
    return {"type": field.type} | _limits(low, high)


def _enumeration(labels: list[str]) -> Schema:
    """Generators name each member by its letters and digits, which would make one of "A+" and "A-"."""
    stems = [re.sub(r"[\W_]+", "", label).upper() for label in labels]
    if len(set(stems)) == len(stems):
        return {"enum": labels}
    return {"enum": labels, "x-enum-varnames": [f"VALUE_{position}" for position in range(len(labels))]}


def _limits(least: float | None, most: float | None) -> Schema:
    limits = {"minimum": least, "maximum": most}
    return {key: plain(limit) for key, limit in limits.items() if limit is not None}


def _describe(field: Field) -> str:
    sentences = [field.description]
    if field.unit:
        sentences.append(f"Unit: {field.unit}.")
    if field.range and field.type != "flag":
        low, high = (_in_few_digits(field, end) for end in field.range)
        sentences.append(f"Trained on {low} to {high}.")
    codes = [f"{level.code} for {level.label}" for level in field.categories if level.code != level.label]
    if codes:
        sentences.append(f"The table's codes are accepted too: {', '.join(codes)}.")
    if field.special:
        meanings = ", ".join(f"{level.code} for {level.label}" for level in field.special)
        sentences.append(f"It takes {field.accepts}. The special codes are {meanings}.")
    if field.monotone:
        sentences.append(f"The answer is monotone {field.monotone} in this field.")
    sentences.append(_ROLES.get(field.role))
    if field.role == "exposure":
        sentences.append(f"{field.per_year:g} if not given.")
    return " ".join(filter(None, sentences))


def _in_few_digits(field: Field, value: float) -> object:
    shown = field.show(value)
    return figure(shown, 5) if isinstance(shown, float) else shown


def described(properties: Schema, optional: Collection[str] = ()) -> Schema:
    """A part of an answer, with the meaning of each key that has none yet."""
    meanings = {key: {"description": KEYS[key]} for key in properties if key in KEYS}
    return record({key: meanings.get(key, {}) | schema for key, schema in properties.items()}, optional)


_ADVERSE = {"code": TEXT, "message": TEXT}
_SOURCE = {"rule": INTEGER, "model": TEXT | {"description": "In a policy: the model that it comes from."}}
_EFFECT = _REASON | _SOURCE | {"factor": NUMBER, "points": NUMBER}
_LISTS = {
    "warnings": described({"field": TEXT, "code": _CODE, "message": TEXT}),
    "rules": INTEGER,
    "adverse_reasons": described(_EFFECT | _ADVERSE, optional=_EFFECT),
}
_EXPLANATION = {
    "explains": TEXT,
    "compared_with": TEXT,
    "baseline": NUMBER,
    "reasons": array(described(_EFFECT, optional=_EFFECT.keys() - _REASON.keys())),
    "adverse_reasons": array(_LISTS["adverse_reasons"]),
}


def answer_schema(model: Predictor, identity: Schema) -> Schema:
    own = _shape_schema(model.shape)["properties"]
    lists = {name: array(_LISTS[name]) for name in model.lists}
    explanation = {key: _EXPLANATION[key] for key in model.explanation_keys}
    return described(identity | own | lists | explanation, optional=explanation)


def _shape_schema(shape: Shape) -> Schema:
    # A pinned version may have other classes, so the keys that are their names are left open.
    parts = {key: _part_schema(part) for key, part in shape.items()}
    has_labels_as_keys = parts and all(isinstance(part, Slot) and part.column != key for key, part in shape.items())
    if has_labels_as_keys:
        return {"type": "object", "additionalProperties": next(iter(parts.values()))}
    return described(parts)


def _part_schema(part: Shape | Slot | str | float | None) -> Schema:
    if isinstance(part, dict):
        return _shape_schema(part)
    if isinstance(part, Slot):
        schema = TEXT | {"examples": list(part.labels)} if part.labels else NUMBER | _limits(part.min, part.max)
        return schema | {"type": [schema["type"], "null"]} if part.optional else schema
    if isinstance(part, int):
        return INTEGER
    return NUMBER if isinstance(part, float) else {"type": ["string", "null"]}
