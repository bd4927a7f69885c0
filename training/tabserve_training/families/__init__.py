"""The training halves of `tabserve.families`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tabserve.families.base import Family
from tabserve_training.families.base import Objective
from tabserve_training.families.binary import BinaryObjective
from tabserve_training.families.gamma import GammaObjective
from tabserve_training.families.gaussian import GaussianObjective
from tabserve_training.families.multiclass import MulticlassObjective
from tabserve_training.families.poisson import PoissonObjective
from tabserve_training.families.tweedie import TweedieObjective

OBJECTIVES: dict[str, Callable[[Any], Objective]] = {
    "gaussian": GaussianObjective,
    "poisson": PoissonObjective,
    "gamma": GammaObjective,
    "tweedie": TweedieObjective,
    "binary": BinaryObjective,
    "multiclass": MulticlassObjective,
}


def objective_of(family: Family) -> Objective:
    return OBJECTIVES[family.target.family](family)
