"""The adverse reasons that differ from row to row: a model's, and why a row could not be decided."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from operator import itemgetter

from tabserve.common.arrays import Indices
from tabserve.model.model import Model
from tabserve.model.predictions import Predictions
from tabserve.policy.checking import UNSCORABLE
from tabserve.policy.decisions import Decisions
from tabserve.policy.rules import NO_APPROVAL, Reason

_BLOCK_ROWS = 1000


def cite_models(decisions: Decisions, models: Mapping[str, Model], *, for_letter: bool) -> None:
    """Adds their reasons to the rows whose rules ask for them. A letter has at least one, and none twice."""
    verdicts = decisions.rows_where(lambda verdict: bool(verdict.reasons_from))
    if not verdicts:
        return
    reasons = {row: list(verdict.reasons) for row, verdict in verdicts.items()}
    for alias, model in models.items():
        rows = [row for row, verdict in verdicts.items() if alias in verdict.reasons_from]
        found = _adverse(model, decisions.parts[alias], decisions.scored.searchsorted(rows))
        for row, adverse in zip(rows, found, strict=True):
            source = {"rule": verdicts[row].reasons_from[alias], "model": alias}
            reasons[row] += [source | reason for reason in adverse]
    for row, own in reasons.items():
        own.sort(key=itemgetter("rule"))
        decisions.own_reasons[row] = (_each_once(own) or [NO_APPROVAL]) if for_letter else own


def _each_once(reasons: list[Reason]) -> list[Reason]:
    """A model's reason gives way to a rule's, or an earlier model's, that has its code or its words."""
    keys = ("code", "message")
    said_by = {reason[key]: reason.get("model") for reason in reasons if "model" not in reason for key in keys}
    kept = []
    for reason in reasons:
        model = reason.get("model")
        sayers = {said_by.setdefault(reason[key], model) for key in keys}
        if sayers == {model}:
            kept.append(reason)
    return kept


def _adverse(model: Model, scored: Predictions, positions: Indices) -> Iterator[list[Reason]]:
    """Explaining costs far more than scoring, so only these rows are, unless all have been."""
    if scored.reasons is not None:
        yield from scored.reasons.adverse(positions)
        return
    for first in range(0, len(positions), _BLOCK_ROWS):
        block = positions[first : first + _BLOCK_ROWS]
        reasons = model.score(
            scored.rows if len(block) == len(scored) else scored.rows.take(block), explain=True
        ).reasons
        assert reasons is not None
        yield from reasons.adverse(range(len(block)))


def cite_unscorable(decisions: Decisions) -> None:
    """For a policy that declines what it cannot decide."""
    for row, causes in decisions.unscorable().items():
        decisions.own_reasons[row] = [{"code": UNSCORABLE, "message": " ".join(cause["message"] for cause in causes)}]
