"""Recognising a training table's rows in another file, however that is saved or sorted, without keeping any row.

Each row adds or takes one from a counter that its hash chooses (a count sketch). A counter mixes many rows, so the
sketch gives away no row, but two sketches agree as far as their tables share rows.
"""

from __future__ import annotations

import base64
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from tabserve.common.arrays import Floats
from tabserve.fields.field import Field
from tabserve.store.manifest import Fingerprint
from tabserve_training.data.dataset import Dataset

Hashes = NDArray[np.uint64]

_ROWS_A_COUNTER = 10
_MOST_COUNTERS = 8192
_COUNTER = "<i2"
_STANDARD_ERRORS = 4
_SAME_IN_EVERY_TABLE = ("number", "integer", "flag", "category", "date")


def row_hashes(columns: Iterable[Floats]) -> Hashes:
    """`[rows]`. In single precision, since a file that is saved again may lose the last digits."""
    hashes = np.zeros(1, dtype=np.uint64)
    for column in columns:
        with np.errstate(over="ignore"):
            numbers = np.where(np.isnan(column), np.nan, column + 0.0).astype(np.float32)  # one NaN, and one zero
        hashes = _mixed(hashes + numbers.view(np.uint32))
    return hashes


def identities(inputs: Sequence[Field], values: Floats, y: Floats) -> Hashes:
    """`[rows]`, from inner values `[rows, inputs]` and the outcomes."""
    columns = [column for field, column in zip(inputs, values.T, strict=True) if field.type in _SAME_IN_EVERY_TABLE]
    return row_hashes([*columns, y])


def digest(hashes: Hashes) -> str:
    """The same for the same rows in any order."""
    return f"{hashes.sum():016x}"


def row_identities(dataset: Dataset) -> Hashes:
    y = dataset.y if dataset.recorded_y is None else dataset.recorded_y
    return identities(dataset.inputs, dataset.values, y)


def fingerprint_of(dataset: Dataset) -> Fingerprint:
    return fingerprint(row_identities(dataset))


def fingerprint(hashes: Hashes) -> Fingerprint:
    """Only the rows that occur once are counted: new rows would often repeat the others."""
    distinct, repeats = np.unique(hashes, return_counts=True)
    single = distinct[repeats == 1]
    counters = _sketch(single, min(len(single) // _ROWS_A_COUNTER, _MOST_COUNTERS))
    return Fingerprint(
        digest=digest(hashes),
        sketch=base64.b64encode(counters.astype(_COUNTER).tobytes()).decode(),
        single=len(single) / len(hashes),
        chance=2 * np.count_nonzero(repeats == 2) / len(hashes),  # Good and Turing's estimate
    )


def share_seen(training: Fingerprint, hashes: Hashes) -> float:
    """About what share of these rows are in the training table, or 0 unless that is far beyond chance."""
    if digest(hashes) == training.digest:
        return 1.0
    theirs = np.frombuffer(base64.b64decode(training.sketch), _COUNTER).astype(float)
    if not len(theirs) or training.single <= 2 * training.chance:
        return 0.0
    ours = _sketch(hashes, len(theirs))
    by_chance = training.chance * len(hashes)
    excess = ours @ theirs - by_chance
    _, repeats = np.unique(hashes, return_counts=True)
    noise = np.square(repeats).sum() * np.square(theirs).mean()
    # The chance is itself an estimate, from the training table's pairs.
    training_rows = theirs @ theirs / training.single
    doubt = 2 * by_chance * len(hashes) / max(training_rows, 1)
    if excess <= _STANDARD_ERRORS * np.sqrt(noise + by_chance + doubt):
        return 0.0
    return float(min(excess / (training.single - training.chance) / len(hashes), 1.0))


def _sketch(hashes: Hashes, counters: int) -> Floats:
    if not counters:
        return np.zeros(0)
    signs = 1.0 - 2 * (hashes >> 63)
    return np.bincount((hashes % counters).astype(np.intp), signs, minlength=counters).astype(float)


def _mixed(numbers: Hashes) -> Hashes:
    """SplitMix64's step. It is spelled out because a stored hash must not change with a library's version."""
    numbers = numbers + np.uint64(0x9E3779B97F4A7C15)
    numbers = (numbers ^ (numbers >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    numbers = (numbers ^ (numbers >> 27)) * np.uint64(0x94D049BB133111EB)
    return (numbers ^ (numbers >> 31)).astype(np.uint64)
