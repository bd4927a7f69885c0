"""How much the rows can tell."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tabserve.common.arrays import Floats
from tabserve_training.additive.solver import Solver

FEW_EVENTS = 10
"""The one meaning of little evidence: a tail, a band or a field's gaps with fewer effective events."""
ENOUGH_EVENTS = 3000
"""Held out, to stop, weigh or judge a model by."""
_LARGEST_THIN_SHARE = 0.02  # or a small table would be all tails


@dataclass(frozen=True)
class Information:
    events: float
    """So many claims of equal size would fix the level of the outcome as well as these rows do."""
    shares: Floats
    """Of those events, `[rows]`: by the row's risk, or by its exposure where that gives more."""
    dispersion: float
    """For rows whose weights have a mean of 1."""
    gain: float
    """The share of a constant's loss that the pilot removes."""

    @classmethod
    def of(cls, pilot: Solver) -> Information:
        response = pilot.response
        scores = pilot.scores()
        constant = response.constant_scores()
        (slopes, by_risk), (usual_slopes, by_exposure) = map(pilot.derivatives, (scores, constant))
        if not response.objective.has_dispersion:  # a class that is all but certain has no curvature
            by_risk = np.abs(usual_slopes - slopes)
        events = float(by_exposure.sum())
        constant_loss = response.losses(constant).sum()
        gain = 1 - response.losses(scores).sum() / constant_loss if constant_loss > 0 else 0.0
        return cls(events, np.maximum(by_risk, by_exposure) / events, pilot.dispersion, max(float(gain), 0.0))

    @property
    def thin_share(self) -> float:
        """A tail or a band with less of the events is thin."""
        return min(FEW_EVENTS / self.events, _LARGEST_THIN_SHARE)
