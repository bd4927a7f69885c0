"""What `policy.toml` may say."""

from __future__ import annotations

import re
from datetime import date
from typing import Annotated, Literal, Self

import pydantic

from tabserve.common.frozen import Frozen
from tabserve.common.names import fold
from tabserve.fields.field import Field, Level, PercentScale

MAX_RULES = 500
MAX_MODELS = 50
UNDECIDED = "refer"
"""The decision where a rule meets a gap, unless the policy names one as `unscorable`."""

_DECLINE = re.compile(r"\b(declin|den(y|ied|ial)|reject|refus)")
_APPROVAL = re.compile(r"\b(approv|accept|grant)")
_NEGATION = re.compile(r"\b(not?|non)\b")
_SOME_VALUE: dict[str, bool | int | str] = {"number": 0, "integer": 0, "flag": False, "date": "2025-01-31"}

Words = Annotated[str, pydantic.StringConstraints(strip_whitespace=True, min_length=1)]
Number = Annotated[float, pydantic.Field(strict=True, allow_inf_nan=False)]
Code = Annotated[Words, pydantic.Field(coerce_numbers_to_str=True)]


def is_decline(decision: str) -> bool:
    return _DECLINE.search(fold(decision).replace("_", " ")) is not None


def is_approval(decision: str) -> bool:
    words = fold(decision).replace("_", " ")
    approval = _APPROVAL.search(words)
    return approval is not None and not _NEGATION.search(words[: approval.start()])


class OwnField(Frozen):
    """A field that no model reads."""

    type: Literal["number", "integer", "flag", "category", "date"] = "number"
    role: Literal["input", "protected", "id"] = "input"
    column: Words | None = None
    optional: bool = False
    unit: str | None = None
    description: str | None = None
    min: float | None = None
    max: float | None = None
    percent: PercentScale | None = None
    categories: tuple[Code, ...] = ()
    open: bool = False
    missing: tuple[int | float | str, ...] = ()
    example: bool | int | float | str | date | None = None

    @pydantic.model_validator(mode="after")
    def _fits_type(self) -> Self:
        if (self.type == "category") != bool(self.categories):
            raise ValueError('type = "category" and a list of categories go together')
        if self.type not in ("number", "integer") and (self.min, self.max, self.percent) != (None, None, None):
            raise ValueError("min, max and percent are for a number or an integer")
        if self.min is not None and self.max is not None and self.min >= self.max:
            raise ValueError("min must be below max")
        return self

    def field(self, name: str) -> Field:
        levels = tuple(Level(code=code, label=code) for code in dict.fromkeys(self.categories))
        stated = self.model_dump(exclude={"column", "categories", "example"})
        return Field(name=name, column=self.column or name, categories=levels, example=self._example, **stated)

    @property
    def _example(self) -> bool | int | float | str:
        if isinstance(self.example, date):
            return self.example.isoformat()
        candidates = self.example, *self.categories, self.min, self.max, _SOME_VALUE.get(self.type)
        return next(candidate for candidate in candidates if candidate is not None)


class Rule(Frozen):
    when: str
    decision: Words
    reason: Words | None = None
    reason_code: Code | None = None
    reasons_from: str | None = None

    @pydantic.model_validator(mode="after")
    def _gives_reasons(self) -> Self:
        if is_decline(self.decision) and not (self.reason or self.reasons_from):
            raise ValueError("a rule that declines needs a 'reason', or a model to take them from in 'reasons_from'")
        if self.reason_code and not self.reason:
            raise ValueError("a 'reason_code' needs its 'reason'")
        return self


class PolicySpec(Frozen):
    title: Words | None = None
    description: str = ""
    otherwise: Words | None = None
    unscorable: Words | None = None
    models: dict[str, Annotated[str, pydantic.AfterValidator(str.strip)]] = pydantic.Field(min_length=1)
    constants: dict[str, Number] = pydantic.Field(default_factory=dict)
    fields: dict[str, OwnField] = pydantic.Field(default_factory=dict)
    outputs: dict[str, str] = pydantic.Field(default_factory=dict)
    rules: tuple[Rule, ...] = pydantic.Field((), max_length=MAX_RULES)

    @pydantic.field_validator("unscorable")
    @classmethod
    def _does_not_approve(cls, decision: str) -> str:
        if is_approval(decision):
            raise ValueError("a row that cannot be scored must not be approved")
        return decision

    @pydantic.model_validator(mode="after")
    def _answers_every_row(self) -> Self:
        if (self.rules or self.unscorable) and not self.otherwise:
            raise ValueError('say at the top what is decided when no rule holds, such as otherwise = "approve"')
        if not (self.outputs or self.otherwise):
            raise ValueError("a policy needs [outputs] or [[rules]]")
        return self

    def stands_unscored(self, decision: str) -> bool:
        """Whether a rule can give it to a row that a model refuses. Such a row is never let through."""
        return is_decline(decision) or not (is_approval(decision) or decision == self.otherwise)

    @property
    def undecided(self) -> str:
        return self.unscorable or UNDECIDED

    @property
    def decisions(self) -> tuple[str, ...]:
        """All that an answer can hold."""
        if self.otherwise is None:
            return ()
        return tuple(dict.fromkeys([self.otherwise, *(rule.decision for rule in self.rules), self.undecided]))
