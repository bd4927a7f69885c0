"""Whether one version can take another's traffic without its callers noticing."""

from __future__ import annotations

from collections.abc import Iterator

from tabserve.common.errors import InvalidInput, Problem, listing
from tabserve.fields.field import Field
from tabserve.store.stored import StoredPredictor

_HUGE = 1e15
_ANY_TEXT = "any other text"
_UNITS = ("percent", "duration", "exposure_unit")


def obstacles(live: StoredPredictor, candidate: StoredPredictor) -> list[str]:
    """What stands in the way, in sentences.

    The limits of a number follow its training table, so nearly every retraining moves some. Where the fields are the
    same, the candidate need only take the values that the live version was trained on.
    """
    have_same_fields = _names(live) == _names(candidate)
    found = refusals(live, candidate, up_to_limits=not have_same_fields)
    return [*found, *_changed_units(live, candidate), *_lost_outputs(live, candidate)]


def refusals(live: StoredPredictor, candidate: StoredPredictor, *, up_to_limits: bool) -> list[str]:
    """Why the candidate would refuse requests that the live version accepts, once for each field."""
    causes: dict[tuple[str | int, ...], str] = {}
    for request in _requests(live, up_to_limits):
        if not _problems(live, request):
            for problem in _problems(candidate, request):
                causes.setdefault(problem.loc, problem.msg)
    return list(causes.values())


def _names(model: StoredPredictor) -> set[str]:
    return {field.name for field in model.fields}


def _problems(model: StoredPredictor, request: dict[str, object]) -> list[Problem]:
    try:
        model.check.row(request)
    except InvalidInput as refusal:
        return refusal.problems
    return []


def _requests(model: StoredPredictor, up_to_limits: bool) -> Iterator[dict[str, object]]:
    """The example, with one field at a time at each edge of what it might accept."""
    example = model.example
    yield example
    for field in model.fields:
        others = {name: cell for name, cell in example.items() if name != field.name}
        yield others | {field.column: example.get(field.name)}
        for cell in _edge_cells(field, up_to_limits):
            yield others | {field.name: cell}


def _edge_cells(field: Field, up_to_limits: bool) -> list[object]:
    cells: list[object] = [None, _ANY_TEXT, *field.missing, *field.special_values]
    for level in field.categories:
        cells += [level.code, level.label]
    if field.type == "flag":
        cells += [True, False]
    if field.range:
        cells += map(field.show, field.range)
    if field.range and field.type == "number":
        low, high = field.range
        cells.append(low + min(0.5, (high - low) / 2))  # a fraction
    if up_to_limits and field.type in ("number", "integer"):
        cells.append(-_HUGE if field.min is None else field.min)
        cells.append(_HUGE if field.max is None else field.max)
    return cells


def _changed_units(live: StoredPredictor, candidate: StoredPredictor) -> Iterator[str]:
    """The same number would be accepted by both, and mean something else."""
    before = {field.name: field for field in live.fields if field.is_read}
    for field in candidate.fields:
        earlier = before.get(field.name)
        if earlier and field.is_read and any(getattr(earlier, key) != getattr(field, key) for key in _UNITS):
            yield f"'{field.name}' is counted in another unit."


def _lost_outputs(live: StoredPredictor, candidate: StoredPredictor) -> Iterator[str]:
    kept = {slot.column for slot in candidate.slots}
    if lost := [slot.column for slot in live.slots if slot.column not in kept]:
        yield f"Its answers have no {listing(lost)}."
