"""How fields become what learners read. These are the serving halves; `tabserve_training.features` has the others."""

from __future__ import annotations

from tabserve.features.base import Feature
from tabserve.features.calendar import Calendar
from tabserve.features.control import Control
from tabserve.features.distance import Distance
from tabserve.features.effect import Effects
from tabserve.features.formula import Formulas
from tabserve.features.gaps import Gaps
from tabserve.features.offset import Offset
from tabserve.features.scaling import Scaling
from tabserve.features.special import Special
from tabserve.features.text import TextScores
from tabserve.features.trend import Trend

FEATURES: dict[str, type[Feature]] = {
    "formula": Formulas,
    "distance": Distance,
    "offset": Offset,
    "control": Control,
    "special": Special,
    "gaps": Gaps,
    "effect": Effects,
    "text": TextScores,
    "calendar": Calendar,
    "trend": Trend,
    "scaling": Scaling,
}
