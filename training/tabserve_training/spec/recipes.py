"""A recipe: which learners to blend and how to train them, as data."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from tabserve.common.frozen import Frozen
from tabserve_training.spec.upgrades import with_listed_learners

Share = Annotated[float, Field(ge=0, lt=1)]
ScalerKind = Literal["none", "standard", "minmax", "robust", "power"]
DEFAULT = "default"
USUAL_HOLDOUT = 0.125


class Recipe(Frozen):
    extends: str | None = None
    """The name of a built-in recipe."""
    description: str = ""
    learners: dict[str, dict[str, Any] | Literal[False]]
    """Each with its own settings, which the learner checks. False drops one that `extends` brought."""

    holdout: float = Field(USUAL_HOLDOUT, ge=0, le=0.5)
    hold_out_all: bool = False
    """Whether every row is held out once, as it always is where events are few."""
    if_suited: tuple[str, ...] = ()
    """The learners that are fitted only to the tables that they suit."""
    input_scaler: ScalerKind = "standard"
    target_scaler: ScalerKind = "standard"
    printable: bool = False
    """Whether features take forms that a table can print, such as a month in place of a season's wave."""
    keep_monotone: bool = True
    balance: bool = False

    @model_validator(mode="before")
    @classmethod
    def _upgraded(cls, keys: Any) -> Any:
        return with_listed_learners(keys) if isinstance(keys, dict) and "learners" not in keys else keys
