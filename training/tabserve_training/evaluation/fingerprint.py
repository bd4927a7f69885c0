"""Recognising a training table's rows in another file, however that is saved or sorted, without keeping any row.

Each row adds or takes one from a counter that its hash chooses (a count sketch). A counter mixes many rows, so the
sketch gives away no row, but two sketches agree as far as their tables share rows.
"""

from __future__ import annotations

import base64
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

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
_LEAST_LOST = 0.4  # of what copies would lose: a customer's own risk explains a little, and a mix of both years half
_SAME_IN_EVERY_TABLE = ("number", "integer", "flag", "category", "date")


@dataclass(frozen=True)
class Identities:
    """Each array is `[rows]`."""

    of_inputs: Hashes
    y: Floats

    @property
    def hashes(self) -> Hashes:
        return row_hashes([self.y], self.of_inputs)

    def with_others_outcomes(self, risks: Floats | None) -> Hashes:
        """Each row's inputs with the outcome of the row next to it in risk, or else of any other."""
        order = np.lexsort((self.y, self.of_inputs, *([] if risks is None else [risks])))
        return row_hashes([np.roll(self.y[order], 1)], self.of_inputs[order])

    @classmethod
    def joined(cls, parts: Sequence[Identities]) -> Identities:
        return cls(np.concatenate([part.of_inputs for part in parts]), np.concatenate([part.y for part in parts]))


def row_hashes(columns: Iterable[Floats], start: Hashes | None = None) -> Hashes:
    """`[rows]`. In single precision, since a file that is saved again may lose the last digits."""
    hashes = np.zeros(1, dtype=np.uint64) if start is None else start
    for column in columns:
        with np.errstate(over="ignore"):
            numbers = np.where(np.isnan(column), np.nan, column + 0.0).astype(np.float32)  # one NaN, and one zero
        hashes = _mixed(hashes + numbers.view(np.uint32))
    return hashes


def identities(inputs: Sequence[Field], values: Floats, y: Floats) -> Identities:
    """From inner values `[rows, inputs]` and the outcomes."""
    columns = [column for field, column in zip(inputs, values.T, strict=True) if field.type in _SAME_IN_EVERY_TABLE]
    return Identities(row_hashes(columns, np.zeros(len(y), dtype=np.uint64)), y)


def digest(hashes: Hashes) -> str:
    """The same for the same rows in any order."""
    return f"{hashes.sum():016x}"


def row_identities(dataset: Dataset) -> Identities:
    y = dataset.y if dataset.recorded_y is None else dataset.recorded_y
    return identities(dataset.inputs, dataset.values, y)


def fingerprint_of(dataset: Dataset) -> Fingerprint:
    return fingerprint(row_identities(dataset).hashes)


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


def share_seen(training: Fingerprint, rows: Identities, risks: Floats | None = None) -> float:
    """About what share of these rows are in the training table, or 0 unless that is far beyond chance.

    `risks` are a model's answers to them.
    """
    hashes = rows.hashes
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
    if _agree_by_chance(ours @ theirs, excess, hashes, rows.with_others_outcomes(risks), theirs):
        return 0.0
    return float(min(excess / (training.single - training.chance) / len(hashes), 1.0))


def _agree_by_chance(matches: float, excess: float, hashes: Hashes, shuffled: Hashes, theirs: Floats) -> bool:
    """A renewal has last year's inputs and, if claims are rare, mostly its outcome too.

    So it matches as often with another row's outcome. A training row loses its match whenever that one differs.
    """
    lost_if_copies = excess * np.isin(hashes, shuffled, invert=True).mean()
    lost = matches - _sketch(shuffled, len(theirs)) @ theirs
    return bool(lost < _LEAST_LOST * lost_if_copies)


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
