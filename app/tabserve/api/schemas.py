"""JSON Schemas of a model's requests and answers."""

from __future__ import annotations

import re
from typing import Any

from tabserve.common.figures import plain
from tabserve.families.shape import Shape, Slot
from tabserve.fields.field import Field
from tabserve.store.stored import StoredModel

Schema = dict[str, Any]
_TEXT, _NUMBER = {"type": "string"}, {"type": "number"}


def markdown_text(text: str) -> str:
    """Descriptions are rendered as Markdown, and a table's words must stay words."""
    return re.sub(r"([\\`*_\[\]<>&#|~])", r"\\\1", text)


def record(properties: Schema, optional: tuple[str, ...] = ()) -> Schema:
    return {"type": "object", "properties": properties, "required": [n for n in properties if n not in optional]}


def array(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def json_content(description: str, schema: Schema) -> Schema:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


_PROBLEM = record({"type": _TEXT, "loc": array({"type": ["string", "integer"]}), "msg": _TEXT, "input": {}})
ERROR_RESPONSES = {
    status: json_content(description, record({"detail": array(_PROBLEM) if status == "422" else _TEXT}))
    for status, description in {
        "404": "No such model or version.",
        "413": "The body or its number of rows is over the limit.",
        "415": "The body's compression is not supported.",
        "422": "Invalid input: each bad field is named, with what would be accepted.",
        "503": "The model cannot be loaded, or too much work is queued. See `Retry-After`.",
    }.items()
}


def request_schema(model: StoredModel) -> Schema:
    fields = model.manifest.fields
    schema = record({f.name: _field_schema(f) for f in fields}, tuple(f.name for f in fields if not f.required))
    return schema | {"title": f"{model.name} row", "additionalProperties": False, "examples": [model.example]}


def _field_schema(field: Field) -> Schema:
    if field.role == "ignored":
        return {"description": "Accepted and ignored."}
    schema: Schema
    if field.type == "flag":
        schema = {"type": ["boolean", "integer"], "enum": [True, False, 1, 0]}
    elif field.type == "date":
        schema = {"type": ["string"], "format": "date-time" if field.has_time else "date"}
    elif field.type == "category":
        spellings: list[object] = [level.label for level in field.categories]
        spellings += [level.code for level in field.categories if level.code != level.label]
        codes = [int(level.code) for level in field.categories if re.fullmatch("0|-?[1-9][0-9]{0,14}", level.code)]
        schema = {"type": ["string", "integer"] if codes else ["string"]}
        schema |= {"examples": spellings} if field.open else {"enum": spellings + codes}
    else:
        limits = {"minimum": field.min, "maximum": field.max}
        schema = {"type": [field.type]} | {key: plain(limit) for key, limit in limits.items() if limit is not None}
    if not field.required:
        schema["type"].append("null")
        schema.get("enum", []).append(None)
    if len(schema["type"]) == 1:
        schema["type"] = schema["type"][0]
    return schema | {"description": _describe(field)} | ({"x-unit": field.unit} if field.unit else {})


def _describe(field: Field) -> str:
    sentences = [field.description, field.unit and f"Unit: {field.unit}."]
    if field.range and field.type != "flag":
        sentences.append("Trained on {} to {}.".format(*map(field.show, field.range)))
    if field.monotone:
        sentences.append(f"The answer is monotone {field.monotone} in this field.")
    if field.role == "protected":
        sentences.append("Protected: it cannot change the answer.")
    return markdown_text(" ".join(filter(None, sentences)))


def answer_schema(model: StoredModel, *, with_identity: bool) -> Schema:
    properties: Schema = identity_properties(model) if with_identity else {}
    properties |= _shape_schema(model.shape)["properties"]
    codes = {"type": "string", "enum": ["missing", "out_of_range", "unseen_category"]}
    properties["warnings"] = array(record({"field": _TEXT, "code": codes, "message": _TEXT}))
    reason = record({"field": _TEXT, "value": {"type": ["number", "string", "boolean", "null"]}, "effect": _NUMBER})
    explanation = {"explains": _TEXT, "baseline": _NUMBER, "reasons": array(reason)}
    return record(properties | explanation, tuple(explanation))


def _shape_schema(part: Shape | Slot | str | float | None) -> Schema:
    # A pinned version may have other classes and fields, so their names are examples and not enumerations.
    if isinstance(part, dict):
        properties = {key: _shape_schema(inner) for key, inner in part.items()}
        shares = tuple(key for key, inner in part.items() if isinstance(inner, Slot) and inner.column != key)
        return record(properties, shares)
    if not isinstance(part, Slot):
        return _NUMBER if isinstance(part, float) else {"type": ["string", "null"], "examples": [part]}
    if part.labels:
        return _TEXT | {"examples": list(part.labels)}
    limits = {"minimum": part.min, "maximum": part.max}
    return _NUMBER | {key: limit for key, limit in limits.items() if limit is not None}


def identity_properties(model: StoredModel) -> Schema:
    return {"model": {"type": "string", "const": model.name}, "version": {"type": "integer", "minimum": 1}}
