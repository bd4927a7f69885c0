"""The operations under `/predict`. Each has one type of response, so none offers a choice of `Accept`."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Mapping

from tabserve.api.openapi import policies
from tabserve.api.openapi.examples import Case, Example
from tabserve.api.openapi.guides import file_rules
from tabserve.api.openapi.rows import answer_schema, described, row_schema
from tabserve.api.query import FileQuery, Query
from tabserve.api.routes.predict import FAILED_HEADER, NOTES_HEADER, ROWS_HEADER, UNSCORABLE_HEADER
from tabserve.api.schemas import (
    ERROR_RESPONSES,
    INTEGER,
    TEXT,
    VERSION,
    Schema,
    array,
    invalid_input,
    json_content,
    record,
)
from tabserve.common.errors import Problem
from tabserve.common.frozen import Frozen

_IDENTITY = {"model": TEXT, "version": VERSION}
_FILE_HEADERS = {
    ROWS_HEADER: {"description": "The file's rows.", "schema": INTEGER},
    FAILED_HEADER: {"description": "Those with an `error`.", "schema": INTEGER},
    UNSCORABLE_HEADER: {"description": "Those that a policy could not decide, if any.", "schema": INTEGER},
    NOTES_HEADER: {
        "description": "What was guessed or left out in reading the file, if anything, percent-encoded.",
        "schema": {"type": "string"},
    },
    "X-Model-Version": {"description": "The version that answered.", "schema": INTEGER},
}


def paths(example: Example) -> Schema:
    name = example.model.name
    operations = {"": _row_operation, "/batch": _batch_operation, "/file": _file_operation}
    described = {}
    for suffix, operation in operations.items():
        naming = {"tags": [name], "operationId": f"predict{suffix.replace('/', '_')}_{name}"}
        described[f"/predict/{name}{suffix}"] = {"post": naming | operation(example)}
    return described


def _row_operation(example: Example) -> Schema:
    model = example.model
    plain = Case(example.row, model.identity | example.plain.answers()[0])
    explained = Case(example.row, model.identity | example.explained.answers()[0])
    cases = {
        "plain": ("An ordinary row", plain),
        "explained": ("The same, with explain=true", explained),
        "declined": ("A decline, with explain=true", example.declined),
        "warned": ("A row with a warning", example.warned),
    }
    request = json_content("One row.", row_schema(model))
    answer = json_content("The answer.", answer_schema(model, _IDENTITY))
    rows = request["content"]["application/json"]["examples"] = {}
    answers = answer["content"]["application/json"]["examples"] = {}
    for name, (summary, case) in cases.items():
        if case is not None:
            rows[name] = {"summary": summary, "value": case.row}
            answers[name] = {"summary": summary, "value": case.answer}
    return {
        "summary": "Predict one row",
        "description": policies.description(model),
        "parameters": _parameters(Query),
        "requestBody": request | {"required": True},
        "responses": _responses(answer, example.problems),
    }


def _batch_operation(example: Example) -> Schema:
    model = example.model
    schema = described(_IDENTITY | {"predictions": array(answer_schema(model, {}))})
    answers = model.identity | {"predictions": example.plain.answers()}
    problems = [problem.within(0) for problem in example.problems]
    return {
        "summary": "Predict many rows",
        "description": policies.batch_rules(model),
        "parameters": _parameters(Query),
        "requestBody": json_content("The rows.", array(row_schema(model)), [example.row]) | {"required": True},
        "responses": _responses(json_content("One answer a row, in order.", schema, answers), problems),
    }


def _file_operation(example: Example) -> Schema:
    added = {name: cells.tolist()[0] for name, cells in example.plain.table().items()}
    upload = record({"file": TEXT | {"format": "binary"}})
    content = {
        "text/csv": {"schema": TEXT, "example": _csv(example.row)},
        "multipart/form-data": {"schema": upload},
    }
    scored = {
        "description": "The table, with the answers added. A row without an answer gets an `error`.",
        "content": {"text/csv": {"schema": TEXT, "example": _csv(example.row, added)}},
        "headers": _FILE_HEADERS,
    }
    return {
        "summary": "Score a file",
        "description": file_rules(example.model),
        "parameters": _parameters(FileQuery),
        "requestBody": {"required": True, "content": content},
        "responses": _responses(scored, []),
    }


def _responses(success: Schema, problems: Iterable[Problem]) -> Schema:
    responses = {"200": success} | ERROR_RESPONSES
    del responses["401"]  # it is added where keys are on
    details = [problem.within("body").as_detail() for problem in problems]
    if details:
        responses["422"] = invalid_input(details)
    return responses


def _csv(*parts: Mapping[str, object]) -> str:
    """One row, with the parts side by side."""
    header = [name for part in parts for name in part]
    cells = [cell for part in parts for cell in part.values()]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, cells])
    return text.getvalue()


def _parameters(kind: type[Frozen]) -> list[Schema]:
    parameters = []
    for name, schema in kind.model_json_schema()["properties"].items():
        description = schema.pop("description")
        not_null = schema.get("anyOf", [schema])[0]
        parameters.append({"name": name, "in": "query", "description": description, "schema": not_null})
    about = "Such as a customer's id. While a canary has a share of the traffic, one key always meets one version."
    return [*parameters, {"name": "X-Routing-Key", "in": "header", "description": about, "schema": TEXT}]
