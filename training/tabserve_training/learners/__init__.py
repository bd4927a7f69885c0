"""The training halves of `tabserve.learners`: each fits, and exports tensors."""

from __future__ import annotations

from tabserve_training.learners.base import Trainer
from tabserve_training.learners.network.fitting import train_networks

TRAINERS: dict[str, Trainer] = {
    "network": train_networks,
}
