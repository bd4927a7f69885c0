"""How often each adverse reason is given, so that its wording can be reviewed before a letter goes out."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tabserve.common.errors import listing
from tabserve.common.notes import Concern, Note
from tabserve.common.summary_table import SummaryTable
from tabserve.model.model import Model
from tabserve.reasons.reasons import Reason
from tabserve_training.data.dataset import Dataset

_MOST_ROWS = 10_000
_WORDINGS = 5  # of one code: a category has one for each level
_POOR_REASONS = {
    r"(^|_)(grade|subgrade|tier|int_rate|interest_rate|apr|(risk|internal)_(class|band|rating|score))(_|$)": (
        "If that is your own assessment, it does not tell an applicant what in their application fell short."
    ),
    r"(^|_)(state|province|county|region|zip|zipcode|postcode|postal)(_|$)": (
        "Where someone lives is a hard reason to give, and can stand in for race."
    ),
}


@dataclass(frozen=True)
class Letters:
    """What the table's declines would be told."""

    counts: SummaryTable
    cautions: list[str]


def letters_of(dataset: Dataset, model: Model) -> Letters | None:
    declines = _declines(dataset, model) if dataset.family.has_adverse_answers else []
    return Letters(_counts(dataset, declines), list(_cautions(dataset, declines))) if declines else None


def _cautions(dataset: Dataset, declines: list[list[Reason]]) -> Iterator[str]:
    columns = {field.name: field.column for field in dataset.fields}
    for words, remark in _POOR_REASONS.items():
        cited = [
            {columns[each["field"]] for each in reasons if re.search(words, each["field"])} for reasons in declines
        ]
        if (share := np.mean(list(map(bool, cited)))) > 0.5:
            fields = listing([f"'{name}'" for name in sorted(set().union(*cited))])
            text = f"{share:.0%} of the letters cite {fields}. {remark} --ignore leaves a column out."
            yield Note(text, Concern.FAIRNESS)


def _counts(dataset: Dataset, declines: list[list[Reason]]) -> SummaryTable:
    own_words = {text for field in dataset.fields for text in field.wordings}
    first = Counter((reasons[0]["code"], reasons[0]["message"]) for reasons in declines if reasons)
    given: dict[str, Counter[str]] = defaultdict(Counter)
    for reasons in declines:
        for reason in reasons:
            given[reason["code"]][reason["message"]] += 1

    about = (
        f"The reasons of {len(declines):,} of the table's rows whose answer is “{dataset.target.adverse}”. "
        "A draft is made from the field's name, and is not ready to send: give the field a reason in the spec, and run "
        "'tabserve revise'. Give fields that say the same thing one reason_code, or they will take several places in a "
        "letter."
    )
    table = SummaryTable(
        "How often each reason is given", about, ["Wording", "Words", "Code", "Given first", "Given at all"]
    )
    for code, messages in sorted(given.items(), key=lambda entry: -entry[1].total()):
        ranked = [message for message, _ in messages.most_common()]
        lines = {message: [message] for message in ranked[:_WORDINGS]}
        if others := ranked[_WORDINGS:]:
            lines[f"The same with other values ({len(others):,})"] = others
        for wording, own in lines.items():
            counts = sum(first[code, each] for each in own), sum(messages[each] for each in own)
            table.add(
                wording,
                "yours" if wording in own_words else "draft",
                code,
                *(f"{count / len(declines):.1%}" for count in counts),
            )
    return table


def _declines(dataset: Dataset, model: Model) -> list[list[Reason]]:
    """From the model that is served: a fold's may use other fields, and so send other letters."""
    rows = np.random.default_rng(0).permutation(dataset.rows)[:_MOST_ROWS]
    declined = rows[model.score(dataset.request(rows)).columns["prediction"] == dataset.target.adverse]
    reasons = model.score(dataset.request(declined), explain=True).reasons
    assert reasons is not None
    return reasons.adverse(range(len(declined)))
