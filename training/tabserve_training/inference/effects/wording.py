"""What a spec promises of its fields' effects, in words."""

from __future__ import annotations

from tabserve.common.errors import listing
from tabserve.families.binary import POSITIVE
from tabserve.features.formula import Derivation
from tabserve.fields.field import Field
from tabserve_training.data.dataset import Dataset

_MOST_NAMED = 60


def describe_effects(dataset: Dataset) -> list[str]:
    labels = dataset.target.labels
    answer = f"The probability of '{labels[POSITIVE]}'" if labels else "The prediction"
    fields = [*dataset.inputs, *dataset.derived]
    operands = Derivation(dataset.inputs, dataset.derived).read
    flat = [field for field in fields if field.flat]
    sentences = {
        f"{answer} only rises with": [field for field in fields if field.monotone == "increasing"],
        f"{answer} only falls with": [field for field in fields if field.monotone == "decreasing"],
        f"{answer} is no lower than for a typical value without": _with_gap_effect(fields, "raises"),
        f"{answer} is no higher than for a typical value without": _with_gap_effect(fields, "lowers"),
        "Flat, with no effect that can be told from noise": [field for field in flat if field.name not in operands],
        "Moving the answer only through a formula": [field for field in flat if field.name in operands],
    }
    lines = []
    for start, named in sentences.items():
        if named:
            lines.append(f"{start}: {listing(list(map(_named, named)), _MOST_NAMED)}.")
    if lines:
        lines.append("Check these against what you know: --increasing, --decreasing and --free change one.")
    return lines


def _with_gap_effect(fields: list[Field], effect: str) -> list[Field]:
    return [field for field in fields if field.gap_effect == effect and field.optional]


def _named(field: Field) -> str:
    if field.ordered and field.monotone:
        return f"'{field.column}' ({field.categories[0].label} to {field.categories[-1].label})"
    if field.type == "date" and field.monotone:
        return f"a later '{field.column}'"
    return f"'{field.column}'"
