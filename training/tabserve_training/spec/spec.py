"""`model.toml`: what to train, and on which table."""

from __future__ import annotations

from collections import Counter
from typing import Self

from pydantic import Field, model_validator

from tabserve.common.errors import TabserveError, listing
from tabserve.common.frozen import Frozen
from tabserve.common.names import fold, snake_case
from tabserve.families.target import Task
from tabserve.tables.options import ReadOptions
from tabserve_training.spec.fields import Code, Described, FieldSpec
from tabserve_training.spec.recipes import Recipe

SPEC_FILE = "model.toml"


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


class TargetSpec(Described):
    column: str
    task: Task | None = None
    positive: Code | None = None
    threshold: float = Field(0.5, gt=0, lt=1)


class Spec(Frozen):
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
