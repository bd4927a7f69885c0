"""Fitting the linear model, with a ridge penalty that the rows choose."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize

from tabserve.common.arrays import Floats, Mask
from tabserve.common.figures import figure
from tabserve_training.families.base import Objective
from tabserve_training.learners.base import Advance, LearnerSettings, LearnerSummary, Trained
from tabserve_training.learners.jobs import side_by_side
from tabserve_training.learners.linear.design import Design
from tabserve_training.learners.pieces import some_rows
from tabserve_training.samples.luck import loss_unit
from tabserve_training.samples.sample import Sample

_PENALTIES = 4.0 ** np.arange(7, -1, -1) / 2  # against the sum of the rows' losses, strongest first
_STOPPING = {"maxiter": 60, "gtol": 0.01, "ftol": 1e-9}
_USUAL_EFFECT = 0.5  # of a coefficient, under a log link
_EVIDENCE_STEPS = 3


def train_linear(
    samples: Sequence[Sample], settings: LearnerSettings, objective: Objective, advance: Advance
) -> list[Trained]:
    return side_by_side([partial(_train, sample, objective) for sample in samples], advance)


class _Solver:
    """Fits several models at once, each with its own weights for the rows."""

    def __init__(self, sample: Sample, design: Design, objective: Objective, advance: Advance) -> None:
        self._sample = sample
        self._objective = objective
        self._advance = advance
        self._features = design(sample.columns)
        self._transposed = self._features.T
        few = design(some_rows(sample.columns))
        self._squares = len(sample.rows) * few.power(2).mean(axis=0)
        self._penalised = np.arange(design.size)[:, None, None] > 0
        self._directions = np.zeros((design.size, 1, 1))
        for position, curve in enumerate(design.curves, start=1):
            self._directions[position] = sample.directions.get(curve.column, 0)

    def start(self, models: int) -> Floats:
        """The best constant, as `[features, models, scores]`."""
        start = np.zeros((len(self._squares), models, len(self._sample.constant)))
        start[0] = self._sample.constant
        return start

    def freedom(self, coefficients: Floats, penalty: float) -> float:
        """About how many of one model's coefficients the rows decide, under a log link. A deviance curves by 2."""
        curvatures = 2 * self._squares[1:][coefficients[1:, 0, 0] != 0]
        return float((curvatures / (curvatures + penalty)).sum())

    def scores(self, coefficients: Floats) -> Floats:
        """From `[features, models, scores]` to `[rows, models, scores]`."""
        flat = self._features @ coefficients.reshape(len(coefficients), -1)
        scores: Floats = flat.reshape(-1, *coefficients.shape[1:])
        return scores

    def solve(self, start: Floats, weights: Floats, penalty: float, done: float) -> Floats:
        """`start` and the result are `[features, models, scores]`, and `weights` is `[rows, models]`."""
        targets = self._sample.targets.repeat(weights.shape[1])
        row_weights = weights.ravel()
        # In these units the loss curves about equally along every coefficient, so few steps are needed.
        units = (self._squares + penalty)[:, None, None] ** -0.5

        def misfit(scaled: Floats) -> tuple[float, Floats]:
            self._advance(done)
            coefficients = scaled.reshape(start.shape) * units
            scores = self.scores(coefficients).reshape(len(targets), -1)
            losses, slopes = self._objective.loss_with_gradient(scores, targets)
            slopes = slopes * row_weights[:, None]
            gradient = self._transposed @ slopes.reshape(len(weights), -1)
            shrunk = coefficients * self._penalised
            gradient = gradient.reshape(start.shape) + penalty * shrunk
            total = row_weights @ losses + penalty * np.square(shrunk).sum() / 2
            return total, (gradient * units).ravel()

        bounds = None
        if self._directions.any():
            directions = np.broadcast_to(self._directions, start.shape).ravel()
            lowest = np.where(directions > 0, 0, -np.inf)
            highest = np.where(directions < 0, 0, np.inf)
            bounds = Bounds(lowest, highest)
        scaled_start = (start / units).ravel()
        found = minimize(misfit, scaled_start, jac=True, method="L-BFGS-B", bounds=bounds, options=_STOPPING)
        solution: Floats = found.x.reshape(start.shape) * units
        return solution


class _PenaltyFit(NamedTuple):
    penalty: float
    fits: Floats
    """`[features, models, scores]`, from which the fit of all rows starts."""
    held_out_scores: Floats


def pilot_scores(sample: Sample, objective: Objective) -> Floats:
    """A quick fit's scores for its own rows. Its penalty is set by the noise, so it holds nothing out."""
    design = Design(sample)
    solver = _Solver(sample, design, objective, lambda share: None)
    penalty = loss_unit(sample, objective) / _USUAL_EFFECT**2
    return solver.scores(solver.solve(solver.start(1), sample.weights[:, None], penalty, 0.0))[:, 0]


def _by_held_out_loss(sample: Sample, solver: _Solver, held: Mask, objective: Objective) -> _PenaltyFit:
    weights = sample.weights[:, None] * ~held
    validation = sample.validation
    validators = solver.start(held.shape[1])
    trials = []
    for step, penalty in enumerate(_PENALTIES):
        validators = solver.solve(validators, weights, penalty, step / len(_PENALTIES))
        scores = solver.scores(validators)[held]
        losses, _ = objective.loss_with_gradient(scores, sample.targets[validation])
        trials.append((float(sample.weights[validation] @ losses), _PenaltyFit(penalty, validators, scores)))
        if len(trials) > 2 and trials[-1][0] > trials[-2][0]:
            break
    return min(trials, key=lambda trial: trial[0])[1]


def _by_evidence(sample: Sample, solver: _Solver, held: Mask, objective: Objective) -> _PenaltyFit:
    """MacKay's rule, which needs no held-out rows: the penalty that the size of the fitted effects bears out."""
    unit = loss_unit(sample, objective)
    penalty = unit / _USUAL_EFFECT**2
    coefficients = solver.start(1)
    for step in range(_EVIDENCE_STEPS):
        coefficients = solver.solve(coefficients, sample.weights[:, None], penalty, step / (_EVIDENCE_STEPS + 2))
        # One more effect, a small one, keeps a table without any signal in range.
        squares = np.square(coefficients[1:]).sum() + _USUAL_EFFECT**2 / 4
        penalty = unit * (solver.freedom(coefficients, penalty) + 1) / squares
    # The validators start afresh, since a solver that stops early would keep some of what its start had seen.
    validators = solver.solve(solver.start(held.shape[1]), sample.weights[:, None] * ~held, penalty, 0.8)
    return _PenaltyFit(penalty, coefficients, solver.scores(validators)[held])


def _train(sample: Sample, objective: Objective, advance: Advance) -> Trained:
    design = Design(sample)
    solver = _Solver(sample, design, objective, advance)
    held = np.column_stack(sample.validation_sets())  # [rows, validators]
    choose = _by_held_out_loss if sample.claims is None else _by_evidence
    penalty, fits, scores = choose(sample, solver, held, objective)
    coefficients = solver.solve(fits.mean(axis=1, keepdims=True), sample.weights[:, None], penalty, 1.0)[:, 0]
    summary = f"{coefficients.size:,} coefficients, with a ridge penalty of {figure(penalty)}."
    return Trained(
        settings={},
        tensors=design.export(coefficients),
        held_out_scores=scores,
        reference=lambda columns: design(columns) @ coefficients,
        summarise=lambda validated: LearnerSummary(summary),
    )
