"""The guesses that keep a new spec's single prices and decisions defensible."""

from __future__ import annotations

from tabserve_training.data.building import build_dataset
from tabserve_training.data.columns import RawTable
from tabserve_training.data.derived import broken_directions
from tabserve_training.data.target.stakes import is_price_or_decision
from tabserve_training.inference.constraints import Keys, stated_constraints
from tabserve_training.inference.derived import stated_formulas
from tabserve_training.inference.effects.guessing import infer_effects
from tabserve_training.inference.gaps import require_rare_gaps
from tabserve_training.spec.fields import FieldSpec
from tabserve_training.spec.overrides import Overrides
from tabserve_training.spec.spec import Spec


def with_safeguards(spec: Spec, table: RawTable, overrides: Overrides) -> tuple[Spec, list[str]]:
    """The spec, and what the user should know about the guesses that it gained."""
    spec = _changed(spec, stated_formulas(spec, overrides))
    stated = stated_constraints(spec, table, overrides)
    spec = _changed(spec, stated)
    family = "binary" if spec.target.task == "binary" else spec.target.family
    if not (family and is_price_or_decision(family)):
        return spec, []
    dataset = build_dataset(spec, table)
    required, gap_notes = require_rare_gaps(dataset)
    settled = [name for name, keys in stated.items() if "monotone" in keys]
    settled += [name for name, field in spec.fields.items() if field.flat]
    settled += filter(None, [dataset.target.offset])
    effects, effect_notes = infer_effects(dataset.as_quantities(), settled, required)
    spec = _changed(_changed(spec, required), effects)
    if not dataset.derived:
        return spec, [*gap_notes, *effect_notes]
    for name, formula in broken_directions(build_dataset(spec, table)).items():
        if name not in settled:
            spec = _changed(spec, {name: {"monotone": None, "gap_effect": None}})
            effect_notes.append(f"'{name}' is left free to go both ways, since it can do so through '{formula}'.")
    return spec, [*gap_notes, *effect_notes]


def _changed(spec: Spec, changes: dict[str, Keys]) -> Spec:
    fields = dict(spec.fields)
    for name, keys in changes.items():
        merged = fields.get(name, FieldSpec()).model_dump(exclude_defaults=True) | keys
        fields[name] = FieldSpec.model_validate({key: value for key, value in merged.items() if value is not None})
    return spec.model_copy(update={"fields": fields})
