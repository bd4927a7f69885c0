"""An ensemble of Keras networks."""

from __future__ import annotations

from collections.abc import Sequence

from tabserve_training.families.base import Objective
from tabserve_training.learners.base import Advance, Trained, Trainer
from tabserve_training.learners.network.settings import NetworkSettings, sized_network
from tabserve_training.samples.sample import Sample


def _train(
    samples: Sequence[Sample], settings: NetworkSettings, objective: Objective, advance: Advance
) -> list[Trained]:
    from tabserve_training.learners.network.fitting import train_networks  # TensorFlow takes seconds to load

    return train_networks(samples, settings, objective, advance)


TRAINER = Trainer(
    description="An ensemble of small networks on binned inputs, sized by the table.",
    settings=NetworkSettings,
    train=_train,
    sized=sized_network,
    usual_weight=0.45,
    effort=0.6,
    libraries=("keras", "tensorflow"),
)
