"""One fit's rows, scalers and batches, prepared for the trainer."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from tabserve.model.fields import Floats, Indices
from tabserve_training.data.dataset import Dataset
from tabserve_training.fitting.basis import Basis, fit_basis
from tabserve_training.fitting.scalers import Scalers, fit_scalers
from tabserve_training.recipes import Recipe

NO_PART = -1
PADDING = -1
_PART_ROWS = 1000
_ENOUGH_VALIDATION_ROWS = 2000
_FEWEST_VALIDATION_ROWS = 9  # fewer cannot calibrate a 90% interval


@dataclass(frozen=True)
class Group:
    """Each member holds out one part of the rows, which decides when to stop and calibrates the answers.

    Members hold out different parts, so an ensemble learns from every row. Nothing outside `rows` is ever read.
    """

    rows: Indices
    seed: int
    scalers: Scalers
    basis: Basis
    columns: Floats
    targets: Floats
    constant: Floats
    row_parts: Indices
    member_parts: Indices

    @property
    def validation(self) -> Indices:
        return np.flatnonzero(self.row_parts != NO_PART)

    @property
    def training(self) -> Indices:
        """The rows that at least one member learns from."""
        shared = len(set(self.member_parts)) == 1
        return np.flatnonzero(self.row_parts != self.member_parts[0]) if shared else np.arange(len(self.rows))

    def batches(self, size: int, epoch_steps: int | None) -> Iterator[Indices]:
        """Shuffled batches without end. With `epoch_steps` each epoch ends on a short batch, as in `model.fit`."""
        generator, rows = np.random.default_rng([self.seed, 1]), self.training
        passes = max(1, 8 * size // len(rows))
        while True:
            if epoch_steps:
                order = np.pad(
                    generator.permutation(rows), (0, epoch_steps * size - len(rows)), constant_values=PADDING
                )
            else:
                order = np.concatenate([generator.permutation(rows) for _ in range(passes)])
            yield from order[: len(order) // size * size].reshape(-1, size)


def next_batches(stream: Iterator[Indices], count: int, padded_to: int) -> Indices:
    return np.pad(np.array(list(islice(stream, count))), ((0, padded_to - count), (0, 0)))


def prepare_group(dataset: Dataset, rows: Indices, recipe: Recipe, seed: int, holdout: float) -> Group:
    values, y = dataset.values[rows], dataset.y[rows]
    task = dataset.target.task
    target_scaler = recipe.target_scaler if task == "regression" else "none"
    scalers = fit_scalers(dataset.inputs, values, y, recipe.input_scaler, target_scaler)
    columns = scalers.encode(values)
    targets = scalers.target.transform(y[:, None])[:, 0]
    if task == "regression":
        constant = np.array([targets.mean()])
    else:
        logs = np.log(np.bincount(y.astype(int), minlength=len(dataset.target.classes)) + 0.5)
        constant = np.diff(logs) if task == "binary" else logs - logs.mean()
    firsts, families = dataset.families_of(rows)
    parts, member_parts = _deal_parts(y[firsts], recipe.members, holdout, np.random.default_rng([seed, 2]))
    basis = fit_basis(dataset.inputs, columns, recipe)
    with np.errstate(over="ignore"):
        columns, targets = columns.astype(np.float32), targets.astype(np.float32)
    return Group(rows, seed, scalers, basis, columns, targets, constant, parts[families], member_parts)


def _deal_parts(y: Floats, members: int, holdout: float, generator: np.random.Generator) -> tuple[Indices, Indices]:
    row_parts = np.full(len(y), NO_PART)
    if not holdout:
        return row_parts, np.zeros(members, dtype=int)
    size = min(holdout * len(y), _PART_ROWS if members > 1 else _ENOUGH_VALIDATION_ROWS)
    parts = int(min(members, 1 / holdout, np.ceil(_ENOUGH_VALIDATION_ROWS / size)))
    held = min(max(round(parts * size), _FEWEST_VALIDATION_ROWS), len(y) - (parts == 1))
    # Drawn and dealt in the target's order, so that every part has its share of each class or range.
    order = np.lexsort((generator.random(len(y)), y))
    chosen = order[((np.arange(held) + generator.random()) * len(y) / held).astype(int)]
    row_parts[chosen] = np.concatenate([generator.permutation(parts) for _ in range(held // parts + 1)])[:held]
    return row_parts, np.arange(members) % parts
