"""A rating table: a base, a table for each field and a few two-way tables."""

from __future__ import annotations

from tabserve_training.learners.base import Trainer
from tabserve_training.learners.rating.settings import RatingSettings
from tabserve_training.learners.rating.trainer import train_rating

TRAINER = Trainer(
    description="A table of factors, points or amounts, which is the whole model.",
    settings=RatingSettings,
    train=train_rating,
    usual_weight=0.45,
    effort=0.1,
    most_weight=lambda information, objective: float(bool(objective.worse_way)),
    input_scaler="none",
    target_scaler="none",
    printable=True,
    is_additive=True,
)
