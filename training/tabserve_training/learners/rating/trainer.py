"""Fitting a rating table to a sample."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.errors import TabserveError
from tabserve.families.base import Family
from tabserve.families.binary import Binary
from tabserve.families.log_link import Positive
from tabserve.features.control import CONTROL, ControlSettings
from tabserve.learners.rating import Points, Tariff
from tabserve_training.families.base import Objective
from tabserve_training.learners.base import Advance, LearnerSummary, Trained
from tabserve_training.learners.jobs import side_by_side
from tabserve_training.learners.rating.drafts import Draft
from tabserve_training.learners.rating.fitting import fit_tables
from tabserve_training.learners.rating.printing import Printing, printed
from tabserve_training.learners.rating.settings import RatingSettings
from tabserve_training.samples.sample import Sample

_UNCALIBRATED = {"level": 1.0, "slope": 1.0, "intercept": 0.0, "shift": 0.0, "spread": 1.0}
_AMOUNT_DIGITS = 3  # after the first of the target's standard deviation


def train_rating(
    samples: Sequence[Sample], settings: RatingSettings, objective: Objective, advance: Advance
) -> list[Trained]:
    if not objective.family.has_direction:
        raise TabserveError(
            "A rating table gives one number, so it cannot tell several classes apart. "
            "Use the default recipe, or make the target two classes."
        )
    jobs = [partial(_train, sample, settings, objective) for sample in samples]
    return side_by_side(jobs, advance, [len(sample.rows) for sample in samples])


def _train(sample: Sample, settings: RatingSettings, objective: Objective, advance: Advance) -> Trained:
    """The held-out rows choose nothing. They are scored by tables of their own, for calibration."""
    printing = _printing(sample, settings, objective.family, _UNCALIBRATED)
    fit = partial(fit_tables, sample, settings=settings, objective=objective, printing=printing)
    scores = sample.held_out_scores(lambda known: fit(known).tariff().scores, advance)
    draft = fit(np.arange(len(sample.rows)))
    trained = _trained(draft.tariff(), scores)
    if not _is_in_own_units(sample):
        return trained

    def with_calibration(calibration: Mapping[str, Any]) -> Trained:
        calibrated = _printing(sample, settings, objective.family, calibration)
        return _trained(printed(_with_controls_held(draft, sample), calibrated), scores)

    keeps_slope = not settings.shrink or sample.selection.dataset.statements.holds_cells
    return replace(trained, with_calibration=with_calibration, keeps_slope=keeps_slope)


def _with_controls_held(draft: Draft, sample: Sample) -> Draft:
    """Every answer has the same cell of a control's table, so that cell goes into the base."""
    steps = [step for step in sample.encoding.steps if step.feature == CONTROL]
    held = ControlSettings.model_validate(steps[0].settings).held if steps else {}
    base, tables = draft.base, []
    for table in draft.tables:
        rated = table.inputs[0].input
        if rated.kind == CONTROL:
            row = np.full((1, len(sample.layout)), held[rated.source.name])
            base += float(table.effects[table.table(table.effects, table.errors).cells_of(row)[0]])
        else:
            tables.append(table)
    return Draft(base, tables)


def _trained(tariff: Tariff, held_out_scores: Floats) -> Trained:
    summary = LearnerSummary("A base and tables, whose cells are the whole model.")
    return Trained(tariff.model_dump(mode="json"), {}, held_out_scores, tariff.scores, lambda _: summary)


def _is_in_own_units(sample: Sample) -> bool:
    return sample.encoding.scaler == "none" and sample.target_scaler.scale.power is None


def _printing(sample: Sample, settings: RatingSettings, family: Family, calibration: Mapping[str, Any]) -> Printing:
    """The link's calibration stays as it is, and the tariff's origin and step undo it."""
    if isinstance(family, Positive):
        return Printing("factor", math.log(calibration["level"]), 1.0)
    if isinstance(family, Binary):
        per_logit = settings.doubling / math.log(2)
        at_even_odds = settings.points - per_logit * math.log(settings.odds)
        if family.target.adverse != family.target.labels[0]:
            per_logit = -per_logit
        origin = at_even_odds + per_logit * calibration["intercept"]
        decimals = max(0, 1 - math.floor(math.log10(settings.doubling)))
        return Printing(
            "points", origin, per_logit * calibration["slope"], decimals, Points(even=at_even_odds, per_logit=per_logit)
        )
    scale = sample.target_scaler.scale
    decimals = _AMOUNT_DIGITS - math.floor(math.log10(calibration["spread"]))
    return Printing("amount", scale.center + calibration["shift"], scale.scale, decimals)
