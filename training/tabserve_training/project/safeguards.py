"""The guesses that keep a new spec's single prices and decisions defensible."""

from __future__ import annotations

from tabserve.families import FAMILIES
from tabserve.families.log_link import Positive
from tabserve_training.data.building import build_dataset
from tabserve_training.data.columns import RawTable
from tabserve_training.inference.constraints import Keys, stated_constraints
from tabserve_training.inference.gaps import require_rare_gaps
from tabserve_training.spec.fields import FieldSpec
from tabserve_training.spec.overrides import Overrides
from tabserve_training.spec.spec import Spec


def with_safeguards(spec: Spec, table: RawTable, overrides: Overrides) -> tuple[Spec, list[str]]:
    """The spec, and what the user should know about the guesses that it gained."""
    stated = stated_constraints(spec, table, overrides)
    spec = _changed(spec, stated)
    has_log_link = issubclass(FAMILIES[spec.target.family or "gaussian"], Positive)
    if spec.target.task != "binary" and not has_log_link:
        return spec, []
    dataset = build_dataset(spec, table)
    required, notes = require_rare_gaps(dataset)
    return _changed(spec, required), notes


def _changed(spec: Spec, changes: dict[str, Keys]) -> Spec:
    fields = dict(spec.fields)
    for name, keys in changes.items():
        merged = fields[name].model_dump(exclude_defaults=True) | keys
        fields[name] = FieldSpec.model_validate({key: value for key, value in merged.items() if value is not None})
    return spec.model_copy(update={"fields": fields})
