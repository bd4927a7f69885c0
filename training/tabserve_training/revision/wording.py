"""A version with the spec's titles, reasons, codes and limits, none of which needs training."""

from __future__ import annotations

from typing import Any

import numpy as np

from tabserve.common.errors import TabserveError
from tabserve.fields.field import Field
from tabserve.reasons.wording import with_grammar
from tabserve.store.manifest import Manifest
from tabserve.store.stored import StoredModel
from tabserve_training.data.fields import widened_range
from tabserve_training.spec.fields import FieldSpec
from tabserve_training.spec.spec import Spec, SpecError

WORDING = ("title", "description", "reason", "reason_code", "cite")
LIMITS = ("min", "max")


def with_wording(base: StoredModel, spec: Spec) -> Manifest:
    old = base.manifest
    if spec.target.column != old.target.column:
        raise SpecError(f"The spec predicts '{spec.target.column}', and version {base.version} '{old.target.column}'.")
    citable = {field.name for field in old.fields if field.role in ("input", "derived")}
    fields = [_revised(field, spec) if field.name in spec.fields else field for field in old.fields]
    for field in fields:
        if field.cite and field.cite not in citable:
            raise SpecError(f"'{field.name}' cites '{field.cite}', which version {base.version} lacks. Train again.")
    described = " ".join(map(str.strip, [spec.description, old.table.description or ""])).strip()
    changes = {
        "title": spec.title or base.name,
        "description": described,
        "target": old.target.model_copy(update={"description": spec.target.description}),
        "fields": tuple(fields),
    }
    manifest = old.model_copy(update=changes)
    if manifest == old:
        raise TabserveError(
            f"Version {base.version} of '{base.name}' has the spec's wording and limits already. "
            f"Any other change needs training: tabserve train {base.name}"
        )
    return manifest


def _revised(field: Field, spec: Spec) -> Field:
    stated = spec.fields[field.name]
    keys: dict[str, Any] = {key: getattr(stated, key) for key in WORDING}
    if field.role == "input" and field.type in ("number", "integer") and field.range:
        keys |= _limits(field, field.range, stated)
        if field.name == spec.offset:
            keys["min"] = max(keys["min"], 0.0)
    revised = field.model_copy(update=keys)
    return revised if revised.title == field.title else with_grammar(revised)


def _limits(field: Field, seen: tuple[float, float], stated: FieldSpec) -> dict[str, Any]:
    """As training sets them. An event has no upper one."""
    usual_low, usual_high = widened_range(*seen)
    low = usual_low if stated.min is None else stated.min
    high = usual_high if stated.max is None else stated.max
    if low > seen[1] or high < seen[0] or low >= high:
        raise SpecError(f"The limits of '{field.name}' would refuse every value that it was trained on.")
    limits: dict[str, Any] = {"min": low, "max": None if field.is_event else high}
    if isinstance(field.example, int | float) and field.example not in field.special_values:
        inner = (np.ceil(low), np.floor(high)) if field.type == "integer" else (low, high)
        limits["example"] = field.show(float(np.clip(field.example, *inner)))
    return limits
