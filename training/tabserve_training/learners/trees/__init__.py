"""Oblivious trees, grown by CatBoost."""

from __future__ import annotations

from tabserve_training.learners.base import Trainer
from tabserve_training.learners.trees.fitting import TreeSettings, train_trees

TRAINER = Trainer(
    description="Oblivious trees, grown by CatBoost.",
    settings=TreeSettings,
    train=train_trees,
    sized=lambda rows: TreeSettings().model_dump(),
    usual_weight=0.45,
    effort=0.35,
    libraries=("catboost",),
)
