"""Growing trees: quick validators find how far to go, and then slower trees learn from every row."""

from __future__ import annotations

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from statistics import geometric_mean
from typing import Any

import catboost
import joblib
import numpy as np
from pydantic import Field

from tabserve.common.arrays import Floats, Mask
from tabserve.features.base import Column
from tabserve_training.families.base import Diverged, Objective
from tabserve_training.learners.base import Advance, LearnerSettings, LearnerSummary, Trained
from tabserve_training.learners.jobs import side_by_side
from tabserve_training.learners.trees.export import Tree, export, make_monotone, read_trees
from tabserve_training.learners.trees.features import Features
from tabserve_training.samples.sample import Sample

_DEPTH = 6
_ADDITIVE_DEPTH, _ADDITIVE_SHARE = 5, 0.5  # and the share of the rows that choose each tree's questions
_PROBES = 4  # trees in a probe of the rate, and probes
_SERVED_TREES = 3  # for each one that the validators kept
_FEWEST_PRICE_TREES = 400  # many short steps average out the seed's luck, which a price would show
_FURTHER = 1.25  # more rows and shorter steps both put off overfitting
_CREDIBILITY = 5  # a leaf with so many events takes half of its step, where the outcome is all luck
_WEAK_DISCOUNT, _WEAK_STRENGTH = 0.7, 15  # a field that strong, in units of chi-square, gets half of it
_CELLS_A_ROW = 30
_FREE_CELLS = 30_000
_THREADED_ROWS = 2000  # on fewer, CatBoost's threads mostly wait for each other
# Each call sets and then clears one interrupt handler for the whole process, so two at once can crash it.
_CATBOOST = threading.RLock()


class TreeSettings(LearnerSettings):
    count: int = Field(1000, ge=0, le=10_000)
    """The most trees."""
    depth: int | None = Field(None, ge=1, le=8)
    """Left unset, it follows the plan."""

    @property
    def is_off(self) -> bool:
        return self.count == 0


def train_trees(
    samples: Sequence[Sample], settings: TreeSettings, objective: Objective, advance: Advance
) -> list[Trained]:
    # As a job, so that an interruption is raised here rather than inside CatBoost, which would make it its own error.
    (trained,) = side_by_side([partial(_train_in_turn, samples, settings, objective)], advance)
    return trained


def _train_in_turn(
    samples: Sequence[Sample], settings: TreeSettings, objective: Objective, advance: Advance
) -> list[Trained]:
    trained = []
    for done, sample in enumerate(samples):
        with _CATBOOST:
            trained.append(_train(sample, settings, objective, partial(_advance_one, advance, done, len(samples))))
    return trained


def _advance_one(advance: Advance, done: int, samples: int, share: float) -> None:
    advance((done + share) / samples)


def _train(sample: Sample, settings: TreeSettings, objective: Objective, advance: Advance) -> Trained:
    validation_sets = sample.validation_sets()
    validator_trees = math.ceil(settings.count / _SERVED_TREES)
    grower = _Grower(
        sample, settings, objective, _Counter(advance, len(validation_sets) * validator_trees + settings.count)
    )
    validator_rate = grower.stable_rate(_rate(sample))
    validators = [grower.grow(validator_trees, validator_rate, held) for held in validation_sets]

    kept = _best_length([validator.losses for validator in validators])
    scores = np.empty((len(sample.rows), len(sample.constant)))
    for validator, held in zip(validators, validation_sets, strict=True):
        scores[held] = validator.scores(sample.columns[held], kept)

    fewest = _FEWEST_PRICE_TREES if objective.family.has_factors else 0
    count = min(settings.count, max(_SERVED_TREES * kept, fewest))
    served = grower.grow(count, _FURTHER * validator_rate * kept / count)
    trees = served.trees()
    for tree in trees:
        if not np.isfinite(tree.leaves).all():
            raise Diverged
        for column, direction in sample.directions.items():
            make_monotone(tree, column, direction)
    forest, tensors = export(trees, sample.constant)
    summary = f"{len(trees):,} oblivious trees of depth {len(tensors['questions'])}, grown by CatBoost."
    return Trained(
        settings=forest.model_dump(),
        tensors=tensors,
        held_out_scores=scores[sample.validation],
        reference=served.scores,
        summarise=lambda validated: LearnerSummary(summary),
    )


def _best_length(curves: Sequence[Sequence[float]]) -> int:
    """One number of trees for all validators, since each one's own best would flatter it, and hangs on its luck."""
    return round(geometric_mean(int(np.argmin(curve)) + 1 for curve in curves))


def _rate(sample: Sample) -> float:
    """The more there is to learn, the longer the steps."""
    gain = min(sample.selection.information.gain, 0.9)
    signal = len(sample.rows) * gain / (1 - gain)
    return min(0.25, 0.035 * (100 + signal) ** 0.18)


@dataclass
class _Counter:
    """CatBoost's callback."""

    advance: Advance
    total: int
    done: int = 0

    def after_iteration(self, info: Any) -> bool:
        self.done += 1
        self.advance(min(self.done / self.total, 1.0))
        return True


@dataclass(frozen=True)
class _Grown:
    model: Any
    """CatBoost's, or None where there is nothing to learn."""
    features: Features
    start: Floats

    @property
    def losses(self) -> Sequence[float]:
        """On the held-out rows, after each tree."""
        if self.model is None:
            return [0.0]
        (losses,) = self.model.get_evals_result()["validation"].values()
        return list(losses)

    def trees(self) -> list[Tree]:
        return [] if self.model is None else read_trees(self.model, self.features)

    def stages(self, columns: Floats) -> list[Floats]:
        """`scores` after each tree."""
        if self.model is None:
            return [self.scores(columns)]
        pool = catboost.Pool(self.features(columns), thread_count=1)
        with _CATBOOST:
            sums = self.model.staged_predict(pool, "RawFormulaVal", thread_count=1)
            return [self.start + each.reshape(len(columns), -1) for each in sums]

    def scores(self, columns: Floats, most_trees: int = 0) -> Floats:
        """From `[rows, columns]` to `[rows, scores]`, by all the trees unless `most_trees` is given."""
        scores = np.tile(self.start, (len(columns), 1))
        if self.model is not None:
            end = min(most_trees, self.model.tree_count_)
            with _CATBOOST:
                sums = self.model.predict(self.features(columns), "RawFormulaVal", ntree_end=end, thread_count=1)
            scores += sums.reshape(scores.shape)
        return scores


class _Grower:
    def __init__(self, sample: Sample, settings: TreeSettings, objective: Objective, counter: _Counter) -> None:
        self._sample = sample
        self._depth = settings.depth or (_ADDITIVE_DEPTH if sample.selection.is_mostly_additive else _DEPTH)
        self._objective = objective
        self._counter = counter

    def stable_rate(self, rate: float) -> float:
        """Cuts `rate` until the first trees all lower the loss. Under a log link, a long step can overshoot."""
        sample = self._sample
        constant = np.tile(sample.constant, (len(sample.rows), 1))
        for _ in range(_PROBES):
            probe = self.grow(_PROBES, rate)
            losses = [self._loss(scores) for scores in (constant, *probe.stages(sample.columns))]
            if np.diff(losses).max() <= 1e-3 * losses[0]:
                break
            rate /= 4
        return rate

    def _loss(self, scores: Floats) -> float:
        losses, _ = self._objective.loss_with_gradient(scores, self._sample.targets)
        return float(self._sample.weights @ losses)

    def grow(self, trees: int, rate: float, held: Mask | None = None) -> _Grown:
        """With `held` rows it learns from the others, and stops when those no longer gain."""
        sample = self._sample
        learning = np.ones(len(sample.rows), dtype=bool) if held is None else ~held
        features = Features.of(sample, learning)
        if not len(features) or np.ptp(sample.targets[learning]) == 0:
            return _Grown(None, features, sample.constant)
        model = catboost.CatBoost(self._settings(features) | {"iterations": trees, "learning_rate": rate})
        stopping = {}
        if held is not None:
            stopping = {"eval_set": self._pool(features, held), "early_stopping_rounds": 30}
        model.fit(self._pool(features, learning), callbacks=[self._counter], **stopping)
        return _Grown(model, features, sample.constant)

    def _pool(self, features: Features, rows: Mask) -> Any:
        sample = self._sample
        positions = np.flatnonzero(rows)
        targets = sample.targets[rows]
        weights = sample.weights[rows]
        if len(sample.constant) > 1:
            # CatBoost keeps a score only for the classes that it sees, so an absent one gets a row without weight.
            absent = np.setdiff1d(np.arange(len(sample.constant)), targets)
            positions = np.pad(positions, (0, len(absent)), mode="edge")
            targets = np.append(targets, absent)
            weights = np.pad(weights, (0, len(absent)))
        start = np.tile(sample.constant, (len(positions), 1))
        table = features(sample.columns[positions])
        return catboost.Pool(table, targets, weight=weights, baseline=start, thread_count=1)

    def _settings(self, features: Features) -> dict[str, Any]:
        sample = self._sample
        information = sample.selection.information
        # Under monotone constraints every border also costs an isotonic regression.
        breadth = features.numbers * len(sample.constant) * (4 if sample.directions else 1)
        depth, borders = _affordable(self._depth, 64 if sample.directions else 254, len(sample.rows), breadth)
        settings = {
            "l2_leaf_reg": _CREDIBILITY * information.dispersion * (1 - information.gain) ** 2,
            "feature_weights": [_weight(sample, sample.layout[column]) for column in features.source.tolist()],
            "loss_function": self._objective.tree_loss,
            "depth": depth,
            "border_count": borders,
            "leaf_estimation_iterations": 1,
            "random_seed": sample.seed,
            "use_best_model": False,
            "thread_count": joblib.cpu_count() if len(sample.rows) >= _THREADED_ROWS else 1,
            "logging_level": "Silent",
            "allow_writing_files": False,
        }
        if sample.selection.is_mostly_additive:
            settings["subsample"] = _ADDITIVE_SHARE
        directions = [sample.directions.get(column, 0) for column in features.source.tolist()]
        if any(directions):
            settings |= {"monotone_constraints": directions, "model_shrink_rate": 0}
        return settings


def _weight(sample: Sample, column: Column) -> float:
    """Shrinks the gain of a question about a weak field, so that trees ask it only where it clearly helps."""
    strength = sample.selection.strengths.get(column.field, np.inf) if column.kind == "value" else np.inf
    return 1 - _WEAK_DISCOUNT / (1 + strength / _WEAK_STRENGTH)


def _affordable(depth: int, borders: int, rows: int, breadth: int) -> tuple[int, int]:
    """The depth, and the borders of each number. A broad table gets coarser and then shallower trees."""
    # Choosing a question visits a cell for every number, score, border and leaf, however few the rows are.
    while breadth * borders * 2**depth > _FREE_CELLS + _CELLS_A_ROW * rows:
        if borders > 16:
            borders //= 2
        elif depth > 3:
            depth -= 1
        else:
            break
    return depth, borders
