"""A plan in words."""

from __future__ import annotations

from tabserve.common.errors import listing
from tabserve.common.figures import figure
from tabserve.families.binary import POSITIVE
from tabserve.families.metrics import METRIC_NAMES
from tabserve.store.manifest import Evaluation
from tabserve.store.plan import Choice, Plan
from tabserve_training.data.dataset import Dataset
from tabserve_training.evaluation.baselines import CONSTANT
from tabserve_training.recipes import is_rating_table
from tabserve_training.selection.directions import DIRECTIONS, NO_EFFECT
from tabserve_training.spec.recipes import Recipe
from tabserve_training.spec.spec import Spec

_MOST_NAMED = 20
_MOST_ASKED = 5
_STATED = {
    "bands": "the bands of '{0}'",
    "groups": "the groups of '{0}'",
    "table": "a table for '{0}'",
    "interaction": "the two-way table '{0}'",
    "fixed cell": "{0} at {1}",
    "start": "{0} {1}",
}


def served_plan(plan: Plan, recipe: Recipe) -> Plan:
    """A recipe that keeps no direction claims none, and nor does one that fits uncapped losses claim a cap."""
    is_plain = is_rating_table(recipe) and not (recipe.learners["rating"] or {})["shrink"]

    def is_followed(choice: Choice) -> bool:
        if choice.kind == "gap" or choice.value in DIRECTIONS.values():
            return recipe.keep_monotone
        return choice.stated or not (is_plain and choice.kind == "cap")

    return tuple(filter(is_followed, plan))


def with_notes(plan: Plan, spec: Spec) -> Plan:
    """A field's note goes with each choice that is stated of it, or else stands alone."""
    notes = {name: field.note for name, field in spec.fields.items() if field.note}
    noted = [
        choice.model_copy(update={"note": choice.note or notes.get(choice.subject)}) if choice.stated else choice
        for choice in plan
    ]
    alone = notes.keys() - {choice.subject for choice in plan if choice.stated}
    return *noted, *(
        Choice(kind="note", subject=name, value="", stated=True, note=notes[name]) for name in sorted(alone)
    )


def cost_of_statements(evaluation: Evaluation) -> str | None:
    if evaluation.without_statements is None:
        return None
    metric = evaluation.metric
    stated, free = evaluation.scores[metric].mean, evaluation.without_statements.mean
    text = f"Held-out {METRIC_NAMES[metric]} is {figure(stated, 5)}, and without what is stated {figure(free, 5)}."
    gain = evaluation.baselines[CONSTANT][metric].mean - free
    if gain <= 0:
        return text
    change = f"cost {(stated - free) / gain:.1%} of" if stated >= free else f"add {(free - stated) / gain:.1%} to"
    return f"{text} The stated choices {change} the gain over a constant."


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
    guessable = [choice for choice in plan if not (choice.stated and choice.kind in _STATED)]
    lines = []
    if stated := list(map(_statement, dataset.statements.plan)):
        lines.append(f"As stated: {'; '.join(stated[:_MOST_NAMED])}{' and more' * (len(stated) > _MOST_NAMED)}.")
    for value, start in sentences.items():
        if named := [_named(choice, dataset) for choice in guessable if choice.value == value]:
            lines.append(f"{start}: {listing(named, _MOST_NAMED)}.")
    guesses = [choice for choice in plan if choice.kind == "direction" and not choice.stated]
    if any(choice.value in sentences for choice in guesses):
        lines.append(
            "Check the guesses against what you know: --increasing, --decreasing and --free state a direction."
        )
    lines += [choice.evidence for choice in plan if choice.kind in ("cap", "development", "level", "trend")]
    questions = [f"Question: {choice.question}" for choice in plan if choice.question]
    lines += questions[:_MOST_ASKED]
    if len(questions) > _MOST_ASKED:
        lines.append(f"The report has all {len(questions)} questions.")
    return lines


def changed_guesses(old: Plan | None, new: Plan) -> list[str]:
    if old is None:
        return []
    before, after = ({(choice.kind, choice.subject): choice for choice in plan} for plan in (old, new))
    has_start = any(choice.kind == "start" for choice in new)  # it then has no guess of a field without a table
    changes = []
    for (kind, subject), choice in (before | after).items():
        was, now = (own[kind, subject].value if (kind, subject) in own else "none" for own in (before, after))
        if was != now and not choice.stated and not (has_start and now == "none"):
            changes.append(f"the {kind} of '{subject}' ({was} before, {now} now)")
    return [f"Guesses that differ from the live version's: {listing(changes, 100)}."] if changes else []


def _statement(choice: Choice) -> str:
    if choice.kind == "interaction" and choice.value == "none":
        return "no two-way tables"
    return _STATED[choice.kind].format(choice.subject, choice.value)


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
