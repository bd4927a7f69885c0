"""Query parameters of the prediction routes."""

from __future__ import annotations

from typing import TypeVar
from urllib.parse import parse_qsl

from pydantic import Field, ValidationError
from pydantic_core import ErrorDetails

from tabserve.api.errors import BadQuery
from tabserve.common.errors import Problem, listing, shorten
from tabserve.common.frozen import Frozen
from tabserve.common.names import did_you_mean
from tabserve.tables.options import QueryOptions


class Query(Frozen):
    explain: bool = Field(False, description="Add each field's effect on the answer.")
    version: int | None = Field(None, ge=1, description="Use this stored version rather than the live one.")
    monitor: bool = Field(True, description="Set to false to mark the rows as trials, which stay out of drift.")


class FileQuery(QueryOptions, Query):
    prefix: str = Field("", max_length=100, description="Put this before the names of the columns that scoring adds.")


NO_QUERY = Query.model_validate({})
Parameters = TypeVar("Parameters", bound=Frozen)


def parse_query(query_string: bytes, kind: type[Parameters]) -> Parameters:
    given = dict(parse_qsl(query_string.decode(errors="replace"), keep_blank_values=True))
    for name in given:
        if name not in kind.model_fields:
            raise BadQuery([_unknown(name, list(kind.model_fields))])
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        raise BadQuery([_problem(each) for each in error.errors()]) from None


def _unknown(name: str, known: list[str]) -> Problem:
    message = f"There is no parameter '{shorten(name)}'.{did_you_mean(name, known)} This route takes {listing(known)}."
    return Problem("unknown_parameter", (shorten(name),), message)


def _problem(error: ErrorDetails) -> Problem:
    message = f"{error['loc'][0]}: {error['msg']}."
    return Problem(error["type"], error["loc"], message, error["input"])
