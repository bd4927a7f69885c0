"""What a table's columns were taken to mean, in words."""

from __future__ import annotations

from collections import Counter

from tabserve.common.errors import listing
from tabserve.common.notes import Concern, Note, Topic
from tabserve.fields.field import Field
from tabserve_training.data.dataset import Dataset
from tabserve_training.data.kinds import AS_ASKED, FREE_TEXT, WEIGHT
from tabserve_training.data.target.wording import describe

PROTECTED = Topic(
    Concern.FAIRNESS, "Protected", ": never used to predict. Where the law allows one, pass --use COLUMN."
)
_IGNORED = Topic(Concern.READING, "Ignored", ". The report says why.")
_IGNORED_AS_ASKED = Topic(Concern.DETAIL, "Ignored as asked:")
_COMPUTED = Topic(Concern.READING, "Computed by a formula, here and for every request:")
_SPECIAL = Topic(Concern.READING, "Special codes in", ". Each is a level, and no quantity; the spec labels them.")
_MANY_LEVELS = Topic(Concern.DETAIL, "With many levels, whose effects are shrunk toward the average:")
_MEASURED = Topic(Concern.READING, "These dates count as their distance from another:")
_POOLED = Topic(Concern.DETAIL, "Rare and unseen categories are pooled in")
_ADVICE: dict[str | None, str] = {
    FREE_TEXT: " To use its words, pass --text '{}'.",
    WEIGHT: " To weigh the rows by it, pass --weight '{}'.",
}


def describe_dataset(dataset: Dataset) -> list[str]:
    columns = {field.name: field.column for field in dataset.fields}
    predicting = f"{dataset.rows:,} rows. Predicting '{dataset.target.column}' ({describe(dataset.family, columns)})."
    notes = [Note(predicting, Concern.RESULT), *describe_fields(dataset)]
    if dataset.timeline is not None:
        order = dataset.timeline.field.column
        notes.insert(
            2, f"'{order}' orders the rows, so the model is judged on later ones; --shuffle mixes them instead."
        )
    return notes


def describe_fields(dataset: Dataset) -> list[str]:
    columns = {field.name: field.column for field in dataset.fields}
    types = Counter(field.type for field in dataset.inputs)
    counts = ", ".join(f"{count} {kind}" for kind, count in types.items())
    lines = [
        Note(f"Inputs: {counts}.", Concern.DETAIL),
        *filter(None, (_describe_field(field, columns) for field in dataset.fields)),
    ]
    if dataset.target.offset:
        lines.append(f"'{columns[dataset.target.offset]}' is the offset: it multiplies the answer, and is not fitted.")
    return lines + dataset.notes


def _describe_field(field: Field, columns: dict[str, str]) -> str | None:
    column = f"'{field.column}'"
    if field.role == "ignored":
        cause = f": {field.description}" if field.description else ""
        advice = _ADVICE.get(field.description, "").format(field.column)
        topic = _IGNORED_AS_ASKED if field.description == AS_ASKED else _IGNORED
        return topic.note(f"Ignored {column}{cause}.{advice}", column)
    if field.role == "id":
        return f"{column} is the id: send it with each request, so that outcomes can be matched to decisions."
    if field.formula:
        return _COMPUTED.note(f"{column} is computed as {field.formula}, here and for every request.", column)
    if field.special:
        codes = listing([level.code for level in field.special])
        return _SPECIAL.note(f"Special codes in {column}: {codes}{_SPECIAL.closing}", column)
    if field.many_levels:
        toward = f"that of its '{columns.get(field.within, field.within)}'" if field.within else "the average"
        text = f"{column} has {len(field.categories):,} levels, whose effects are shrunk toward {toward}."
        return _MANY_LEVELS.note(text, column)
    if field.role == "protected":
        return PROTECTED.note(f"Protected {column}: never used to predict.", column)
    if field.role == "exposure":
        counted, usual = (f", in {field.exposure_unit}", "a year") if field.exposure_unit else ("", "one unit")
        return f"{column} is the exposure{counted}: the rate, and a request without it, are for {usual}."
    if field.measured_from:
        event = columns.get(field.measured_from, field.measured_from)
        return _MEASURED.note(f"{column} counts as its distance from '{event}'.", column)
    if field.open:
        text = f"{column} keeps {len(field.categories)} categories; rare and unseen ones are pooled."
        return _POOLED.note(text, column)
    return None
