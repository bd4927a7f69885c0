"""A policy's approvals beside today's."""

from __future__ import annotations

from typing import Any

import numpy as np

from tabserve.common.arrays import Floats, Mask
from tabserve.common.errors import TabserveError, listing
from tabserve.common.names import category_key
from tabserve.common.notes import Concern, Note
from tabserve.common.summary_table import SummaryTable
from tabserve.families import metrics
from tabserve.fields.field import Field
from tabserve.policy.spec import is_approval
from tabserve_training.assessment.policies.exhibit import Exhibit
from tabserve_training.assessment.policies.figures import known_mean, share
from tabserve_training.assessment.policies.reading import PolicyRun
from tabserve_training.assessment.swap_set import safest, swap_parts


def scores_in(run: PolicyRun, column: str) -> Floats | None:
    """None for a column of decisions: words, or only two values."""
    texts = run.texts(column)
    if len(set(texts) - {""}) <= 2 or any(text.isalpha() for text in _commonest(texts)):
        return None
    return run.numbers(Field(name=column, column=column, type="number", percent="points"))


def _commonest(texts: Any) -> list[str]:
    words, counts = np.unique(texts[texts != ""], return_counts=True)
    return [word.replace(" ", "").replace("_", "") for word in words[counts > 0.2 * counts.sum()]]


def swap_set(run: PolicyRun, approval: str, is_approved: Mask, column: str) -> Exhibit:
    """Any other decision than `approval`, such as a referral, is no approval."""
    scores, texts = scores_in(run, column), run.texts(column)
    is_known = texts != "" if scores is None else ~np.isnan(scores)
    if not is_known.any():
        raise TabserveError(f"No row has a '{column}'.")
    ours = is_approved[is_known]
    if scores is None:
        theirs, note = _by_decision(texts[is_known], approval, ours, column)
    else:
        theirs, note = _by_score(scores[is_known], ours, column)
    notes = [note]
    if unknown := int(np.sum(~is_known)):
        notes.append(Note(f"Rows left out of the swap set for want of a '{column}': {unknown:,}.", Concern.LEFT_OUT))

    bad = {meaning: is_bad[is_known] for meaning, is_bad in run.bad().items()}
    about = f"Those swapped in get '{approval}' only from the policy, and those swapped out only today."
    about += "".join(f" Bad means that {meaning}." for meaning in bad)
    table = SummaryTable("Swap set", about, ["", "Rows", "Share", *("Bad rate" for _ in bad)])
    figures: dict[str, Any] = {"column": column}
    keys = "both", "swapped_in", "swapped_out", "neither", "approved", "approved_today"
    titles = (
        "Approved by both",
        "Swapped in",
        "Swapped out",
        "Approved by neither",
        "All approved",
        "All approved today",
    )
    for key, title, rows in zip(keys, titles, swap_parts(ours, theirs), strict=True):
        table.add(title, f"{rows.sum():,}", f"{rows.mean():.1%}", *(share(is_bad[rows]) for is_bad in bad.values()))
        rates = {meaning: known_mean(is_bad[rows]) for meaning, is_bad in bad.items()}
        figures[key] = {"rows": int(rows.sum()), "bad_rates": rates}
    verdict = (
        f"The policy approves {ours.mean():.1%} of {len(ours):,} rows, and today's '{column}' {theirs.mean():.1%}. "
        f"It swaps {figures['swapped_in']['rows']:,} in and {figures['swapped_out']['rows']:,} out."
    )
    return Exhibit(verdict, [table], figures, notes)


def _by_decision(texts: Any, approval: str, ours: Mask, column: str) -> tuple[Mask, str]:
    words = sorted(set(texts))
    approving = [word for word in words if is_approval(word) or category_key(word) == category_key(approval)]
    if approving:
        return np.isin(texts, approving), f"In '{column}', these are taken for approvals: {listing(approving)}."
    if len(words) != 2:
        raise TabserveError(f"None of the values of '{column}' says '{approval}': they are {listing(words)}.")
    word = max(words, key=lambda word: ours[texts == word].mean())
    return (
        texts == word,
        f"In '{column}', {word} is taken for an approval, since the policy approves more of those rows.",
    )


def _by_score(scores: Floats, ours: Mask, column: str) -> tuple[Mask, str]:
    weight = np.ones(len(ours))
    if ours.all() or not ours.any():
        raise TabserveError(f"The policy approves {ours.mean():.0%} of the rows, so no cut-off on '{column}' compares.")
    is_safer = metrics.area_under_roc(ours, scores, weight) >= 0.5
    note = (
        f"'{column}' is taken as a score whose higher values are {'safer' if is_safer else 'riskier'}, cut off where "
        "it approves as many as the policy. If it is a price, name the policy's own with --output."
    )
    return safest(-scores if is_safer else scores, weight, float(ours.mean())), note
