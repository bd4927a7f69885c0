"""What a policy is and does, in sentences for its report, the console and the API's docs."""

from __future__ import annotations

from tabserve.families.binary import POSITIVE, Binary
from tabserve.model.model import POINTS, Model
from tabserve.policy.policy import Policy
from tabserve.policy.readings import standing_for


def what_it_is(policy: Policy) -> str:
    spec = policy.spec
    steps = ["formulas compute its outputs"] if spec.outputs else []
    if spec.decisions:
        steps.append("the first rule that holds gives the decision")
    scoring = "Its model scores" if len(policy.models) == 1 else "Its models score"
    how = f"{scoring} a row. Then {', and '.join(steps)}."
    return f"This is a policy, which turns predictions into a price or a decision. {how}"


def meanings(policy: Policy, alias: str) -> dict[str, str]:
    """Of the model's name in a formula, and of those of its other numbers that a formula reads."""
    model, formulas = policy.models[alias], policy.formulas
    found = {alias: _meaning(policy, alias, model)}
    if isinstance(family := model.family, Binary):
        adverse = f"{family.target.column} is {family.target.labels[family.adverse]}"
        others = {
            f"{alias}.adverse": f"The probability that {adverse}, which is the adverse outcome.",
            f"{alias}.{POINTS}": "The scorecard's points. More are safer.",
        }
        read = {name for formula in (*formulas.outputs.values(), *formulas.conditions) for name in formula.names}
        found |= {name: meaning for name, meaning in others.items() if name in read}
    return found


def _meaning(policy: Policy, alias: str, model: Model) -> str:
    target = model.family.target
    if isinstance(model.family, Binary):
        kind = "adverse" if model.family.adverse == POSITIVE else "favourable"
        return f"The probability that {target.column} is {target.labels[POSITIVE]}, which is the {kind} outcome."
    if standing_for(model).labels:
        return f"The likeliest class of {target.column}."
    unit = f", in {target.unit}" if target.unit else ""
    period = ""
    if target.exposure:
        is_asked = any(field.role == "exposure" for field in policy.field_sets.by_model[alias])
        period = f", for {'the row’s' if is_asked else 'one unit of'} {target.exposure}"
    return f"The expected {target.column}{unit}{period}."


def unscorable_rows(policy: Policy) -> str:
    spec = policy.spec
    refused = "A model refuses a value past a field's limits, an unknown category, and a gap in a required field."
    if spec.unscorable is None:
        fate = "Such a row is an error, and gets no answer."
    elif policy.conventions.decides_unscored and spec.rules:
        fate = (
            "Such a row gets a warning and no output. A rule that can be settled without the models still decides, "
            f"unless it would let the row through. Otherwise the decision is “{spec.unscorable}”."
        )
    else:
        fate = f"Such a row gets “{spec.unscorable}”, a warning and no output."
    gaps = f" Where a gap leaves the rules open, the decision is “{spec.undecided}”." if spec.rules else ""
    return f"{refused} {fate}{gaps}"


def reasons_of(rule: dict[str, str | None]) -> str:
    """`rule` is as `GET /models/NAME` describes it."""
    code = rule["reason_code"] and f"({rule['reason_code']})"
    model = rule["reasons_from"] and f"The adverse reasons of {rule['reasons_from']}."
    return " ".join(filter(None, [rule["reason"], code, model]))
