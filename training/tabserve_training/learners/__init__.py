"""The training halves of `tabserve.learners`: each fits, and exports tensors."""

from __future__ import annotations

from tabserve_training.learners.base import Trainer
from tabserve_training.learners.linear import train_linear
from tabserve_training.learners.network.fitting import train_networks
from tabserve_training.learners.trees.fitting import train_trees

TRAINERS: dict[str, Trainer] = {
    "network": Trainer(train_networks, lambda recipe: True, usual_weight=0.45, effort=0.6),
    "trees": Trainer(train_trees, lambda recipe: recipe.trees > 0, usual_weight=0.45, effort=0.35),
    "linear": Trainer(train_linear, lambda recipe: recipe.linear, usual_weight=0.1, effort=0.05),
}
