"""What Poisson, Gamma and Tweedie share in training: a deviance, a total that adds up, and conformal intervals."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import TweedieRegressor

from tabserve.common.arrays import Floats
from tabserve.families.amounts import LEVEL
from tabserve.families.log_link import FARTHEST_SCORE, Positive, RateCalibration, relative_rates
from tabserve.families.metrics import ranked_bins
from tabserve_training.families.base import Baselines, Estimator, Evidence, Objective, Ops, Tensor

_SIZES = 8
_SIZE_ROWS = 200
_ZERO_SHARE = 0.01  # what a zero is learned as: this share of the mean, or of a small outcome if that is less
_LEAST_RATE = 1e-12  # keeps a fold in which nothing happened finite


class LogLinkObjective(Objective):
    family: Positive
    worse_way = 1
    counts = False
    """Whether whole outcomes are counts, rather than amounts that happen to be round."""
    boosting_loss = "poisson"
    """scikit-learn's nearest."""

    def normalise(self, targets: Floats, weights: Floats) -> Floats:
        return targets / max(float(np.average(targets, weights=weights)), _LEAST_RATE)

    def softened(self, targets: Floats, weights: Floats) -> Floats:
        """A rare kind of row with no outcome so far would otherwise be fitted, and quoted, at a rate of zero."""
        happened = targets > 0
        if happened.all() or not happened.any():
            return targets
        small = min(1.0, float(np.quantile(targets[happened], 0.1)))
        return self.normalise(np.where(happened, targets, _ZERO_SHARE * small), weights)

    def constant(self, targets: Floats, weights: Floats) -> Floats:
        return np.zeros(1)

    def rate_tensor(self, ops: Ops, scores: Tensor) -> Tensor:
        """A score that is held at the limit keeps its gradient, or nothing could bring it back."""
        score = scores[..., 0]
        excess = score - ops.clip(score, -FARTHEST_SCORE, FARTHEST_SCORE)
        return ops.exp(score - ops.stop_gradient(excess))

    def loss_with_gradient(self, scores: Floats, targets: Floats) -> tuple[Floats, Floats]:
        rates = relative_rates(scores)
        gradient = 2 * (rates - targets) * rates ** (1 - self.family.power)
        return self.family.deviance(targets, rates), gradient[:, None]

    def derivatives(self, scores: Floats, targets: Floats) -> tuple[Floats, Floats]:
        rates = np.exp(scores)
        curvatures = rates ** (2 - self.family.power)
        return curvatures * (targets / rates - 1), curvatures

    def calibrate(self, evidence: Evidence) -> dict[str, Any]:
        known = evidence.known
        unbalanced = known.rate_weight @ relative_rates(evidence.known_scores())
        level = max(float(known.weight @ known.y / unbalanced), _LEAST_RATE)

        held_out = evidence.held_out
        sizes = self.family.to_stable_scale(level * relative_rates(evidence.held_out_scores) * held_out.exposure)
        misses = self.family.to_stable_scale(held_out.y) - sizes
        bins = ranked_bins(sizes, _SIZES, _SIZE_ROWS)
        below, above = zip(*(_conformal_ends(misses[rows]) for rows in bins), strict=True)
        centres = tuple(float(sizes[rows].mean()) for rows in bins)
        whole = self.counts and not (known.y % 1).any()
        return RateCalibration(level=level, sizes=centres, below=below, above=above, whole=whole).model_dump()

    def interval_scale(self, amounts: Floats) -> Floats:
        return self.family.to_stable_scale(amounts)

    def widened(self, calibration: dict[str, Any], factor: float) -> dict[str, Any]:
        return calibration | {end: tuple(factor * reach for reach in calibration[end]) for end in ("below", "above")}

    def baselines(self) -> Baselines:
        linear = TweedieRegressor(power=self.family.power, link="log", alpha=1e-4, max_iter=300)
        # Outcomes this noisy would make boosting without early stopping far too easy to beat.
        boosting = HistGradientBoostingRegressor(loss=self.boosting_loss, early_stopping=True)
        return Baselines(DummyRegressor(), linear, boosting)

    def baseline_expected(self, baseline: Estimator, columns: Floats, exposure: Floats) -> Floats:
        return np.asarray(baseline.predict(columns) * exposure)


def _conformal_ends(misses: Floats) -> tuple[float, float]:
    """A new miss falls outside each with a chance of at most half of what the level leaves."""
    ordered = np.sort(misses)
    beyond = max(math.floor((len(misses) + 1) * (1 - LEVEL) / 2), 1)
    return float(ordered[beyond - 1]), float(ordered[-beyond])
