"""A policy's fields: its models' and its own, each asked for once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import combinations

from tabserve.common.errors import TabserveError
from tabserve.common.figures import figure, plain
from tabserve.common.names import category_key, letters
from tabserve.fields.categories import CategoryIndex
from tabserve.fields.cells import CellReader, GapMarks, Refused
from tabserve.fields.field import Field, Level
from tabserve.model.model import Model
from tabserve.policy.file import PolicyFile

_NUMBERS = ("number", "integer")
_MEANING = ("role", "percent", "duration", "zone", "exposure_unit")
"""What two models must agree on, besides the type."""


class PolicyFields:
    def __init__(self, file: PolicyFile, models: Mapping[str, Model]) -> None:
        self.by_model = {alias: _asked_of(model, models) for alias, model in models.items()}
        """What each model is given."""
        uses: dict[str, dict[str, Field]] = defaultdict(dict)
        for alias, fields in self.by_model.items():
            for field in fields:
                uses[field.name][alias] = field
        shared = {name: _shared(file, by_alias) for name, by_alias in uses.items()}
        own = _own_fields(file, shared)
        used = [*shared.values(), *own]
        _require_distinct(file, used, uses)
        ignored = _ignored(models, used)

        self.stated = _read_first([*used, *ignored])
        """As callers are told of them: what every model accepts."""
        self.well_formed = _read_first([*(_loosened(shared[name], uses[name]) for name in shared), *own, *ignored])
        """The same without the models' limits, as formulas and the log see them."""


def with_gap_marks(field: Field, marks: Sequence[int | float | str]) -> Field:
    """A special code stays one."""
    kept = [mark for mark in marks if GapMarks([mark]).numbers.isdisjoint(field.special_values)]
    return field.model_copy(update={"missing": tuple(kept)})


def _read_first(fields: Sequence[Field]) -> list[Field]:
    return sorted(fields, key=lambda field: not field.is_read)


def _asked_of(model: Model, models: Mapping[str, Model]) -> list[Field]:
    """An exposure that another model predicts is left at one, so that a severity is that of one claim."""
    predicted = {letters(other.family.target.column) for other in models.values()}
    fields = [field for field in model.fields if field.is_read or field.role == "protected"]
    return [field for field in fields if field.role != "exposure" or letters(field.column) not in predicted]


def _shared(file: PolicyFile, by_alias: Mapping[str, Field]) -> Field:
    for (one, first), (other, second) in combinations(by_alias.items(), 2):
        for in_first, in_second in _differences(first, second):
            message = f"'{first.name}' has two meanings: in '{one}' {in_first}, and in '{other}' {in_second}."
            raise file.error(f"{message} Make the models' specs agree, or rename the field in one.", "models", other)
    return _strictest(list(by_alias.values()))


def _differences(first: Field, second: Field) -> Iterator[tuple[str, str]]:
    if first.role == second.role == "protected":
        return
    for key in _MEANING:
        if getattr(first, key) != getattr(second, key):
            yield f"its {key} is {getattr(first, key) or 'not set'}", f"it is {getattr(second, key) or 'not set'}"
    if first.type != second.type and not (first.type in _NUMBERS and second.type in _NUMBERS):
        yield f"its type is {first.type}", f"it is {second.type}"
    if first.unit and second.unit and first.unit != second.unit:
        yield f"its unit is {first.unit}", f"it is {second.unit}"
    yield from _different_values(first, second)
    yield from _gaps_that_are_values(first, second)
    yield from (pair[::-1] for pair in _gaps_that_are_values(second, first))


def _different_values(first: Field, second: Field) -> Iterator[tuple[str, str]]:
    labels = {level.code: level.label for level in second.categories}
    for level in first.categories:
        if category_key(labels.get(level.code, level.label)) != category_key(level.label):
            yield f"{level.code} is '{level.label}'", f"it is '{labels[level.code]}'"
    if first.categories and second.categories and not _known_to(first.categories, second):
        yield f"its categories are such as '{first.categories[0].label}'", "they are all others"
    has_one_unit = first.unit and first.unit == second.unit
    if first.type in _NUMBERS and first.range and second.range and not has_one_unit:
        lows, highs = zip(first.range, second.range, strict=True)
        if max(lows) > min(highs):
            spans = [f"from {figure(low)} to {figure(high)}" for low, high in (first.range, second.range)]
            yield f"it runs {spans[0]}", f"{spans[1]}, with no unit stated in both"


def _gaps_that_are_values(first: Field, second: Field) -> Iterator[tuple[str, str]]:
    marks, own_marks = GapMarks(first.missing), GapMarks(second.missing)
    values = {category_key(level.code) for level in second.categories} & marks.words
    if second.range and second.type != "date":
        low, high = second.range
        values |= {
            figure(mark) for mark in marks.numbers - own_marks.numbers - {*second.special_values} if low <= mark <= high
        }
    for value in sorted(values):
        yield f"{value} is a gap", "it is a value"
    for code in first.special_values:
        is_refused = (second.min is not None and code < second.min) or (second.max is not None and code > second.max)
        if code not in (*second.special_values, *own_marks.numbers) and not is_refused:
            yield f"{plain(code)} is a special code", "it is a value"


def _known_to(levels: Sequence[Level], field: Field) -> list[Level]:
    index = CategoryIndex(field.categories)
    return [level for level in levels if index.find(level.code) is not None]


def _levels(fields: Sequence[Field]) -> list[Level]:
    """Those of any of the fields."""
    levels: list[Level] = []
    for field in fields:
        index = CategoryIndex(levels)
        levels += [level for level in field.categories if index.find(level.code) is None]
    return levels


def _strictest(fields: Sequence[Field]) -> Field:
    levels = _levels(fields)
    for closed in (field for field in fields if not field.open):
        levels = _known_to(levels, closed)
    ends = [end for field in fields for end in field.range or ()]
    settings = {
        "type": "integer" if any(field.type == "integer" for field in fields) else fields[0].type,
        "optional": all(field.optional for field in fields),
        "unit": next((field.unit for field in fields if field.unit), None),
        "min": max((field.min for field in fields if field.min is not None), default=None),
        "max": min((field.max for field in fields if field.max is not None), default=None),
        "range": (min(ends), max(ends)) if ends else None,
        "categories": tuple(levels),
        "open": all(field.open for field in fields),
        "missing": tuple(dict.fromkeys(mark for field in fields for mark in field.missing)),
        "special": tuple({float(code.code): code for field in fields for code in field.special}.values()),
        "has_time": any(field.has_time for field in fields),
        "numbered": all(field.numbered for field in fields),
        "monotone": None,  # a model's promise, which a formula need not keep
    }
    strictest = fields[0].model_copy(update=settings)
    examples = [*(field.example for field in fields), *(level.label for level in levels), strictest.min]
    return strictest.model_copy(update={"example": _first_accepted(strictest, examples)})


def _first_accepted(field: Field, values: Sequence[object]) -> object:
    reader = CellReader(field)
    for value in values:
        with suppress(Refused):
            reader.read(value)
            return value
    return None


def _loosened(field: Field, by_alias: Mapping[str, Field]) -> Field:
    """The stated categories keep their positions."""
    levels = tuple(_levels([field, *by_alias.values()]))
    limits = {"min": None, "max": None, "range": None}
    return field.model_copy(update={"optional": True, "open": field.type == "category", "categories": levels, **limits})


def _own_fields(file: PolicyFile, shared: Mapping[str, Field]) -> list[Field]:
    fields = []
    for name, stated in file.spec.fields.items():
        with file.reading("fields", name):
            if name in shared:
                raise TabserveError(f"'{name}' is a field of a model already, so it needs no section here.")
            field = stated.field(name)
            try:
                CellReader(field).read(field.example)
            except Refused as refusal:
                raise TabserveError(f"Give it an 'example' that fits: {refusal.problem.msg}") from None
        fields.append(field)
    return fields


def _require_distinct(file: PolicyFile, fields: Sequence[Field], uses: Mapping[str, Mapping[str, Field]]) -> None:
    """Else a table's column would serve two fields, and a protected one could be read under another name."""
    owners: dict[str, Field] = {}
    exposures = [field for field in fields if field.role == "exposure"]
    for field in fields:
        place = ("models", next(iter(uses[field.name]))) if field.name in uses else ("fields", field.name)
        for spelling in (field.name, field.column):
            owner = owners.setdefault(letters(spelling), field)
            is_shared = field.name in uses and uses[field.name].keys() & uses[owner.name].keys()
            if owner is not field and not is_shared:
                message = f"The fields '{owner.name}' and '{field.name}' would both be the column '{spelling}'."
                raise file.error(message, *place)
        if field in exposures[1:]:
            message = f"A row has one exposure, but the models have '{exposures[0].name}' and '{field.name}'."
            raise file.error(f"{message} Give them one name.", *place)


def _ignored(models: Mapping[str, Model], used: Sequence[Field]) -> list[Field]:
    taken = {letters(spelling) for field in used for spelling in (field.name, field.column)}
    ignored: dict[str, Field] = {}
    for model in models.values():
        for field in model.fields:
            if taken.isdisjoint([letters(field.name), letters(field.column)]):
                plain_field = Field(name=field.name, column=field.column, type=field.type, role="ignored")
                ignored[field.name] = field if field.role == "id" else ignored.get(field.name, plain_field)
    return list(ignored.values())
