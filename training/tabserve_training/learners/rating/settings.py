"""A rating table's keys in a recipe."""

from __future__ import annotations

from pydantic import Field

from tabserve_training.learners.base import LearnerSettings


class RatingSettings(LearnerSettings):
    cells: int = Field(600, ge=2)
    """The most in all tables. Bands and levels are merged until they fit, but no field is left out for it."""
    two_way: int = Field(10, ge=0)
    """The most two-way tables."""
    shrink: bool = True
    """Without it, the cells are those of a plain GLM on the same bands, and every field and level keeps its own."""
    points: float = 600
    odds: float = Field(50, gt=0)
    doubling: float = Field(20, gt=0)
    """A scorecard has `points` at these `odds` against the adverse class, and `doubling` more at twice the odds."""
