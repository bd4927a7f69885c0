"""The training halves of `tabserve.families`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tabserve.families.base import Family
from tabserve_training.families.base import Objective
from tabserve_training.families.binary import BinaryObjective
from tabserve_training.families.gaussian import GaussianObjective
from tabserve_training.families.multiclass import MulticlassObjective

OBJECTIVES: dict[str, Callable[[Any], Objective]] = {
    "gaussian": GaussianObjective,
    "binary": BinaryObjective,
    "multiclass": MulticlassObjective,
}


def objective_of(family: Family) -> Objective:
    return OBJECTIVES[family.target.family](family)
