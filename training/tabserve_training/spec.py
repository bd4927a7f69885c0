"""`model.toml`: what to train, and on which table."""

from __future__ import annotations

import tomllib
from collections import Counter
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from tabserve.model.errors import TabserveError, listing
from tabserve.model.fields import Direction, FieldType, Level, Record, Role, Task
from tabserve.model.names import category_key, did_you_mean, fold, snake_case
from tabserve.tables.options import ReadOptions
from tabserve_training.recipes import Recipe

SPEC_FILE = "model.toml"
LARGEST = 1e30  # training runs in single precision

Limit = Annotated[float, Field(ge=-LARGEST * 10, le=LARGEST * 10)]
Code = Annotated[str, BeforeValidator(lambda code: str(code) if isinstance(code, int | float) else code)]


class SpecError(TabserveError):
    """A spec is invalid, or does not fit its table."""


class TableSpec(ReadOptions):
    path: str | None = None
    url: str | None = Field(None, pattern="^https?://")
    sha256: str | None = Field(None, pattern="^[0-9a-fA-F]{64}$")
    columns: tuple[str, ...] = ()
    group: str | None = None
    credit: str | None = None
    description: str | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.path and self.url:
            raise ValueError("give either path or url, not both")
        if self.url and not self.sha256:
            raise ValueError("a url needs the file's sha256")
        return self


class _Described(Record):
    unit: str | None = None
    description: str | None = None
    min: Limit | None = None
    max: Limit | None = None
    labels: dict[str, Code] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.min is not None and self.max is not None and self.min >= self.max:
            raise ValueError(f"min ({self.min:g}) must be below max ({self.max:g})")
        spellings = Counter(key for pair in self.labels.items() for key in set(map(category_key, pair)))
        if twice := [key for key, count in spellings.items() if count > 1]:
            raise ValueError(f"labels must tell the codes apart, but {listing(twice)} could mean more than one")
        return self


class TargetSpec(_Described):
    column: str
    task: Task | None = None
    positive: Code | None = None
    threshold: float = Field(0.5, gt=0, lt=1)


class FieldSpec(_Described):
    column: str | None = None
    type: FieldType = "number"
    role: Role = "input"
    optional: bool | None = None
    categories: tuple[Code, ...] | None = None
    open: bool | None = None
    monotone: Direction | None = None
    example: bool | int | float | str | date | None = None

    @model_validator(mode="after")
    def _fits_type(self) -> Self:
        if self.monotone and self.type in ("category", "date"):
            raise ValueError(f"a {self.type} cannot be monotone: only a number, an integer or a flag can")
        if self.type != "category" and self.role != "ignored" and (self.labels or self.categories or self.open):
            raise ValueError('labels, categories and open need type = "category"')
        return self

    @property
    def levels(self) -> list[Level]:
        by_key = {category_key(code): Level(code=code, label=code) for code in self.categories or ()}
        by_key |= {category_key(code): Level(code=code, label=label) for code, label in self.labels.items()}
        return list(by_key.values())


class Spec(Record):
    title: str | None = None
    description: str = ""
    table: TableSpec = TableSpec()
    target: TargetSpec
    fields: dict[str, FieldSpec]
    recipes: dict[str, Recipe] = Field(default_factory=dict)

    def column_of(self, name: str) -> str:
        return self.fields[name].column or name

    @model_validator(mode="after")
    def _usable_fields(self) -> Self:
        if not any(field.role == "input" for field in self.fields.values()):
            raise ValueError("no field is an input")
        if odd := [name for name in self.fields if not name or snake_case(name) != name]:
            raise ValueError(
                f"field names are snake_case, with the table's spelling in 'column': rename {listing(odd)}"
            )
        columns = Counter(fold(column) for column in (self.target.column, *map(self.column_of, self.fields)))
        if twice := [column for column, count in columns.items() if count > 1]:
            raise ValueError(f"each column can be the target or one field, but {listing(twice)} is used twice")
        return self


def load_spec(path: Path) -> Spec:
    return parse_spec(read_spec_text(path), path)


def read_spec_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeError:
        raise SpecError(f"{path} must be saved as UTF-8.") from None


def parse_spec(text: str, path: Path) -> Spec:
    try:
        return Spec.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise SpecError(f"{path} is not valid TOML: {error}.") from None
    except RecursionError:
        raise SpecError(f"{path} is nested too deeply to be a spec.") from None
    except ValidationError as error:
        raise SpecError("\n  ".join([f"{path} is invalid:", *map(_explain, error.errors())])) from None


def _explain(problem: Any) -> str:
    place = ".".join(map(str, problem["loc"])) or "the spec"
    if problem["type"] != "extra_forbidden":
        return f"{place}: {problem['msg'].removeprefix('Value error, ')}"
    sections: dict[str, type[Record]] = {
        "table": TableSpec,
        "target": TargetSpec,
        "fields": FieldSpec,
        "recipes": Recipe,
    }
    keys = list(sections.get(problem["loc"][0], Spec).model_fields)
    hint = did_you_mean(str(problem["loc"][-1]), keys) or f" The keys are {listing(keys, 40)}."
    return f"{place}: unknown key.{hint}"
