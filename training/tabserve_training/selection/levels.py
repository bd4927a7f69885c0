"""The level of each period's claims, apart from the mix of risks in it, and the level that prices are for."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import exprel, softmax

from tabserve.common.arrays import Floats, Indices
from tabserve.store.plan import Choice
from tabserve_training.additive.response import Response
from tabserve_training.additive.solver import Solver
from tabserve_training.additive.terms import Variable
from tabserve_training.data.experience_periods import Periods
from tabserve_training.families.log_link import LogLinkObjective
from tabserve_training.selection.comparison import bar

# Standard deviations, of a level's logarithm over a year.
_DRIFT = 0.1  # of its steady rise, where none is stated
_STEPS = np.geomspace(0.005, 0.5, 12)  # of its steps off that line: each is as likely, before the rows have their say
_CALM_STEP = 0.02
_UNKNOWN = 1e4  # the variance of a level that no row tells
_MOST_ROUNDS = 50
_MOST_LISTED = 8


@dataclass(frozen=True)
class Levels:
    """Each array is `[periods]`. A level is a logarithm, and only their differences mean anything."""

    periods: Periods
    observed: Floats
    variances: Floats
    power: float
    """Of the family's variance."""

    @classmethod
    def measure(cls, periods: Periods, rows: Indices, variables: list[Variable], response: Response) -> Levels:
        """`variables` are the inputs of `rows`."""
        assert isinstance(response.objective, LogLinkObjective)
        own = period_variable(periods, rows)
        solver = Solver(response, [*variables, own])
        shrunk = solver.effects()[solver.one_way[len(variables)]]
        slopes, events = (np.bincount(own.bins, each, own.size) for each in solver.derivatives(solver.scores()))
        # Half an event more, so that a period without any has a level.
        observed = shrunk + np.log((events + slopes + 0.5) / (events + 0.5))
        return cls(periods, observed, 1 / (events + 1 / _UNKNOWN), response.objective.family.power)

    def up_to(self, last: int) -> Levels:
        """Without the periods after that position."""
        end, periods = last + 1, self.periods
        periods = replace(periods, labels=periods.labels[:end], times=periods.times[:end])
        return replace(self, periods=periods, observed=self.observed[:end], variances=self.variances[:end])

    @property
    def developed(self) -> Floats:
        developed: Floats = self.observed + np.log(self.periods.factors)
        return developed

    @property
    def surprise(self) -> tuple[float, bool]:
        """The last period's level, over what the earlier ones lead one to expect, and whether they clearly differ."""
        if not self.periods.last:
            return 1.0, False
        covariance = self._covariance(_DRIFT, _CALM_STEP) + np.diag(self.variances)
        precision = np.linalg.inv(covariance)[-1]
        miss = precision @ self.developed / precision[-1]
        return float(np.exp(miss)), bool(abs(miss) * np.sqrt(precision[-1]) > bar())

    @cached_property
    def fitted(self) -> Floats:
        """A steady rise, and as much of each period's step off it as its claims make credible."""
        periods = self.periods
        is_real_step = periods.develop.get(periods.last) == 1 and self.surprise[1]
        drift = _DRIFT if periods.trend is None else 0.0
        line = periods.growth * (periods.times - periods.times[-1])
        steps = _STEPS[-1:] if is_real_step else _STEPS
        paths, evidence = zip(*(self._likeliest(line, self._covariance(drift, step)) for step in steps), strict=True)
        fitted: Floats = softmax(evidence) @ np.array(paths)
        return fitted

    def _likeliest(self, line: Floats, prior: Floats) -> tuple[Floats, float]:
        """The levels under that covariance about the line, and its log evidence. It takes the family's own
        likelihood, since a period without claims says little of how low its level is, but much of how high."""
        one, two = 1 - self.power, 2 - self.power
        path = self.developed
        for _ in range(_MOST_ROUNDS):
            above = path - self.developed
            slopes = np.exp(one * above) - np.exp(two * above)
            curvatures = two * np.exp(two * above) - one * np.exp(one * above)
            noise = self.variances / curvatures
            pulls = np.linalg.solve(prior + np.diag(noise), path + slopes / curvatures - line)
            move = line + prior @ pulls - path
            path = path + move.clip(-1, 1)
            if np.abs(move).max() < 1e-6:
                break
        likelihood = (above * (exprel(one * above) - exprel(two * above)) / self.variances).sum()
        spread = np.linalg.slogdet(prior + np.diag(noise))[1] - np.log(noise).sum()
        return path, float(likelihood - (pulls @ prior @ pulls + spread) / 2)

    @property
    def relative(self) -> Floats:
        """What each period's recorded claims are, as a multiple of those that prices are for."""
        periods = self.periods
        if not periods.is_control:
            return 1 / periods.factors
        fitted = self.fitted
        relative: Floats = np.exp(fitted - fitted[-1] - periods.growth * periods.years_ahead) / periods.factors
        return relative

    def choices(self) -> list[Choice]:
        periods = self.periods
        name, last = periods.field.name, periods.labels[-1]
        choices = []
        if periods.develop:
            value = ", ".join(f"{periods.labels[at]} by {factor:g}" for at, factor in sorted(periods.develop.items()))
            evidence = f"Claims are developed: {value}."
            choices.append(
                Choice(
                    kind="development", subject=name, value=value, stated=True, evidence=evidence, question=self._doubt
                )
            )
        if periods.is_control and periods.last:
            relative = np.exp(self.fitted - self.fitted[-1])
            listed = [f"{label} {level:.2f}" for label, level in zip(periods.labels, relative, strict=True)]
            evidence = (
                f"The fitted level by '{periods.field.column}', against {last}'s: {', '.join(listed[-_MOST_LISTED:])}."
            )
            choices.append(
                Choice(kind="level", subject=name, value="fitted", evidence=evidence, question=self._shortfall)
            )
        if periods.as_of:
            value = f"{periods.trend:g}% a year, to {periods.as_of}"
            change = np.expm1(periods.growth * periods.years_ahead)
            evidence = f"Prices are trended at {value}: {change:+.1%} from the middle of {last}."
            past = f"as_of is {periods.as_of}, before the middle of {last}. Should prices be for a later date?"
            question = past if periods.years_ahead < 0 else None
            choices.append(
                Choice(kind="trend", subject=name, value=value, stated=True, evidence=evidence, question=question)
            )
        return choices

    @property
    def _shortfall(self) -> str | None:
        """For one peril of a premium, whose whole did not stop training."""
        ratio, is_clear = self.surprise
        if self.periods.last in self.periods.develop or ratio > 1 or not is_clear:
            return None
        return (
            f"{self.periods.labels[-1]} is {1 - ratio:.0%} below what the earlier periods lead one to expect, and "
            "prices are at its level. If its claims are slow to come in, give this model's spec its own 'develop'. "
            "If some are under another peril's name, give them one name."
        )

    @property
    def _doubt(self) -> str | None:
        ratio, is_clear = self.surprise
        factor = self.periods.develop[self.periods.last]
        if factor == 1 or not is_clear:
            return None
        return (
            f"Developed by {factor:g}, {self.periods.labels[-1]} is {ratio:.2f} times what the earlier periods lead "
            "one to expect. Is that factor for this extract of the claims?"
        )

    def _covariance(self, drift: float, step: float) -> Floats:
        """Of the true levels: any start, a straight line, and a random walk."""
        elapsed = self.periods.times - self.periods.times[0]
        line = drift**2 * np.outer(elapsed, elapsed)
        walk = step**2 * np.minimum.outer(elapsed, elapsed)
        return np.asarray(_UNKNOWN + line + walk)


def period_variable(periods: Periods, rows: Indices) -> Variable:
    return Variable(periods.of_rows[rows], len(periods.labels), np.zeros(0), may_pair=False, is_kept=True)
