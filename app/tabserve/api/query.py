"""Query parameters of the prediction routes."""

from __future__ import annotations

from difflib import get_close_matches
from typing import TypeVar
from urllib.parse import parse_qsl

from pydantic import Field, ValidationError
from pydantic_core import ErrorDetails

from tabserve.api.errors import BadQuery
from tabserve.common.errors import Problem, shorten
from tabserve.common.frozen import Frozen
from tabserve.tables.options import ReadOptions


class Query(Frozen):
    explain: bool = Field(False, description="Add each field's effect on the answer.")
    version: int | None = Field(None, ge=1, description="Use this stored version rather than the live one.")
    monitor: bool = Field(True, description="Set to false to keep trial rows out of drift and the decision log.")


class FileQuery(ReadOptions):
    prefix: str = Field("", max_length=100, description="Put this before the names of the columns that scoring adds.")


_NAMES = {*Query.model_fields, *FileQuery.model_fields}
NO_QUERY = Query.model_validate({})
Parameters = TypeVar("Parameters", bound=Frozen)


def parse_query(query_string: bytes, kind: type[Parameters]) -> Parameters:
    given = dict(parse_qsl(query_string.decode(errors="replace"), keep_blank_values=True))
    # Other programs may add parameters of their own, but a misspelt one must not be passed over.
    for name in list(given.keys() - _NAMES)[:20]:
        if close := get_close_matches(name[:30].lower(), _NAMES, 1, 0.75):
            message = f"There is no parameter '{shorten(name)}'. Did you mean '{close[0]}'?"
            raise BadQuery([Problem("unknown_parameter", (shorten(name),), message)])
    known = {name: given[name] for name in kind.model_fields if name in given}
    try:
        return kind.model_validate(known)
    except ValidationError as error:
        raise BadQuery([_problem(each) for each in error.errors()]) from None


def _problem(error: ErrorDetails) -> Problem:
    message = f"{error['loc'][0]}: {error['msg']}."
    return Problem(error["type"], error["loc"], message, error["input"])
