"""How inputs become a score. These are the serving halves; `tabserve_training.learners` has the others."""

from __future__ import annotations

from tabserve.learners.base import Learner
from tabserve.learners.dense import Dense
from tabserve.learners.linear import Linear
from tabserve.learners.network import Network
from tabserve.learners.rating import Rating
from tabserve.learners.trees import Trees

LEARNERS: dict[str, type[Learner]] = {
    "network": Network,
    "trees": Trees,
    "linear": Linear,
    "rating": Rating,
    "dense": Dense,
}
