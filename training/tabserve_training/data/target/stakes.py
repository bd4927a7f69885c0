"""The targets whose single answers must each be defended."""

from __future__ import annotations

import numpy as np

from tabserve.families import FAMILIES
from tabserve.families.binary import Binary
from tabserve.families.log_link import Positive
from tabserve.families.outcomes import Outcomes

_LARGE_LOSS = 0.9


def is_price_or_decision(family: str) -> bool:
    return issubclass(FAMILIES[family], (Binary, Positive))


def without_large_losses(outcomes: Outcomes) -> Outcomes:
    """A few of them would drown every signal. A row of much exposure may cost more; classes stay as they are."""
    y, exposure = outcomes.y, outcomes.exposure
    most = np.quantile(y[y > 0], _LARGE_LOSS) + 3 * exposure * y.sum() / exposure.sum()
    return Outcomes.of(np.minimum(y, most), exposure, outcomes.weight)
