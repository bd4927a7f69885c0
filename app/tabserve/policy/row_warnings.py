"""The warnings of a policy's answers: its models', and what it could not decide or compute."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from itertools import chain

import numpy as np

from tabserve.fields.rows import Notice
from tabserve.formulas import Formula
from tabserve.formulas.running import Values
from tabserve.formulas.tree import WITH_CODES
from tabserve.policy.checking import unscorable
from tabserve.policy.decisions import Decisions
from tabserve.policy.formulas import PolicyFormulas

NO_VALUE = "no_value"
"""The code of the warning about an output that is a gap, or infinite."""

_Notices = Iterator[tuple[int, Notice]]


def add_warnings(decisions: Decisions, formulas: PolicyFormulas, values: Values) -> None:
    """What several models or rules say of one field is said once."""
    found = _undecided(decisions, formulas, values), _of_models(decisions), _no_values(decisions, formulas, values)
    said = set()
    for row, notice in chain(*found):
        if (subject := (row, notice["field"], notice["code"])) not in said:
            said.add(subject)
            decisions.rows.warnings.setdefault(row, []).append(notice)


def _undecided(decisions: Decisions, formulas: PolicyFormulas, values: Values) -> _Notices:
    for row, verdict in decisions.rows_where(lambda verdict: bool(verdict.undecided)).items():
        for number in verdict.undecided:
            name, cause = _blame(formulas.conditions[number - 1], values, row)
            yield row, unscorable(name, f"Rule {number} cannot be decided: {cause}.")


def _of_models(decisions: Decisions) -> _Notices:
    for part in decisions.parts.values():
        for position, notices in part.rows.warnings.items():
            for notice in notices:
                yield int(decisions.scored[position]), notice.copy()


def _no_values(decisions: Decisions, formulas: PolicyFormulas, values: Values) -> _Notices:
    for name, formula in formulas.outputs.items():
        is_finite = np.isfinite(values[name])
        if is_finite.all():
            continue
        lacking = ~np.broadcast_to(is_finite, len(decisions))[decisions.scored]
        for row in decisions.scored[lacking].tolist():
            _, cause = _blame(formula, values, row)
            message = sys.intern(f"'{name}' cannot be computed: {cause}.")  # most rows repeat another's
            yield row, {"field": name, "code": NO_VALUE, "message": message}


def _blame(formula: Formula, values: Values, row: int) -> tuple[str, str]:
    """For a formula that has no value: the name to put the warning under, and the cause in words."""
    for name in formula.names:
        value = values[name][row] if np.ndim(values[name]) else values[name]
        if value != value:
            field = name.removesuffix(WITH_CODES)
            return field, f"'{field}' has no value"
    return next(iter(formula.names), ""), "its arithmetic has no answer, as in a division by zero"
