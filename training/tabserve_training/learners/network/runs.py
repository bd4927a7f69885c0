"""One sample as an ensemble of networks sees it: its features, each member's rows, and its batches."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from tabserve.common.arrays import Indices, Mask
from tabserve_training.learners.network.basis import Basis, fit_basis
from tabserve_training.learners.network.settings import NetworkSettings
from tabserve_training.samples.sample import Sample

PADDING = -1


@dataclass(frozen=True)
class Run:
    sample: Sample
    basis: Basis
    member_parts: Indices
    """The part that each member holds out."""

    @classmethod
    def of(cls, sample: Sample, settings: NetworkSettings) -> Run:
        member_parts = np.arange(settings.members) % max(sample.part_count, 1)
        return cls(sample, fit_basis(sample, settings), member_parts)

    @property
    def held(self) -> Mask:
        """`[rows, members]`."""
        held: Mask = self.sample.parts[:, None] == self.member_parts
        return held

    @property
    def training(self) -> Indices:
        """The rows that at least one member learns from."""
        if self.sample.part_count > 1:
            return np.arange(len(self.sample.rows))
        return np.flatnonzero(self.sample.parts != 0)

    def batches(self, size: int, epoch_steps: int | None) -> Iterator[Indices]:
        """Shuffled batches without end. With `epoch_steps` each epoch ends on a short batch, as in `model.fit`."""
        generator = np.random.default_rng([self.sample.seed, 1])
        rows = self.training
        passes = max(1, 8 * size // len(rows))
        while True:
            if epoch_steps:
                padding = (0, epoch_steps * size - len(rows))
                order = np.pad(generator.permutation(rows), padding, constant_values=PADDING)
            else:
                order = np.concatenate([generator.permutation(rows) for _ in range(passes)])
            whole = len(order) // size * size
            yield from order[:whole].reshape(-1, size)


def next_batches(stream: Iterator[Indices], count: int, padded_to: int) -> Indices:
    batches = np.array(list(islice(stream, count)))
    return np.pad(batches, ((0, padded_to - count), (0, 0)))
