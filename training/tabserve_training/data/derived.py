"""Fields that a formula computes from the inputs, and what they mean for the inputs' directions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.features.base import Column
from tabserve.features.formula import Derivation
from tabserve.fields.field import Field
from tabserve.formulas import Formula, FormulaError
from tabserve_training.data.dataset import Dataset
from tabserve_training.data.fields import declared_field, widened_range
from tabserve_training.spec.fields import LARGEST
from tabserve_training.spec.spec import Spec, SpecError

MOST_FORMULAS = 100
_NOT_FOR_FORMULAS = {
    "exposure": "the exposure",
    "control": "a control",
    "id": "the id",
    "ignored": "ignored (make it an input, with flat = true)",
}
_PROBED_ROWS = 5000


def derived_fields(spec: Spec, fields: Sequence[Field], values: Floats) -> list[Field]:
    """`values` are those of the inputs among `fields`, `[rows, inputs]`."""
    formulas = parse_formulas(spec, fields)
    if not formulas:
        return []
    inputs = [field for field in fields if field.role == "input"]
    declared = [_declared(name, spec, formula) for name, formula in formulas.items()]
    columns = Derivation(inputs, declared)(values)
    return [_with_range(field, column) for field, column in zip(declared, columns.T, strict=True)]


def parse_formulas(spec: Spec, fields: Sequence[Field]) -> dict[str, Formula]:
    """Each may read the inputs, and the derived fields before it."""
    barred = {field.name: _NOT_FOR_FORMULAS[field.role] for field in fields if field.role in _NOT_FOR_FORMULAS}
    barred[spec.target.column] = "the target"
    if spec.offset:
        barred[spec.offset] = "the offset"  # or a learner would see the discount, and take it back
    readable = [field for field in fields if field.name not in barred]
    texts = {name: field.formula for name, field in spec.fields.items() if field.role == "derived"}
    if len(texts) > MOST_FORMULAS:
        raise SpecError(f"The spec has {len(texts):,} formulas, and the limit is {MOST_FORMULAS}.")
    formulas = {}
    for name, text in texts.items():
        try:
            formulas[name] = Formula.parse(text or "", readable, barred)
        except FormulaError as error:
            raise SpecError(f"The formula of '{name}' is invalid. {error}") from None
        readable.append(_declared(name, spec, formulas[name]))
    return formulas


def _declared(name: str, spec: Spec, formula: Formula) -> Field:
    if formula.type not in ("number", "flag"):
        raise SpecError(f"The formula of '{name}' gives a {formula.type}, but must give a number, or true or false.")
    return declared_field(name, spec.fields[name]).model_copy(update={"type": formula.type})


def _with_range(field: Field, values: Floats) -> Field:
    """Its limits refuse nothing: a value past them, such as a number over zero, is held there."""
    finite = values[np.abs(values) <= LARGEST]
    if not len(finite):
        raise SpecError(f"The formula of '{field.name}' gives no finite number on any row of the table.")
    seen = float(finite.min()), float(finite.max())
    low, high = (0.0, 1.0) if field.type == "flag" else widened_range(*seen)
    learned = {"range": seen, "min": low, "max": high, "optional": bool(np.isnan(values).any())}
    return field.model_copy(update=learned)


def refuse_broken_directions(dataset: Dataset) -> None:
    """A formula whose direction is still to be guessed is passed over."""
    for name, formula in broken_directions(dataset).items():
        if "monotone" in dataset.open_to_guess.get(formula, ()):
            continue
        raise SpecError(
            f"'{name}' is monotone, but could move the answer the other way through '{formula}'. "
            f"Give '{formula}' the direction that agrees, with --increasing or --decreasing, or pass --free {name}."
        )


def broken_directions(dataset: Dataset) -> Mapping[str, str]:
    """Each monotone input that could move the answer the other way through a formula, with that formula's name."""
    inputs, derived, values = dataset.inputs, dataset.derived, dataset.values
    if not derived:
        return {}
    derive = Derivation(inputs, derived)
    rows = values[:: len(values) // _PROBED_ROWS + 1]
    before = derive(rows)
    broken = {}
    for position, field in enumerate(inputs):
        if not field.monotone:
            continue
        moved = rows.copy()
        moved[:, position] = np.random.default_rng(0).permutation(rows[:, position])
        steps = field.without_special(moved[:, position]) - field.without_special(rows[:, position])
        with np.errstate(invalid="ignore"):
            slopes = np.sign(derive(moved) - before) * np.sign(steps)[:, None]
        for other, own in zip(derived, slopes.T, strict=True):
            agrees = own * Column.of(other).direction == Column.of(field).direction
            if not other.flat and (~agrees & (np.abs(own) == 1)).any():
                broken[field.name] = other.name
    return broken
