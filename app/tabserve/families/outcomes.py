"""What really happened, to fit a model to or to judge it by."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tabserve.common.arrays import Floats, Indices


@dataclass(frozen=True)
class Outcomes:
    """Each array is `[rows]`."""

    y: Floats
    """The amount, or the position of the class."""
    exposure: Floats
    weight: Floats
    cover: Floats | None = None
    """The exposure as recorded, where `exposure` also holds an offset or the level of a period."""

    @classmethod
    def of(cls, y: Floats, exposure: Floats | None = None, weight: Floats | None = None) -> Outcomes:
        ones = np.ones(len(y))
        if exposure is None:
            exposure = ones
        if weight is None:
            weight = ones
        return cls(y, exposure, weight)

    @classmethod
    def joined(cls, parts: Sequence[Outcomes]) -> Outcomes:
        y = np.concatenate([part.y for part in parts])
        exposure = np.concatenate([part.exposure for part in parts])
        weight = np.concatenate([part.weight for part in parts])
        has_cover = any(part.cover is not None for part in parts)
        cover = np.concatenate([part.recorded_exposure for part in parts]) if has_cover else None
        return cls(y, exposure, weight, cover)

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Indices | slice) -> Outcomes:
        cover = None if self.cover is None else self.cover[rows]
        return Outcomes(self.y[rows], self.exposure[rows], self.weight[rows], cover)

    @property
    def recorded_exposure(self) -> Floats:
        return self.exposure if self.cover is None else self.cover

    @property
    def rate(self) -> Floats:
        """The outcome for one unit of exposure, which is what learners are fitted to."""
        return self.y / self.exposure

    @property
    def rate_weight(self) -> Floats:
        """How much each row's rate counts."""
        return self.exposure * self.weight
