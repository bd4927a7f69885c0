"""What a policy makes of a table: its decisions, rules, outputs and protected groups."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats, Indices, Mask
from tabserve.common.errors import listing, shorten
from tabserve.common.figures import figure
from tabserve.common.summary_table import Cell, SummaryTable
from tabserve.policy.spec import is_approval
from tabserve_training.assessment.policies.reading import PolicyRun
from tabserve_training.evaluation.audit import MIN_COHORT_ROWS, protected_cohorts
from tabserve_training.evaluation.limits import share_cell

_NOTHING = "–"


class PolicyAssessment:
    def __init__(self, run: PolicyRun) -> None:
        spec = run.policy.spec
        self.version = run.policy.version
        self._run = run
        self._rules = list(enumerate(spec.rules, 1))
        self._outputs = run.outputs()
        self._bad = run.bad()
        self._cohorts = protected_cohorts(run.protected())
        chosen = run.decisions()
        self._given: dict[str, Mask] = {}
        """The rows of each decision. One that stands in for a missing `unscorable` is shown only if it was given."""
        stated = {spec.otherwise, spec.unscorable, *(rule.decision for rule in spec.rules)}
        for position, decision in enumerate(spec.decisions):
            if decision in stated or position in chosen:
                self._given[decision] = chosen == position
        self._approval = next(filter(is_approval, self._given), spec.otherwise)

    @property
    def never_hold(self) -> list[int]:
        return [number for number, _ in self._rules if not self._run.held[number]]

    @property
    def notes(self) -> list[str]:
        notes = list(self._run.notes)
        if self._run.refused_by_models:
            notes.append(f"Rows that a model refuses, and so are unscorable: {self._run.refused_by_models:,}.")
        if self.never_hold:
            notes.append(f"Rules that never hold: {listing(self.never_hold, most=100)}.")
        if absent := [field.name for field, values in self._run.protected() if values is None]:
            notes.append(f"Protected fields that the table lacks, so that they cannot be audited: {listing(absent)}.")
        return notes

    def summary_tables(self) -> Iterator[SummaryTable]:
        """The decisions come last, where a terminal leaves them in view."""
        yield from map(self._group_table, self._cohorts)
        if self._outputs:
            yield self._output_table()
        if self._rules:
            yield self._rule_table()
        if self._given:
            yield self._decision_table()

    def _decision_table(self) -> SummaryTable:
        about = " ".join(f"Bad means that {meaning}." for meaning in self._bad)
        table = SummaryTable("Decisions", about, ["Decision", "Rows", "Share", *("Bad rate" for _ in self._bad)])
        for decision, rows in self._given.items():
            rates = [_share(_known(is_bad[rows])) for is_bad in self._bad.values()]
            table.add(decision, f"{rows.sum():,}", f"{rows.mean():.1%}", *rates)
        return table

    def _rule_table(self) -> SummaryTable:
        run = self._run
        about = "A rule decides where it is the first to hold. It is open where a gap in it left the row undecided."
        table = SummaryTable("Rules", about, ["Rule", "When", "Decision", "Holds", "Decides", "Share", "Open"])
        for number, rule in self._rules:
            decided = run.decided[number]
            counts = f"{run.held[number]:,}", f"{decided:,}", f"{decided / run.rows:.1%}"
            table.add(str(number), shorten(rule.when), rule.decision, *counts, f"{run.undecided[number]:,}")
        return table

    def _output_table(self) -> SummaryTable:
        header = ["Output", "Rows", "Mean", "Total", *(f"Total, {decision}" for decision in self._given)]
        table = SummaryTable("Outputs", "", header)
        for name, values in self._outputs.items():
            parts = values, *(values[rows] for rows in self._given.values())
            totals = [figure(_known(part).sum()) for part in parts]
            table.add(name, f"{len(_known(values)):,}", _mean_text(values), *totals)
        return table

    def _group_table(self, field: str) -> SummaryTable:
        about = f"Groups of under {MIN_COHORT_ROWS} rows are left out."
        header = ["Group", "Rows", *self._given]
        rates = self._approval_rates(field)
        highest = max(rates.values(), default=0)
        if highest:
            about += f" The ratio is a group's rate of '{self._approval}' over the highest."
            header.append("Ratio")
        means = {} if self._given else self._outputs
        table = SummaryTable(f"By {field}", about, [*header, *(f"Mean {name}" for name in means)])
        for group, rows in self._cohorts[field].items():
            shares = [_share(given[rows]) for given in self._given.values()]
            ratio = [f"{rates[group] / highest:.2f}"] if highest else []
            outputs = [_mean_text(own[rows]) for own in means.values()]
            table.add(group, f"{len(rows):,}", *shares, *ratio, *outputs)
        return table

    def _approval_rates(self, field: str) -> dict[str, float]:
        if self._approval is None:
            return {}
        approved = self._given[self._approval]
        return {group: float(approved[rows].mean()) for group, rows in self._cohorts[field].items()}

    def as_json(self) -> dict[str, Any]:
        run = self._run
        rules = []
        for number, rule in self._rules:
            counts = {"holds": run.held[number], "decides": run.decided[number], "open": run.undecided[number]}
            rules.append({"rule": number, "when": rule.when, "decision": rule.decision} | counts)
        groups = {}
        for field, cohorts in self._cohorts.items():
            groups[field] = {group: self._group_figures(rows) for group, rows in cohorts.items()}
        return {
            "version": self.version,
            "rows": run.rows,
            "left_out": run.left_out,
            "decisions": {decision: self._decision_figures(rows) for decision, rows in self._given.items()},
            "rules": rules,
            "never_hold": self.never_hold,
            "totals": self._totals(slice(None)),
            "groups": groups,
            "notes": self.notes,
        }

    def _decision_figures(self, rows: Mask) -> dict[str, Any]:
        rates = {meaning: _mean(is_bad[rows]) for meaning, is_bad in self._bad.items()}
        return {"rows": int(rows.sum()), "share": float(rows.mean()), "bad_rates": rates, "totals": self._totals(rows)}

    def _group_figures(self, rows: Indices) -> dict[str, Any]:
        shares = {decision: float(given[rows].mean()) for decision, given in self._given.items()}
        means = {name: _mean(values[rows]) for name, values in self._outputs.items()}
        return {"rows": len(rows), "shares": shares, "means": means}

    def _totals(self, rows: Mask | slice) -> dict[str, float]:
        return {name: float(_known(values[rows]).sum()) for name, values in self._outputs.items()}


def _known(values: Floats) -> Floats:
    known: Floats = values[~np.isnan(values)]
    return known


def _mean(values: Floats) -> float | None:
    known = _known(values)
    return float(known.mean()) if len(known) else None


def _mean_text(values: Floats) -> str:
    mean = _mean(values)
    return _NOTHING if mean is None else figure(mean)


def _share(hits: Floats | Mask) -> Cell:
    return share_cell(hits, np.ones(len(hits))) if len(hits) else Cell(_NOTHING)
