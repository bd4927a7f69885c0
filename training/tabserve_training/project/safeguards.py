"""What a spec states of its fields' effects, and what it leaves for training to guess."""

from __future__ import annotations

from tabserve_training.data.columns import RawTable
from tabserve_training.inference.constraints import Keys, stated_constraints
from tabserve_training.inference.derived import stated_formulas
from tabserve_training.spec.fields import FieldSpec
from tabserve_training.spec.overrides import Overrides
from tabserve_training.spec.spec import Spec


def with_statements(spec: Spec, table: RawTable, overrides: Overrides) -> Spec:
    """A new spec, with the command line's formulas and directions. That of a price or a decision asks for guesses."""
    if spec.target.task == "binary" or spec.target.family not in (None, "gaussian"):
        inputs = [name for name, field in spec.fields.items() if field.role == "input"]
        spec = _changed(spec, {name: {"optional": None} for name in inputs}).model_copy(update={"guess": True})
    spec = _changed(spec, stated_formulas(spec, overrides))
    return _changed(spec, stated_constraints(spec, table, overrides))


def open_to_guess(spec: Spec) -> dict[str, set[str]]:
    """For each field, the keys that the spec does not state."""
    keys = {}
    for name, field in spec.fields.items():
        is_open = {
            "monotone": not (field.monotone or field.flat or field.free),
            "gap_effect": not (field.gap_effect or field.free),
            "optional": field.optional is None,
        }
        keys[name] = {key for key in is_open if is_open[key]}
    return keys


def _changed(spec: Spec, changes: dict[str, Keys]) -> Spec:
    fields = dict(spec.fields)
    for name, keys in changes.items():
        merged = fields.get(name, FieldSpec()).model_dump(exclude_defaults=True) | keys
        fields[name] = FieldSpec.model_validate({key: value for key, value in merged.items() if value is not None})
    return spec.model_copy(update={"fields": fields})
