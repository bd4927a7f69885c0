"""A linear model under the family's link."""

from __future__ import annotations

from tabserve_training.learners.base import LearnerSettings, Trainer
from tabserve_training.learners.linear.fitting import train_linear

TRAINER = Trainer(
    description="A linear model under the family's link.",
    settings=LearnerSettings,
    train=train_linear,
    usual_weight=0.1,
    effort=0.05,
)
