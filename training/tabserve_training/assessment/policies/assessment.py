"""What a policy makes of a table: its decisions, rules, outputs and protected groups."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from tabserve.common.arrays import Indices, Mask
from tabserve.common.errors import TabserveError, listing, shorten
from tabserve.common.figures import amount
from tabserve.common.notes import Concern, Note, Topic
from tabserve.common.summary_table import SummaryTable
from tabserve.families.binary import Binary
from tabserve.policy.spec import is_approval, is_decline
from tabserve_training.assessment.policies.exhibit import Exhibit
from tabserve_training.assessment.policies.figures import known, known_mean, mean_text, share
from tabserve_training.assessment.policies.impact import price_impact
from tabserve_training.assessment.policies.limits import limits_of
from tabserve_training.assessment.policies.reading import PolicyRun
from tabserve_training.assessment.policies.results import Results, price_output
from tabserve_training.assessment.policies.solving import solve
from tabserve_training.assessment.policies.swaps import scores_in, swap_set
from tabserve_training.assessment.prices import Basis
from tabserve_training.evaluation.audit import MIN_COHORT_ROWS, protected_cohorts
from tabserve_training.evaluation.disparities import approval_gaps, approval_ratios

_NAMED_DECISIONS = 5
_NEVER_HOLD = Topic(Concern.QUESTION, "Rules that never hold:")
_UNAUDITED = Topic(Concern.FAIRNESS, "Protected fields that the table lacks, so that they cannot be audited:")
_SPREAD = {"Least": 0, "1%": 0.01, "10%": 0.1, "Median": 0.5, "90%": 0.9, "99%": 0.99, "Most": 1}


@dataclass(frozen=True)
class PolicyQuestion:
    """What is asked of a table, besides the policy's own figures."""

    current: str | None = None
    current_is: Basis | None = None
    output: str | None = None
    losses: str | None = None
    solve: str | None = None
    """The constant that is to give `total`."""
    total: float = 0.0
    audit: tuple[str, ...] = ()


class PolicyAssessment:
    def __init__(self, run: PolicyRun, question: PolicyQuestion) -> None:
        spec = run.policy.spec
        self.version = run.policy.version
        self._run = run
        self._rules = list(enumerate(spec.rules, 1))
        self._solution = None
        if question.solve:
            self._solution = solve(run, question.solve, price_output(run.policy, question.output), question.total)
        solved = {self._solution.constant: self._solution.value} if self._solution else {}
        self._results = Results(run, solved, limits_of(run.policy))
        self._outputs = self._results.outputs
        self._bad = run.bad()
        self._cohorts = protected_cohorts(run.protected())
        chosen = self._results.decisions
        self._given: dict[str, Mask] = {}
        """The rows of each decision. One that stands in for a missing `unscorable` is shown only if it was given."""
        stated = {spec.otherwise, spec.unscorable, *(rule.decision for rule in spec.rules)}
        for position, decision in enumerate(spec.decisions):
            if decision in stated or position in chosen:
                self._given[decision] = chosen == position
        self._approval = next(filter(is_approval, self._given), spec.otherwise)
        self.exhibit = self._compare(question.current, question) if question.current else None

    def _compare(self, column: str, question: PolicyQuestion) -> Exhibit:
        """Numbers are prices, unless the policy decides on a risk and nothing else that is asked speaks of a price."""
        run = self._run
        has_risk = any(isinstance(model.family, Binary) for model in run.policy.models.values())
        is_of_price = question.output or question.solve or question.current_is or question.losses
        if (
            self._approval is None
            or is_of_price
            or (self._outputs and not has_risk and scores_in(run, column) is not None)
        ):
            output = price_output(run.policy, question.output)
            charged = self._results.charged(output)
            return price_impact(run, output, charged, column, question.current_is, question.losses)
        if is_decline(self._approval):
            raise TabserveError(
                "A swap set compares approvals, and none of the policy's decisions says approve or accept."
            )
        return swap_set(run, self._approval, self._given[self._approval], column)

    @property
    def verdicts(self) -> list[str]:
        return [*self.conclusions, *self.disparities]

    @property
    def conclusions(self) -> list[str]:
        return [part.verdict for part in (self._solution, self.exhibit) if part] or [self._overall()]

    def _overall(self) -> str:
        shares = [f"'{decision}' to {rows.mean():.1%}" for decision, rows in self._given.items()]
        found = [f"gives {listing(shares, _NAMED_DECISIONS)}"] if shares else []
        for name, values in list(self._outputs.items())[-1:]:
            found.append(f"has a total '{name}' of {amount(known(values).sum())}, with a mean of {mean_text(values)}")
        return f"On {self._run.rows:,} rows, the policy {', and '.join(found) or 'decides and prices nothing'}."

    @property
    def disparities(self) -> list[Note]:
        if self._approval is None:
            return []
        cohorts = protected_cohorts(self._run.protected(), by_header=True)
        return approval_gaps(self._given[self._approval], np.ones(self._run.rows), cohorts)

    @property
    def never_hold(self) -> list[int]:
        return [number for number, _ in self._rules if not self._results.held[number]]

    @property
    def notes(self) -> list[str]:
        notes = [*self._run.notes, *(self.exhibit.notes if self.exhibit else ())]
        if self._run.refused_by_models:
            refused = f"Rows that a model refuses, and so get no output: {self._run.refused_by_models:,}."
            notes.append(Note(refused, Concern.LEFT_OUT))
        notes += _NEVER_HOLD.of(list(map(str, self.never_hold)))
        notes += _UNAUDITED.of([field.column for field, values in self._run.protected() if values is None])
        return notes

    def tables(self) -> list[SummaryTable]:
        """The most useful come first."""
        return [*(self.exhibit.tables if self.exhibit else ()), *self.summary_tables()]

    def summary_tables(self) -> Iterator[SummaryTable]:
        if self._given:
            yield self._decision_table()
        if self._rules:
            yield self._rule_table()
        if self._outputs:
            yield self._output_table()
        yield from map(self._group_table, self._cohorts)
        if self._results.bound:
            yield self._limit_table()
        if self._outputs:
            yield self._spread_table()

    def _decision_table(self) -> SummaryTable:
        about = " ".join(f"Bad means that {meaning}." for meaning in self._bad)
        table = SummaryTable("Decisions", about, ["Decision", "Rows", "Share", *("Bad rate" for _ in self._bad)])
        for decision, rows in self._given.items():
            rates = [share(is_bad[rows]) for is_bad in self._bad.values()]
            table.add(decision, f"{rows.sum():,}", f"{rows.mean():.1%}", *rates)
        return table

    def _rule_table(self) -> SummaryTable:
        run, results = self._run, self._results
        about = "A rule decides where it is the first to hold. It is open where a gap in it left the row undecided."
        table = SummaryTable("Rules", about, ["Rule", "When", "Decision", "Holds", "Decides", "Share", "Open"])
        for number, rule in self._rules:
            decided = results.decided[number]
            counts = f"{results.held[number]:,}", f"{decided:,}", f"{decided / run.rows:.1%}"
            table.add(str(number), shorten(rule.when), rule.decision, *counts, f"{results.undecided[number]:,}")
        return table

    def _output_table(self) -> SummaryTable:
        header = ["Output", "Rows", "Mean", "Total", *(f"Total, {decision}" for decision in self._given)]
        table = SummaryTable("Outputs", "", header)
        for name, values in self._outputs.items():
            parts = values, *(values[rows] for rows in self._given.values())
            totals = [amount(known(part).sum()) for part in parts]
            table.add(name, f"{len(known(values)):,}", mean_text(values), *totals)
        return table

    def _spreads(self) -> dict[str, dict[str, float]]:
        found = {name: known(values) for name, values in self._outputs.items()}
        quantiles = {name: np.quantile(own, list(_SPREAD.values())) for name, own in found.items() if len(own)}
        return {name: dict(zip(map(str.lower, _SPREAD), own.tolist(), strict=True)) for name, own in quantiles.items()}

    def _spread_table(self) -> SummaryTable:
        table = SummaryTable("Spread of the outputs", "", ["Output", *_SPREAD])
        for name, spread in self._spreads().items():
            table.add(name, *map(amount, spread.values()))
        return table

    def _limits(self) -> list[dict[str, Any]]:
        lines = []
        for limit, rows in self._results.bound.items():
            priced = len(known(self._outputs[limit.output]))
            lines.append({"output": limit.output, "limit": limit.words, "rows": rows, "share": rows / (priced or 1)})
        return lines

    def _limit_table(self) -> SummaryTable:
        about = "A min or max binds where it changes the value. The share is of the rows that have that output."
        table = SummaryTable("Caps and minimums", about, ["Output", "Limit", "Binds", "Share"])
        for line in self._limits():
            table.add(line["output"], line["limit"], f"{line['rows']:,}", f"{line['share']:.1%}")
        return table

    def _group_table(self, field: str) -> SummaryTable:
        about = f"Groups of under {MIN_COHORT_ROWS} rows are left out."
        header = ["Group", "Rows", *self._given]
        ratios = {}
        if self._approval is not None:
            ratios = approval_ratios(self._given[self._approval], np.ones(self._run.rows), self._cohorts[field])
        if ratios:
            about += f" The ratio is a group's rate of '{self._approval}' over the highest."
            header.append("Ratio")
        names = list(self._outputs)[-1:] if self._given else self._outputs  # beside decisions, there is room for one
        means = {name: self._outputs[name] for name in names}
        table = SummaryTable(f"By {field}", about, [*header, *(f"Mean {name}" for name in means)])
        for group, rows in self._cohorts[field].items():
            shares = [share(given[rows]) for given in self._given.values()]
            ratio = [ratios[group].cell] if ratios else []
            outputs = [mean_text(own[rows]) for own in means.values()]
            table.add(group, f"{len(rows):,}", *shares, *ratio, *outputs)
        return table

    def as_json(self) -> dict[str, Any]:
        run, results = self._run, self._results
        rules = []
        for number, rule in self._rules:
            counts = {
                "holds": results.held[number],
                "decides": results.decided[number],
                "open": results.undecided[number],
            }
            rules.append({"rule": number, "when": rule.when, "decision": rule.decision} | counts)
        groups = {}
        for field, cohorts in self._cohorts.items():
            groups[field] = {group: self._group_figures(rows) for group, rows in cohorts.items()}
        return {
            "version": self.version,
            "verdicts": self.conclusions,
            "rows": run.rows,
            "left_out": run.left_out,
            "decisions": {decision: self._decision_figures(rows) for decision, rows in self._given.items()},
            "rules": rules,
            "never_hold": self.never_hold,
            "totals": self._totals(slice(None)),
            "spreads": self._spreads(),
            "limits": self._limits(),
            "solved": self._solution and asdict(self._solution),
            "current": self.exhibit and self.exhibit.figures,
            "groups": groups,
            "disparities": self.disparities,
            "notes": self.notes,
            "tables": [table.as_json() for table in self.tables()],
        }

    def _decision_figures(self, rows: Mask) -> dict[str, Any]:
        rates = {meaning: known_mean(is_bad[rows]) for meaning, is_bad in self._bad.items()}
        return {"rows": int(rows.sum()), "share": float(rows.mean()), "bad_rates": rates, "totals": self._totals(rows)}

    def _group_figures(self, rows: Indices) -> dict[str, Any]:
        shares = {decision: float(given[rows].mean()) for decision, given in self._given.items()}
        means = {name: known_mean(values[rows]) for name, values in self._outputs.items()}
        return {"rows": len(rows), "shares": shares, "means": means}

    def _totals(self, rows: Mask | slice) -> dict[str, float]:
        return {name: float(known(values[rows]).sum()) for name, values in self._outputs.items()}
