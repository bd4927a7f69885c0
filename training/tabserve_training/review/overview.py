"""The questions for the analyst, and every column with what the model makes of it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.errors import listing
from tabserve.store.plan import Plan
from tabserve_training.evaluation.proxies import gaps
from tabserve_training.inference.orders import spelt_order
from tabserve_training.project.project import Project
from tabserve_training.report.plan import changed_guesses
from tabserve_training.review.judging import Judgement
from tabserve_training.review.messages import for_the_page
from tabserve_training.review.previews import Preview
from tabserve_training.selection.directions import NO_EFFECT
from tabserve_training.spec.fields import FieldSpec
from tabserve_training.spec.spec import Spec

GUESS = "guess"
GOING_LIVE = "Going live"
COPIED = "Copied from a fit, which flatters held-out scores on the same rows."
"""The note on such a statement, by which a later review and the report know it."""
_PROXY_SHARE = 0.25
_PROXY_AUC = 0.6
_ROLES = {
    "protected": "Protected: never used to predict",
    "id": "The id of a case",
    "control": "A control: fitted, and then held still",
}


@dataclass(frozen=True)
class Question:
    topic: str
    text: str
    field: str | None = None


@dataclass(frozen=True)
class Listed:
    name: str
    column: str
    importance: float | None
    """Its share of all the fields' effects. None if it is left out."""
    why: str
    direction: str | None


def is_input(name: str, spec: Spec) -> bool:
    return spec.fields[name].role in ("input", "derived") and name not in (spec.exposure, spec.offset)


def direction_of(name: str, project: Project) -> str | None:
    """As the spec has it. None for a field that can have none."""
    field = project.spec.fields[name]
    if not (is_input(name, project.spec) and _has_order(field) and project.dataset.family.has_direction):
        return None
    return field.monotone or ("free" if field.free else GUESS)


def _has_order(field: FieldSpec) -> bool:
    if field.type != "category":
        return field.type != "text"
    return field.ordered or bool(field.levels and spelt_order([level.code for level in field.levels]))


def importances(preview: Preview) -> dict[str, float]:
    """For each field that has an effect, its share of their mean sizes. Two fields share their two-way table's."""
    units = preview.totals.units
    sizes: dict[str, float] = defaultdict(float)

    def add(names: list[str], effects: Floats, weights: Floats) -> None:
        size = np.average(abs(effects - np.average(effects, weights=weights)), weights=weights)
        for name in names:
            sizes[name] += float(size) / len(names)

    if book := preview.book:
        for page in book.pages:
            weights = np.bincount(preview.cells[page.name] + 1, units, len(page.table.cells) + 1)[1:].astype(float)
            add([each.source.name for each in page.inputs], book.tariff.terms(page.table.cells), weights)
    elif not preview.effects:  # several classes have no one score
        return {field.name: 0.0 for field in preview.model.inputs}
    for name, effects in preview.effects.items():
        if np.ptp(effects):
            add(name.split(" by "), effects, units)
    return {name: size / (sum(sizes.values()) or 1) for name, size in sizes.items()}


def listed_columns(project: Project, preview: Preview) -> list[Listed]:
    spec, shares = project.spec, importances(preview)
    listed = []
    for name, field in spec.fields.items():
        is_used = name in shares and field.role in ("input", "derived") and name != spec.offset
        why = "" if is_used else _why_left_out(name, spec, preview)
        importance = shares[name] if is_used else None
        listed.append(Listed(name, spec.column_of(name), importance, why, direction_of(name, project)))
    return sorted(listed, key=lambda each: 1 if each.importance is None else -each.importance)


def _why_left_out(name: str, spec: Spec, preview: Preview) -> str:
    field = spec.fields[name]
    if name in (spec.exposure, spec.offset):
        return f"The {'exposure' if name == spec.exposure else 'offset'}: it multiplies the answer"
    if field.role == "ignored":
        return f"Ignored: {field.description or 'as asked'}"
    if field.role in _ROLES:
        return _ROLES[field.role]
    if name not in {each.name for each in (*preview.model.inputs, *preview.model.derived)}:
        return "Used from the next training"
    if any(choice.subject == name and choice.value == NO_EFFECT for choice in preview.plan):
        return "No effect of its own"
    if name in preview.dataset.statements.left_out:
        return "Fixed at no effect"
    return "A text has no table" if field.type == "text" else "Explains too little"


def questions(project: Project, preview: Preview, live: Plan | None) -> list[Question]:
    spec = project.spec
    found = [Question("Before you save", warning) for warning in project.warnings]
    for note in project.cautions:
        named = next((name for name in spec.fields if f"'{spec.column_of(name)}'" in note), None)
        found.append(Question("Possible leak", note.replace("leave it out with --ignore", "ignore it"), named))
    for choice in preview.plan:
        named = choice.subject if choice.subject in spec.fields else None
        # A blend's plan is that of its stored version, which has not heard the answers.
        is_answered = (
            named and choice.kind == "direction" and not choice.stated and direction_of(named, project) != GUESS
        )
        if choice.question and not is_answered:
            found.append(Question(choice.kind.capitalize(), for_the_page(choice.question), named))
    return found + [Question("Changed guesses", note) for note in changed_guesses(live, preview.plan)]


def judged_questions(judgement: Judgement, *, is_refit: bool) -> list[Question]:
    found = [Question("Fairness", for_the_page(finding)) for finding in judgement.fairness]
    if judgement.evaluation.beats_constant:
        return found
    subject = "As it stands, it would not go live." if is_refit else "The newest stored version could not go live."
    return [Question(GOING_LIVE, f"{subject} {judgement.evaluation.verdict}"), *found]


def flattered(spec: Spec) -> list[Question]:
    """A statement is the same in every fold, so one that was learned has seen the held-out rows."""
    copied = [name for name, field in spec.fields.items() if field.groups and COPIED in (field.note or "")]
    copied += [
        " by ".join(filter(None, [line.field, line.field_2])) for line in spec.rating.fixed if line.note == COPIED
    ]
    text = (
        f"The spec now holds cells or groups of {listing([*dict.fromkeys(copied)])} that were learned from these "
        "rows, so they flatter the held-out scores. For a fair figure, run 'tabserve evaluate' on later rows."
    )
    return [Question("Flattered scores", text)] if copied else []


def proxy_questions(preview: Preview, check: Callable[[], None]) -> list[Question]:
    """The inputs that make much of the gap between two protected groups, and that tell the groups apart."""
    dataset = preview.dataset
    read = [[(each.name, each.categories) for each in own.inputs] for own in (preview.model, dataset)]
    if read[0] != read[1]:  # a stored blend, from before the spec's fields changed
        return []
    found = []
    for gap in gaps(dataset, preview.model):
        for position, field in enumerate(dataset.inputs):
            if (share := gap.parts.get(field.name, 0) / gap.size) < _PROXY_SHARE:
                continue
            check()
            alone = replace(dataset, fields=[field], values=dataset.values[:, [position]])
            if (separation := gap.separation(alone)) >= _PROXY_AUC:
                text = (
                    f"'{field.column}' makes {share:.0%} of the gap between '{gap.worst}' and '{gap.best}' in "
                    f"{gap.field.shown_title}, and tells the two apart with an AUC of {separation:.2f}. "
                    "Does it stand in for that?"
                )
                found.append(Question("Possible proxy", text, field.name))
    return found
