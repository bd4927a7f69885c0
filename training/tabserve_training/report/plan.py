"""A plan in words."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from tabserve.common.figures import figure
from tabserve.common.notes import Concern, Note, Topic
from tabserve.families.binary import POSITIVE
from tabserve.families.metrics import METRIC_NAMES
from tabserve.families.wording import probability_of
from tabserve.fields.field import Field
from tabserve.store.manifest import Evaluation
from tabserve.store.plan import Choice, Plan
from tabserve_training.data.dataset import Dataset
from tabserve_training.evaluation.baselines import CONSTANT
from tabserve_training.recipes import is_rating_table
from tabserve_training.selection.directions import DIRECTIONS, NO_EFFECT
from tabserve_training.spec.recipes import Recipe
from tabserve_training.spec.spec import Spec

_WHICH_WAY = Topic(
    Concern.QUESTION,
    "Question: which way should these move the answer:",
    "? The table does not settle it; --increasing, --decreasing or --free COLUMN does.",
)
_CONTRADICTED = Topic(
    Concern.QUESTION, "Question: held-out rows contradict the stated direction of", ". --free COLUMN lifts it."
)
_AS_STATED = Topic(Concern.GUESS, "As stated:")
_CHANGED = Topic(Concern.CHANGE, "Guesses that differ from the live version's:")
_MOVES = (*DIRECTIONS.values(), "raises", "lowers")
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


def describe_plan(plan: Plan, dataset: Dataset, left_out: Collection[str]) -> list[Note]:
    """The report has every choice with its evidence too, even the directions of fields that are `left_out`."""
    answer = probability_of(dataset.target, POSITIVE) if dataset.target.labels else "prediction"
    topics = {
        "increasing": Topic(Concern.GUESS, f"The {answer} only rises with:"),
        "decreasing": Topic(Concern.GUESS, f"The {answer} only falls with:"),
        NO_EFFECT: Topic(Concern.GUESS, "With no effect of their own:"),
        "required": Topic(
            Concern.GUESS,
            "Required, since too few rows have a gap to learn what one means (optional = true overrules it):",
        ),
        "raises": Topic(Concern.DETAIL, f"A missing value counts toward a higher {answer} in:"),
        "lowers": Topic(Concern.DETAIL, f"A missing value counts toward a lower {answer} in:"),
        "used": Topic(Concern.DETAIL, "Later rows confirm the use of:"),
        "found": Topic(Concern.DETAIL, "Held-out rows confirm an interaction of:"),
    }
    notes = [Note(choice.evidence) for choice in plan if choice.kind in ("cap", "development", "level", "trend")]
    notes += _AS_STATED.of([_statement(choice, dataset.fields) for choice in dataset.statements.plan])
    guessable = [choice for choice in plan if not (choice.stated and choice.kind in _STATED)]
    told = [choice for choice in guessable if not (choice.value in _MOVES and choice.subject in left_out)]
    for value, topic in topics.items():
        notes += topic.of([_named(choice, dataset) for choice in told if choice.value == value])
    if any(choice.kind == "direction" and not choice.stated and choice.value in topics for choice in plan):
        advice = "Check the guesses against what you know: --increasing, --decreasing and --free state a direction."
        notes.append(Note(advice, Concern.GUESS))
    return notes + questions(plan, dataset.fields)


def questions(plan: Plan, fields: Sequence[Field], whose: str = "") -> list[Note]:
    """`whose` names the model, where there are several."""
    notes = []
    for choice in plan:
        text = f"Question{whose and f' on {whose}'}: {choice.question}"
        if choice.question and choice.kind == "direction":
            topic = _CONTRADICTED if choice.stated else _WHICH_WAY
            notes.append(topic.note(text, f"'{subject_of(choice, fields)}'" + (whose and f" in {whose}")))
        elif choice.question:
            notes.append(Note(text, Concern.QUESTION))
    return notes


def changed_guesses(old: Plan | None, new: Plan, fields: Sequence[Field] = ()) -> list[Note]:
    if old is None:
        return []
    before, after = ({(choice.kind, choice.subject): choice for choice in plan} for plan in (old, new))
    has_start = any(choice.kind == "start" for choice in new)  # it then has no guess of a field without a table
    changes = []
    for (kind, subject), choice in (before | after).items():
        was, now = (own[kind, subject].value if (kind, subject) in own else "none" for own in (before, after))
        if was != now and not choice.stated and not (has_start and now == "none"):
            changes.append(f"the {kind} of '{subject_of(choice, fields)}' ({was} before, {now} now)")
    return _CHANGED.of(changes)


def subject_of(choice: Choice, fields: Sequence[Field]) -> str:
    """With each field under its column's header. A name opens the subject, or follows "by" or a comma."""
    if choice.kind in ("cap", "start"):
        return choice.subject
    columns = {field.name: field.column for field in fields}
    return re.sub(r"(?:^|(?<= by )|(?<=, ))\w+", lambda name: columns.get(name[0], name[0]), choice.subject)


def _statement(choice: Choice, fields: Sequence[Field]) -> str:
    if choice.kind == "interaction" and choice.value == "none":
        return "no two-way tables"
    return _STATED[choice.kind].format(subject_of(choice, fields), choice.value)


def _named(choice: Choice, dataset: Dataset) -> str:
    field = next((field for field in dataset.fields if field.name == choice.subject), None)
    if field is None:
        return f"'{subject_of(choice, dataset.fields)}'"
    remarks = ["stated"] * choice.stated
    if field.ordered and choice.value in DIRECTIONS.values():
        remarks.insert(0, f"{field.categories[0].label} to {field.categories[-1].label}")
    name = (
        f"a later '{field.column}'"
        if field.type == "date" and choice.value in DIRECTIONS.values()
        else f"'{field.column}'"
    )
    return f"{name} ({'; '.join(remarks)})" if remarks else name
