"""The report's part on what drives the answer, ready for its template."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tabserve.common.arrays import Indices
from tabserve.families.base import Family
from tabserve.families.binary import POSITIVE, Binary
from tabserve.families.wording import event, probability_of
from tabserve.fields.field import Field
from tabserve.model.model import Model
from tabserve_training.charts.response import response_curve
from tabserve_training.data.dataset import Dataset
from tabserve_training.data.summaries import is_categorical
from tabserve_training.data.target.wording import measured, quantity, shown_outputs
from tabserve_training.report.influence import Influence, Response

_MAIN_FIELDS = 9


@dataclass(frozen=True)
class Drivers:
    subject: str
    """What is drawn, in words."""
    axis: str
    """The same, for the side of a chart."""
    is_reversed: bool
    """Whether it falls as the answer rises: the adverse class of a binary target need not be the positive one."""
    curves: list[str]
    importance: list[tuple[Field, float]]
    responses: list[tuple[Response, str | None]]
    """Each with its image. One without is shown as bars."""
    limits: tuple[float, float]
    """Of every response, so that all share one scale."""


def drivers(dataset: Dataset, model: Model, sample: Indices) -> Drivers:
    family = dataset.family
    influence = Influence(model, dataset.request(sample), dataset.outcomes.rate_weight[sample])
    importance = influence.importance()
    main = [position for position, change in importance.items() if change > 0][:_MAIN_FIELDS]
    responses = list(filter(None, map(influence.response, main)))
    limits = _limits(responses)
    return Drivers(
        subject=_subject(family),
        axis=_axis(family),
        is_reversed=isinstance(family, Binary) and family.adverse != POSITIVE,
        curves=list(shown_outputs(family).values()),
        importance=[(dataset.inputs[position], change) for position, change in importance.items()],
        responses=[(response, _image(response, limits)) for response in responses],
        limits=limits,
    )


def _subject(family: Family) -> str:
    if isinstance(family, Binary):
        return probability_of(family.target, family.adverse)
    shown = len(shown_outputs(family))
    if shown == 1:
        return quantity(family)
    if shown < len(family.target.classes):
        return f"probability of each of the first {shown} classes"
    return "probability of each class"


def _axis(family: Family) -> str:
    if family.task == "multiclass":
        return "Probability of each class"
    if isinstance(family, Binary):
        return f"Probability of {event(family.target, family.adverse)}"
    return f"Predicted {measured(family, per_unit=True)}"


def _limits(responses: list[Response]) -> tuple[float, float]:
    drawn = [response.means.ravel() for response in responses]
    drawn += [response.own_effect for response in responses if response.own_effect is not None]
    if not drawn:
        return 0.0, 1.0
    heights = np.concatenate(drawn)
    return float(heights.min()), float(heights.max())


def _image(response: Response, limits: tuple[float, float]) -> str | None:
    if is_categorical(response.field):
        return None
    return response_curve(response.field, response.positions, response.means, response.own_effect, limits)
