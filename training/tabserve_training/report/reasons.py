"""How often each adverse reason is given, so that its wording can be reviewed before a letter goes out."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from tabserve.common.summary_table import SummaryTable
from tabserve.model.model import Model
from tabserve.reasons.reasons import Reason
from tabserve_training.data.dataset import Dataset
from tabserve_training.fitting.fit import Fitted
from tabserve_training.fitting.reference import with_reference
from tabserve_training.splits.folds import Folds

_FOLD_ROWS = 5000
_WORDINGS = 5  # of one code: a category has one for each level


def reason_counts(dataset: Dataset, folds: Folds, evaluated: Sequence[Fitted]) -> SummaryTable | None:
    if not dataset.family.has_adverse_answers:
        return None
    declines = _held_out_declines(dataset, folds, evaluated)
    if not declines:
        return None
    first = Counter((reasons[0]["code"], reasons[0]["message"]) for reasons in declines if reasons)
    given: dict[str, Counter[str]] = defaultdict(Counter)
    for reasons in declines:
        for reason in reasons:
            given[reason["code"]][reason["message"]] += 1

    about = (
        f"The reasons of {len(declines):,} held-out rows whose answer is “{dataset.target.adverse}”. To reword one, "
        "give its field a title or a reason in the spec, and run 'tabserve revise'. Give fields that say the same "
        "thing one reason_code, or they will take several places in a letter."
    )
    table = SummaryTable("How often each reason is given", about, ["Wording", "Code", "Given first", "Given at all"])
    for code, messages in sorted(given.items(), key=lambda entry: -entry[1].total()):
        ranked = [message for message, _ in messages.most_common()]
        lines = {message: [message] for message in ranked[:_WORDINGS]}
        if others := ranked[_WORDINGS:]:
            lines[f"The same with other values ({len(others):,})"] = others
        for wording, own in lines.items():
            counts = sum(first[code, each] for each in own), sum(messages[each] for each in own)
            table.add(wording, code, *(f"{count / len(declines):.1%}" for count in counts))
    return table


def _held_out_declines(dataset: Dataset, folds: Folds, evaluated: Sequence[Fitted]) -> list[list[Reason]]:
    """Each from its fold's model, at the threshold that is served."""
    generator = np.random.default_rng(0)
    declines = []
    for fitted, train, test in zip(evaluated, folds.train, folds.test, strict=True):
        definition = fitted.definition.model_copy(update={"target": dataset.target})
        model = Model(definition, with_reference(dataset, definition, fitted.tensors, train))
        rows = generator.permutation(test)[:_FOLD_ROWS]
        declined = rows[model.score(dataset.request(rows)).columns["prediction"] == dataset.target.adverse]
        reasons = model.score(dataset.request(declined), explain=True).reasons
        assert reasons is not None
        declines += reasons.adverse(range(len(declined)))
    return declines
