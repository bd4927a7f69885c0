"""The adverse reasons that differ from row to row: a model's, and why a row could not be decided."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from tabserve.policy.checking import UNSCORABLE
from tabserve.policy.decisions import Decisions
from tabserve.policy.rules import Reason, Verdict


def complete_reasons(decisions: Decisions, *, causes_too: bool) -> None:
    """A row with reasons of its own gets a verdict of its own."""
    own: dict[int, list[Reason]] = {}
    if decisions.explained:
        own |= _with_models_reasons(decisions, decisions.rows_where(lambda verdict: bool(verdict.reasons_from)))
    if causes_too:
        own |= _causes(decisions)
    for row, reasons in own.items():
        verdict = decisions.verdicts[decisions.verdict_of[row]]
        decisions.verdict_of[row] = len(decisions.verdicts)
        decisions.verdicts.append(replace(verdict, reasons=tuple(reasons)))


def _with_models_reasons(decisions: Decisions, verdicts: Mapping[int, Verdict]) -> dict[int, list[Reason]]:
    reasons = {row: list(verdict.reasons) for row, verdict in verdicts.items()}
    for alias, part in decisions.parts.items():
        rows = [row for row, verdict in verdicts.items() if alias in verdict.reasons_from]
        if not rows or part.reasons is None:
            continue
        for row, adverse in zip(rows, part.reasons.adverse(decisions.scored.searchsorted(rows)), strict=True):
            source = {"rule": verdicts[row].reasons_from[alias], "model": alias}
            reasons[row] += [source | reason for reason in adverse]
    return {row: sorted(own, key=lambda reason: reason["rule"]) for row, own in reasons.items()}


def _causes(decisions: Decisions) -> dict[int, list[Reason]]:
    reasons = {}
    for row, notices in decisions.rows.warnings.items():
        if causes := [notice["message"] for notice in notices if notice["code"] == UNSCORABLE]:
            reasons[row] = [{"code": UNSCORABLE, "message": " ".join(causes)}]
    return reasons
