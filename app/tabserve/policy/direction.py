"""Finding a rule that has a model's risk the wrong way round, by trying made-up rows at rising risks."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from tabserve.common.arrays import Floats, Mask
from tabserve.families.binary import POSITIVE, Binary
from tabserve.fields.cells import CellReader, Refused
from tabserve.fields.field import Field
from tabserve.formulas.running import Values, testing
from tabserve.formulas.tree import WITH_CODES, Constant, leaves
from tabserve.model.model import Model
from tabserve.policy.file import PolicyFile
from tabserve.policy.policy import Policy
from tabserve.policy.readings import readings, readings_at
from tabserve.policy.spec import is_approval, is_decline

_ROWS = 300
_RISKS = np.array([1e-6, 1e-3, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97, 0.99, 1 - 1e-3, 1 - 1e-6])


def refuse_reversed_rules(policy: Policy, file: PolicyFile) -> None:
    """A band of risks is no mistake, and neither is a rule whose higher risks another one declines."""
    binary = {alias: model for alias, model in policy.models.items() if isinstance(model.family, Binary)}
    if not binary or not policy.spec.rules:
        return
    rows = {name: np.repeat(column, len(_RISKS)) for name, column in _made_up(policy).items()}
    for alias, model in binary.items():
        with np.errstate(all="ignore"):
            values = policy.formulas.compute(rows | readings_at(alias, model, np.tile(_RISKS, _ROWS)))
            position = next(_reversed(policy, values), None)
        if position is not None:
            raise file.error(_in_words(alias, model, policy.spec.rules[position].decision), "rules", position, "when")


def _reversed(policy: Policy, values: Values) -> Iterator[int]:
    spec, shape = policy.spec, (_ROWS, len(_RISKS))
    tests = [testing(condition.program) for condition in policy.formulas.conditions]
    held = [np.broadcast_to(test(values)[0], _ROWS * len(_RISKS)).reshape(shape) for test in tests]
    decisions = np.select(held, [rule.decision for rule in spec.rules], spec.otherwise or "")
    declined = np.isin(decisions, list(filter(is_decline, spec.decisions)))
    withheld = declined | (decisions == spec.undecided)
    for position, (rule, holds) in enumerate(zip(spec.rules, held, strict=True)):
        if is_decline(rule.decision) or is_approval(rule.decision):
            is_against = holds if is_decline(rule.decision) else ~holds
            relents = _stops(declined) if is_decline(rule.decision) else _stops(declined) | _stops(withheld)
            if (_stops(is_against) & relents).any() and not _stops(~is_against).any():
                yield position


def _stops(holds: Mask) -> Mask:
    """At each step to a higher risk."""
    return holds[:, :-1] & ~holds[:, 1:]


def _in_words(alias: str, model: Model, decision: str) -> str:
    assert isinstance(model.family, Binary)
    target, adverse = model.family.target, model.family.adverse
    fault = "declines as the risk falls" if is_decline(decision) else "approves as the risk rises"
    meaning = f"'{alias}' is the probability that {target.column} is {target.labels[POSITIVE]}"
    points = f", and {alias}.points falls" if model.scorecard else ""
    return (
        f"This rule {fault}: {meaning}, and the adverse class is {target.labels[adverse]}. "
        f"As the risk rises, {alias}.adverse rises{points}: write the rule with that."
    )


def _made_up(policy: Policy) -> dict[str, Floats]:
    """A value for all that a formula can read, in each row."""
    generator = np.random.default_rng(0)
    formulas = policy.formulas
    stated = [leaf.value for each in formulas.conditions for leaf in leaves(each.tree) if isinstance(leaf, Constant)]
    stated += [float(constant) for constant in formulas.constants.values()]
    near_limits = np.add.outer([0.0, *stated], [-1, 0, 1]).ravel()
    columns = {}
    for field in policy.fields:
        if field.is_read:
            columns[field.name] = columns[field.name + WITH_CODES] = _values(field, near_limits, generator)
    for alias, model in policy.models.items():
        if isinstance(model.family, Binary):
            columns |= readings_at(alias, model, generator.choice(_RISKS, _ROWS))
            continue
        for name, slot in readings(alias, model).items():
            choices = np.arange(len(slot.labels)) if slot.labels else np.append(near_limits.clip(0), [0.1, 1, 1000])
            columns[name] = generator.choice(choices, _ROWS).astype(float)
    return columns


def _values(field: Field, near_limits: Floats, generator: np.random.Generator) -> Floats:
    if field.type in ("category", "flag", "text"):
        return generator.integers(len(field.categories) or 2, size=_ROWS).astype(float)
    example = 1.0
    with suppress(Refused):
        example, _ = CellReader(field).read(field.example)
    usual = generator.uniform(*field.range, _ROWS) if field.range else example * generator.lognormal(size=_ROWS)
    # A sign that the field never has would turn a product round.
    least = min(field.range[0], 0) if field.range else field.min or 0
    drawn = np.where(generator.random(_ROWS) < 0.5, usual, generator.choice(near_limits, _ROWS))
    return np.fmax(drawn.round() if field.type == "integer" else drawn, least)
