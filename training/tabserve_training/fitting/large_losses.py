"""Keeping a few giant outcomes from deciding a fit, as actuaries cap large losses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.families.log_link import relative_rates
from tabserve_training.families.base import Objective
from tabserve_training.learners.base import LearnerSettings
from tabserve_training.learners.linear import train_linear
from tabserve_training.samples.sample import NO_PART, Sample

_UNTOUCHED_SHARE = 0.99  # of the outcomes above zero


def cap_large_losses(samples: Sequence[Sample], objective: Objective) -> list[Sample]:
    """Surprise is measured against a linear model, so a kind of row that always has large outcomes keeps them."""
    split = [_with_held_out_rows(sample) for sample in samples]
    pilots = train_linear(split, LearnerSettings(), objective, lambda share: None)
    pairs = zip(samples, pilots, strict=True)
    return [_capped(sample, pilot.reference(sample.columns), objective) for sample, pilot in pairs]


def _with_held_out_rows(sample: Sample) -> Sample:
    """The pilot needs some to choose its penalty, even where the recipe holds none out."""
    if sample.part_count:
        return sample
    every_fifth = np.arange(len(sample.rows)) % 5 == 0
    return replace(sample, parts=np.where(every_fifth, 0, NO_PART))


def _capped(sample: Sample, pilot_scores: Floats, objective: Objective) -> Sample:
    """`pilot_scores` is `[rows, 1]`. Calibration later spreads what the capped outcomes lose over all rows."""
    surprises = sample.weights * sample.targets / relative_rates(pilot_scores)
    if not surprises.any():
        return sample
    cap = np.quantile(surprises[surprises > 0], _UNTOUCHED_SHARE)
    targets = sample.targets * cap / np.maximum(surprises, cap)
    return replace(sample, targets=objective.normalise(targets, sample.weights))
