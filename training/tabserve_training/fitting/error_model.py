"""Sizing the intervals of a blend whose learners estimate no error of their own."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tabserve.common.arrays import Floats
from tabserve_training.families.base import Objective
from tabserve_training.learners.base import LearnerSettings, Trained
from tabserve_training.learners.linear import train_linear
from tabserve_training.samples.sample import Sample

LEARNER = "linear"
_PARTS = 4
_LEAST_MISS = 0.05  # of the mean miss: the log of a lucky hit would otherwise outweigh the rest


def fit_error_model(sample: Sample, held_out_scores: Floats, objective: Objective) -> Trained:
    """A linear model of the log of each held-out row's miss. Its own held-out scores are for those same rows."""
    held = sample.validation
    misses = np.abs(sample.targets[held] - held_out_scores[:, 0]) * np.sqrt(sample.weights[held])
    logs = np.log(misses + (_LEAST_MISS * misses.mean() or 1.0))
    of_misses = replace(
        sample,
        rows=sample.rows[held],
        columns=sample.columns[held],
        targets=logs,
        weights=np.ones(len(held)),
        constant=logs.mean(keepdims=True),
        parts=np.arange(len(held)) % _PARTS,
        directions={},
        groups=None,
    )
    (trained,) = train_linear([of_misses], LearnerSettings(), objective, lambda share: None)
    return trained
