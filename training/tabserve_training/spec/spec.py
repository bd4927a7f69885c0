"""`model.toml`: what to train, and on which table."""

from __future__ import annotations

from collections import Counter
from datetime import date
from functools import lru_cache
from typing import Annotated, Final, Literal, Self

from pydantic import Field, model_validator

from tabserve.common.errors import TabserveError, listing
from tabserve.common.frozen import Frozen
from tabserve.common.names import HeaderIndex, did_you_mean, fold, snake_case
from tabserve.families import FAMILIES
from tabserve.families.target import Task
from tabserve.fields.field import ExposureUnit
from tabserve.tables.options import ReadOptions
from tabserve_training.spec.claims import ClaimsSpec, PartSpec
from tabserve_training.spec.fields import LARGEST, Code, Described, FieldSpec
from tabserve_training.spec.rating import RatingSpec
from tabserve_training.spec.recipes import Recipe

SPEC_FILE = "model.toml"
AUTO: Final = "auto"
_header_index = lru_cache(8)(
    HeaderIndex
)  # the exposure is looked up once for each field, of which there may be hundreds
REGRESSION_FAMILIES = [name for name, family in FAMILIES.items() if family.task == "regression"]


class SpecError(TabserveError):
    """A spec is invalid, or does not fit its table."""


class TableSpec(ReadOptions):
    path: str | None = None
    url: str | None = Field(None, pattern="^https?://")
    sha256: str | None = Field(None, pattern="^[0-9a-fA-F]{64}$")
    columns: tuple[str, ...] = ()
    group: str | None = None
    weight: str | None = None
    count: str | None = None
    time: str | None = None
    where: str | None = None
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
    adverse: Code | None = None
    is_credit: bool | None = None
    """Whether two classes are a credit outcome. Without it, the names of the columns say."""
    threshold: Annotated[float, Field(gt=0, lt=1)] | Literal["auto"] = 0.5
    family: str | None = None
    power: float | None = Field(None, gt=1, lt=2)
    exposure: str | None = None
    exposure_unit: ExposureUnit | None = None
    offset: str | None = None
    cap: float | None = Field(None, gt=0, le=LARGEST)
    blank: Literal["zero", "unknown"] | None = None
    develop: dict[str, Annotated[float, Field(ge=0.1, le=100)]] = Field(default_factory=dict)
    trend: float | None = Field(None, ge=-50, le=100)
    as_of: date | None = None

    @property
    def implies_regression(self) -> bool:
        return bool(self.family or self.exposure or self.exposure_unit or self.offset or self.cap)

    @model_validator(mode="after")
    def _fits_task(self) -> Self:
        if self.family is not None and self.family not in REGRESSION_FAMILIES:
            raise ValueError(f"family must be one of {listing(REGRESSION_FAMILIES)}, not '{self.family}'")
        if self.implies_regression and self.task not in (None, "regression"):
            raise ValueError(f"family, exposure, offset and cap are for a regression, not for a {self.task} target")
        if self.power is not None and self.family != "tweedie":
            raise ValueError('power needs family = "tweedie"')
        if (self.trend is None) != (self.as_of is None):
            raise ValueError("trend and as_of go together: give --trend PERCENT, which may be 0, and --as-of DATE")
        return self


class Spec(Frozen):
    title: str | None = None
    description: str = ""
    guess: bool = False
    """Whether training guesses the directions and gaps that the fields leave open."""
    table: TableSpec = TableSpec()
    claims: ClaimsSpec | None = None
    part: PartSpec | None = None
    target: TargetSpec
    fields: dict[str, FieldSpec]
    rating: RatingSpec = RatingSpec()
    recipes: dict[str, Recipe] = Field(default_factory=dict)

    def column_of(self, name: str) -> str:
        return self.fields[name].column or name

    def field_named(self, spelling: str) -> str | None:
        """The name of the field that has this name or column."""
        names = list(self.fields)
        for spellings in (names, [self.column_of(name) for name in names]):
            if found := _header_index(tuple(spellings)).find(spelling):
                return names[found[0]]
        return None

    @property
    def exposure(self) -> str | None:
        return self.target.exposure and self.field_named(self.target.exposure)

    @property
    def offset(self) -> str | None:
        return self.target.offset and self.field_named(self.target.offset)

    @model_validator(mode="after")
    def _usable_claims(self) -> Self:
        if not self.claims or self.part:
            return self
        if self.rating.fixed:
            raise ValueError("a fixed cell is of one frequency or severity, so it belongs in the spec of that part")
        if self.table.weight or self.table.count or self.target.family != "tweedie":
            raise ValueError(
                'with [claims], the policies have no weight or count, and the target has family = "tweedie"'
            )
        return self

    @model_validator(mode="after")
    def _usable_count(self) -> Self:
        if not (count := self.table.count):
            return self
        uses = {"target": self.target.column} | self.table.model_dump(include={"weight", "group", "time"})
        for key, column in uses.items():
            if column and fold(column) == fold(count):
                raise ValueError(f"'{count}' cannot be both the count and the {key}")
        if (name := self.field_named(count)) and self.fields[name].role != "ignored":
            raise ValueError(f"'{count}' is the count, so its field needs role = \"ignored\"")
        return self

    @model_validator(mode="after")
    def _usable_factors(self) -> Self:
        for key, name in (("exposure", self.exposure), ("offset", self.offset)):
            spelling = getattr(self.target, key)
            if spelling is not None and (not name or self.fields[name].role != "input"):
                raise ValueError(f"the {key} '{spelling}' must be a field that is not ignored, protected or a control")
        if self.offset and self.offset == self.exposure:
            raise ValueError(f"'{self.target.offset}' cannot be both the exposure and the offset")
        if self.target.exposure_unit and not self.exposure:
            raise ValueError("exposure_unit needs an exposure: name its column with --exposure")
        stated = {"a cap": self.target.cap, "develop": self.target.develop, "a trend": self.target.as_of}
        for key, value in stated.items():
            if value and self.target.family in (None, "gaussian"):
                raise ValueError(f"{key} is for the families poisson, gamma and tweedie: choose one with --family")
        return self

    @model_validator(mode="after")
    def _usable_citations(self) -> Self:
        barred = self.exposure, self.table.time and self.field_named(self.table.time)
        read = [name for name, field in self.fields.items() if field.role in ("input", "derived")]
        citable = [name for name in read if name not in barred and not self.fields[name].cite]
        for name, field in self.fields.items():
            if field.cite is not None and field.cite not in citable:
                raise ValueError(
                    f"'{name}' cannot cite '{field.cite}'.{did_you_mean(field.cite, citable)} A cited field must be "
                    "an input or a formula that cites no other, and is not the time column"
                )
        return self

    @model_validator(mode="after")
    def _usable_groups(self) -> Self:
        inputs = {name: field for name, field in self.fields.items() if field.role == "input"}
        groups = {
            name for name, field in inputs.items() if field.type == "category" and not (field.ordered or field.flat)
        }
        for name, field in inputs.items():
            if field.within is not None and field.within not in groups - {name}:
                raise ValueError(
                    f"'{name}' is within '{field.within}', which must be another category that is not ordered or flat"
                )
        return self

    @model_validator(mode="after")
    def _usable_fields(self) -> Self:
        inputs = {name for name, field in self.fields.items() if field.role == "input"}
        if not inputs - {self.exposure, self.offset}:
            raise ValueError("no field is an input")
        if len(ids := [name for name, field in self.fields.items() if field.role == "id"]) > 1:
            raise ValueError(f'only one field can have role = "id", not {listing(ids)}')
        if odd := [name for name in self.fields if not name or snake_case(name) != name]:
            raise ValueError(
                f"field names are snake_case, with the table's spelling in 'column': rename {listing(odd)}"
            )
        columns = Counter(fold(column) for column in (self.target.column, *map(self.column_of, self.fields)))
        if twice := [column for column, count in columns.items() if count > 1]:
            raise ValueError(f"each column can be the target or one field, but {listing(twice)} is used twice")
        return self
