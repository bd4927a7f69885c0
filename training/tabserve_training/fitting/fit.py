"""Fitting one recipe to several sets of rows at once, each ending as a calibrated, servable model."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tabserve.common.arrays import Floats, Indices, Tensors, prefixed
from tabserve.model.blend import ERROR_MODEL, Blend, Component, mix
from tabserve.model.definition import Definition, Pipeline
from tabserve.model.model import Model
from tabserve_training.data.dataset import Dataset
from tabserve_training.data.fields import typical
from tabserve_training.families import objective_of
from tabserve_training.families.base import Diverged, Evidence, Objective
from tabserve_training.fitting import error_model
from tabserve_training.fitting.weighing import most_weights, weigh
from tabserve_training.learners import TRAINERS, settings_of
from tabserve_training.learners.base import Advance, LearnerSettings, LearnerSummary, Trained
from tabserve_training.learners.jobs import side_by_side
from tabserve_training.samples.sample import Sample, prepare_sample
from tabserve_training.selection.plan import Selection, select
from tabserve_training.spec.recipes import Recipe

_CALIBRATION_HOLDOUT = 0.2


@dataclass(frozen=True)
class Learned:
    """Every learner, fitted to one sample."""

    sample: Sample
    most_weights: dict[str, float]
    learners: dict[str, Trained]


@dataclass(frozen=True)
class Fitted:
    definition: Definition
    tensors: Tensors
    model: Model
    served: Learned
    validated: Learned
    """The calibration fit, which held rows out, or else the same as `served`."""
    unprinted: Callable[[Floats], Floats]
    """From encoded columns to scores, before a rating table took its controls into its base."""

    @property
    def selection(self) -> Selection:
        return self.served.sample.selection

    def reference_scores(self, values: Floats) -> Floats:
        """What the training libraries make of inner values `[rows, inputs]`, to compare with `Model.raw_scores`."""
        columns = self.served.sample.encoding.encode_as_trained(values)
        blend = self.definition.pipeline.blend
        return mix(blend, [self.served.learners[each.learner].reference(columns) for each in blend])

    def summaries(self) -> list[tuple[Component, LearnerSummary]]:
        summaries = []
        for component in self.definition.pipeline.blend:
            served = self.served.learners[component.learner]
            summaries.append((component, served.summarise(self.validated.learners[component.learner])))
        return summaries


def fit(
    dataset: Dataset,
    recipe: Recipe,
    row_sets: Sequence[Indices],
    seed: int,
    advance: Advance = lambda share: None,
    *,
    first: int = 0,
) -> list[Fitted]:
    """A recipe that holds nothing out gets a calibration fit that does, and that is then thrown away.

    Each set is seeded by its position, counted from `first`, so one set of a training can be fitted again alone.
    """
    objective = objective_of(dataset.family)
    learners = settings_of(recipe)
    most_parts = min(settings.most_parts for settings in learners.values())
    holdouts = [recipe.holdout] if recipe.holdout else [0.0, _CALIBRATION_HOLDOUT]
    is_additive = all(TRAINERS[name].is_additive for name in learners)
    jobs = [partial(_select, dataset, rows, is_additive) for rows in row_sets]
    selections = side_by_side(jobs, lambda share: advance(0.0))
    samples = []
    for holdout in holdouts:
        for position, selection in enumerate(selections, first):
            own_seed = int(np.random.SeedSequence([seed, position]).generate_state(1)[0])
            samples.append(prepare_sample(selection, objective, recipe, own_seed, holdout, most_parts))

    learned = _learn(samples, recipe, learners, objective, advance)
    pairs = zip(learned[: len(row_sets)], learned[-len(row_sets) :], strict=True)
    return [_assemble(objective, recipe, served, validated) for served, validated in pairs]


def _select(dataset: Dataset, rows: Indices, is_additive: bool, advance: Advance) -> Selection:
    return select(dataset, rows, is_additive=is_additive)


def _learn(
    samples: Sequence[Sample],
    recipe: Recipe,
    learners: Mapping[str, LearnerSettings],
    objective: Objective,
    advance: Advance,
) -> list[Learned]:
    learned = [Learned(sample, most_weights(recipe, [*learners], sample, objective), {}) for sample in samples]
    served_by = {name: own for name in learners if (own := [each for each in learned if name in each.most_weights])}
    jobs = [
        partial(TRAINERS[name].train, [each.sample for each in own], learners[name], objective)
        for name, own in served_by.items()
    ]
    efforts = [TRAINERS[name].effort for name in served_by]
    for name, results in zip(served_by, side_by_side(jobs, advance, efforts), strict=True):
        for each, trained in zip(served_by[name], results, strict=True):
            each.learners[name] = trained
    return learned


def _blend(objective: Objective, served: Learned, validated: Learned) -> list[Component]:
    scores = {name: trained.held_out_scores for name, trained in validated.learners.items()}
    if not all(np.isfinite(own).all() for own in scores.values()):
        raise Diverged
    usual = {name: TRAINERS[name].usual_weight for name in scores}
    weights = weigh(scores, usual, validated.most_weights, validated.sample, objective)
    estimators = [name for name in weights if scores[name].shape[1] > len(served.sample.constant)]

    blend = []
    for name, weight in weights.items():
        error_weight = None
        if objective.has_error_score:
            error_weight = 1 / len(estimators) if name in estimators else 0.0
        settings = served.learners[name].settings
        blend.append(Component(learner=name, weight=weight, error_weight=error_weight, settings=settings))
    return blend


def _assemble(objective: Objective, recipe: Recipe, served: Learned, validated: Learned) -> Fitted:
    dataset = served.sample.selection.dataset
    blend = _blend(objective, served, validated)
    tensors = dict(served.sample.encoding.tensors)
    for component in blend:
        tensors |= prefixed(component.learner, served.learners[component.learner].tensors)
    held_out_scores = mix(blend, [validated.learners[each.learner].held_out_scores for each in blend])

    errors = None
    if objective.has_error_score and not any(component.error_weight for component in blend):
        trained = error_model.fit_error_model(validated.sample, held_out_scores, objective)
        errors = Component(learner=error_model.LEARNER, weight=1.0, settings=trained.settings)
        tensors |= prefixed(ERROR_MODEL, trained.tensors)
        held_out_scores[:, -1:] = trained.held_out_scores

    unprinted = Blend(blend, tensors)
    name = blend[0].learner
    with_calibration = served.learners[name].with_calibration if len(served.learners) == 1 else None
    evidence = Evidence(
        held_out=dataset.outcomes.take(validated.sample.rows[validated.sample.validation]),
        held_out_scores=held_out_scores,
        known=dataset.outcomes.take(served.sample.rows),
        known_scores=lambda: unprinted(served.sample.columns),
        scale=validated.sample.target_scaler.scale,
        balance=recipe.balance,
        is_printed=with_calibration is not None,
        keeps_slope=served.learners[name].keeps_slope,
    )
    calibration = objective.calibrate(evidence)
    if with_calibration:
        served = replace(served, learners=served.learners | {name: with_calibration(calibration)})
        blend = [blend[0].model_copy(update={"settings": served.learners[name].settings})]
    pipeline = Pipeline(
        features=served.sample.encoding.steps,
        blend=tuple(blend),
        error_model=errors,
        target_scale=served.sample.target_scaler.scale,
        calibration=calibration,
    )
    definition = _define(dataset, recipe, pipeline)
    return Fitted(definition, tensors, Model(definition, tensors), served, validated, unprinted)


def _define(dataset: Dataset, recipe: Recipe, pipeline: Pipeline) -> Definition:
    fields = dataset.fields
    if not recipe.keep_monotone:
        fields = [field.model_copy(update={"monotone": None}) for field in fields]
    baseline = tuple(map(typical, dataset.inputs, dataset.values.T))
    return Definition(fields=tuple(fields), target=dataset.target, pipeline=pipeline, baseline=baseline)
