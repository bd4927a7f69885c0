"""The training halves of `tabserve.features`: each is fitted to one fold's rows."""

from __future__ import annotations

from tabserve_training.features.base import FitFeature
from tabserve_training.features.calendar import fit_calendar
from tabserve_training.features.control import fit_control
from tabserve_training.features.distance import fit_distance
from tabserve_training.features.formula import fit_formulas
from tabserve_training.features.gaps import fit_gaps
from tabserve_training.features.learned.effect import fit_effects
from tabserve_training.features.learned.text import fit_texts
from tabserve_training.features.offset import fit_offset
from tabserve_training.features.scaling.fitting import fit_scaling
from tabserve_training.features.special import fit_special
from tabserve_training.features.trend import fit_trend

FITTERS: dict[str, FitFeature] = {
    "formula": fit_formulas,
    "distance": fit_distance,
    "offset": fit_offset,
    "control": fit_control,
    "special": fit_special,
    "gaps": fit_gaps,
    "effect": fit_effects,
    "text": fit_texts,
    "calendar": fit_calendar,
    "trend": fit_trend,
    "scaling": fit_scaling,
}
"""In the order in which they run."""
