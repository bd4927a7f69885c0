"""What kind of thing a target is. These are the serving halves; `tabserve_training.families` has the others."""

from __future__ import annotations

from tabserve.families.base import Family
from tabserve.families.binary import Binary
from tabserve.families.gaussian import Gaussian
from tabserve.families.multiclass import Multiclass
from tabserve.families.target import Target
from tabserve.families.tweedie import Gamma, Poisson, Tweedie

FAMILIES: dict[str, type[Family]] = {
    "gaussian": Gaussian,
    "poisson": Poisson,
    "gamma": Gamma,
    "tweedie": Tweedie,
    "binary": Binary,
    "multiclass": Multiclass,
}


def family_of(target: Target) -> Family:
    return FAMILIES[target.family](target)
