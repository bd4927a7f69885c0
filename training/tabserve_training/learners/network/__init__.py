"""An ensemble of Keras networks."""

from __future__ import annotations

from collections.abc import Sequence

from tabserve_training.families.base import Objective
from tabserve_training.learners.base import Advance, Trained, Trainer
from tabserve_training.learners.network.settings import NetworkSettings, sized_network
from tabserve_training.samples.sample import Sample
from tabserve_training.selection.information import Information


def _train(
    samples: Sequence[Sample], settings: NetworkSettings, objective: Objective, advance: Advance
) -> list[Trained]:
    from tabserve_training.learners.network.fitting import train_networks  # TensorFlow takes seconds to load

    return train_networks(samples, settings, objective, advance)


def _most_weight(information: Information, objective: Objective) -> float:
    """Where luck decides most outcomes a network adds nothing to trees and tables, and it is the dearest learner."""
    clarity = information.gain + information.events / len(information.shares)
    return min(max(2 * clarity - 0.8, 0.0), 1.0)


TRAINER = Trainer(
    description="An ensemble of small networks on binned inputs, sized by the table.",
    settings=NetworkSettings,
    train=_train,
    sized=sized_network,
    usual_weight=0.45,
    effort=0.6,
    most_weight=_most_weight,
    libraries=("keras", "tensorflow"),
)
