"""The pieces that the OpenAPI document is built from, and the errors that its routes share."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Any

Schema = dict[str, Any]

TEXT: Schema = {"type": "string"}
NUMBER: Schema = {"type": "number"}
INTEGER: Schema = {"type": "integer"}
FLAG: Schema = {"type": "boolean"}
VERSION: Schema = {"type": "integer", "minimum": 1}


def markdown_text(text: str) -> str:
    """Descriptions are rendered as Markdown, and a table's words must stay words."""
    return re.sub(r"([\\`*_\[\]<>&#|~])", r"\\\1", text)


def record(properties: Schema, optional: Collection[str] = ()) -> Schema:
    required = [name for name in properties if name not in optional]
    return {"type": "object", "properties": properties, "required": required}


def array(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def component(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def json_content(description: str, schema: Schema, example: object = None) -> Schema:
    """A response, or the body of a request."""
    media = {"schema": schema} if example is None else {"schema": schema, "example": example}
    return {"description": description, "content": {"application/json": media}}


_PROBLEM = record(
    {
        "type": TEXT,
        "loc": array({"type": ["string", "integer"]}),
        "msg": TEXT,
        "input": {},
        "ctx": record({"option": TEXT, "cause": TEXT}) | {"description": "The file option that would settle it."},
    },
    optional=["ctx"],
)
_REFUSALS = {
    "401": "The API key is missing or wrong.",
    "403": "The request comes from a foreign host name or web page.",
    "404": "There is no such model or version.",
    "408": "The body arrived too slowly.",
    "413": "The body, its number of rows or its answer is over the limit.",
    "415": "The body's compression is not supported.",
    "503": "The model cannot be loaded, or the server cannot take more work for now.",
}


def refusals(key: str) -> dict[str, Schema]:
    """By status, the errors whose body is one sentence under `key`."""
    schema = record({key: TEXT})
    return {status: json_content(cause, schema, {key: cause}) for status, cause in _REFUSALS.items()}


def invalid_input(example: list[Schema]) -> Schema:
    description = "Invalid input: each bad value is named, with what would be accepted."
    return json_content(description, record({"detail": array(_PROBLEM)}), {"detail": example})


_BAD_VERSION = {
    "type": "greater_than_equal",
    "loc": ["query", "version"],
    "msg": "Input should be greater than or equal to 1",
    "input": "0",
}
ERROR_RESPONSES = refusals("detail") | {"422": invalid_input([_BAD_VERSION])}
