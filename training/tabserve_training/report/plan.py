"""A plan in words."""

from __future__ import annotations

from tabserve.common.errors import listing
from tabserve.families.binary import POSITIVE
from tabserve.store.plan import Choice, Plan
from tabserve_training.data.dataset import Dataset
from tabserve_training.selection.directions import DIRECTIONS, NO_EFFECT
from tabserve_training.spec.recipes import Recipe

_MOST_NAMED = 20
_MOST_ASKED = 5


def served_plan(plan: Plan, recipe: Recipe) -> Plan:
    """A recipe that keeps no direction claims none."""
    is_direction = [choice.kind == "gap" or choice.value in DIRECTIONS.values() for choice in plan]
    return tuple(choice for choice, own in zip(plan, is_direction, strict=True) if recipe.keep_monotone or not own)


def describe_plan(plan: Plan, dataset: Dataset) -> list[str]:
    """For the console. The report has every choice, with its evidence."""
    labels = dataset.target.labels
    answer = f"The probability of '{labels[POSITIVE]}'" if labels else "The prediction"
    sentences = {
        "increasing": f"{answer} only rises with",
        "decreasing": f"{answer} only falls with",
        "raises": f"{answer} is no lower with a gap than with a typical value of",
        "lowers": f"{answer} is no higher with a gap than with a typical value of",
        NO_EFFECT: "With no effect of their own",
        "required": "Required, since too few rows have a gap to learn what one means (optional = true overrules it)",
        "used": "Later rows confirm the use of",
        "found": "Held-out rows confirm an interaction of",
    }
    lines = []
    for value, start in sentences.items():
        if named := [_named(choice, dataset) for choice in plan if choice.value == value]:
            lines.append(f"{start}: {listing(named, _MOST_NAMED)}.")
    guesses = [choice for choice in plan if choice.kind == "direction" and not choice.stated]
    if any(choice.value in sentences for choice in guesses):
        lines.append(
            "Check the guesses against what you know: --increasing, --decreasing and --free state a direction."
        )
    lines += [choice.evidence for choice in plan if choice.kind == "cap"]
    questions = [f"Question: {choice.question}" for choice in plan if choice.question]
    lines += questions[:_MOST_ASKED]
    if len(questions) > _MOST_ASKED:
        lines.append(f"The report has all {len(questions)} questions.")
    return lines


def changed_guesses(old: Plan | None, new: Plan) -> list[str]:
    if old is None:
        return []
    before, after = ({(choice.kind, choice.subject): choice for choice in plan} for plan in (old, new))
    changes = []
    for (kind, subject), choice in (before | after).items():
        was, now = (own[kind, subject].value if (kind, subject) in own else "none" for own in (before, after))
        if was != now and not choice.stated:
            changes.append(f"the {kind} of '{subject}' ({was} before, {now} now)")
    return [f"Guesses that differ from the live version's: {listing(changes, 100)}."] if changes else []


def _named(choice: Choice, dataset: Dataset) -> str:
    field = next((field for field in dataset.fields if field.name == choice.subject), None)
    if field is None:
        return f"'{choice.subject}'"
    remarks = ["stated"] * choice.stated
    if field.ordered and choice.value in DIRECTIONS.values():
        remarks.insert(0, f"{field.categories[0].label} to {field.categories[-1].label}")
    name = (
        f"a later '{field.column}'"
        if field.type == "date" and choice.value in DIRECTIONS.values()
        else f"'{field.column}'"
    )
    return f"{name} ({'; '.join(remarks)})" if remarks else name
