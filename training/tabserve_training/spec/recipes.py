"""Recipes: which learners to blend and how to train them, as data."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, ValidationError, model_validator

from tabserve.common.errors import TabserveError, listing
from tabserve.common.frozen import Frozen
from tabserve.common.names import did_you_mean
from tabserve.model.encoding import ScalerKind

Share = Annotated[float, Field(ge=0, lt=1)]
DEFAULT = "default"
_FEWEST_TREE_ROWS = 200  # on fewer, steps fit worse than curves, and too few rows are held out to show it
LARGE_ROWS = 100_000
_BATCH_ROWS = (100, 250, 5000, LARGE_ROWS)
_BATCH_SIZES = (32, 64, 128, 256, 1024)  # up to each of those numbers of rows, and beyond


class Recipe(Frozen):
    """Left unset, a key has the value that plain Keras would use, and the network is alone."""

    extends: Literal["default", "network", "wide"] | None = None
    description: str = ""

    trees: int = Field(0, ge=0, le=10_000)
    tree_depth: int = Field(6, ge=1, le=8)
    linear: bool = False
    balance: bool = False

    hidden: tuple[Annotated[int, Field(gt=0, le=4096)], ...] = Field((64, 64), max_length=16)
    dropout: Share | tuple[Share, ...] = 0.0
    initializer: Literal["glorot_uniform", "he_normal", "he_uniform"] = "glorot_uniform"
    l2: NonNegativeFloat | tuple[NonNegativeFloat, ...] = 0.0
    activity_l1: NonNegativeFloat | tuple[NonNegativeFloat, ...] = 0.0
    members: int = Field(1, ge=1, le=64)
    bins: int = Field(0, ge=0, le=256)
    smooth_clip: PositiveFloat | None = None
    linear_path: bool = False
    gates: bool = False
    start_constant: bool = False
    keep_monotone: bool = True

    input_scaler: ScalerKind = "standard"
    target_scaler: ScalerKind = "standard"

    from_logits: bool = True
    optimizer: Literal["adam", "sgd", "rmsprop"] = "adam"
    learning_rate: PositiveFloat = 0.001
    momentum: Share = 0.0
    beta_2: Share = 0.999
    weight_decay: NonNegativeFloat = 0.0
    schedule: Literal["constant", "cosine"] = "constant"
    warmup: Share = 0.0
    epochs: PositiveInt = 100
    steps: PositiveInt | None = None
    batch_size: int = Field(32, ge=1, le=65536)

    holdout: float = Field(0.0, ge=0, le=0.5)
    patience: PositiveInt | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.extends and "hidden" not in self.model_fields_set:
            return self  # checked once it is merged with its base
        for name, extra in (("dropout", 0), ("activity_l1", 0), ("l2", 1)):
            setting, needed = getattr(self, name), len(self.hidden) + extra
            if isinstance(setting, tuple) and len(setting) != needed:
                raise ValueError(f"{name} needs one number, or a list of {needed}, not of {len(setting)}")
        if self.patience and not self.holdout and not self.extends:
            raise ValueError("patience needs a holdout to watch, such as holdout = 0.2")
        if (self.trees or self.linear) and not self.holdout and not self.extends:
            raise ValueError("trees and linear need a holdout to be weighed on, such as holdout = 0.125")
        return self


def per_layer(setting: float | tuple[float, ...], layer: int) -> float:
    return setting[layer] if isinstance(setting, tuple) else setting


WIDE = Recipe(
    description="A wide, heavily regularised network.",
    hidden=(1000, 1000, 500, 500),
    dropout=(0.3, 0.15, 0.15, 0.2),
    l2=(0, 0.01, 0.01, 0.01, 0.01),
    activity_l1=(0, 0.01, 0.01, 0.01),
    input_scaler="minmax",
    target_scaler="none",
    epochs=250,
)


def default_recipe(rows: int) -> Recipe:
    blended = {
        "description": "A blend of networks, oblivious trees and a linear model, sized by the table.",
        "trees": 1000 if rows >= _FEWEST_TREE_ROWS else 0,
        "linear": True,
        # Beside trees more members add little, but a small table needs eight to hold every row out once.
        "members": 8 if rows < 4000 else 4,
    }
    return network_recipe(rows).model_copy(update=blended)


def network_recipe(rows: int) -> Recipe:
    batch_size = _BATCH_SIZES[bisect_left(_BATCH_ROWS, rows)]
    # A large table is seen only a few times over, and strong decay would forget its faint signals between them.
    is_large = rows > LARGE_ROWS
    most_steps = 4000 if is_large else 6000
    return Recipe(
        description="An ensemble of small networks on binned inputs, sized by the table.",
        hidden=(64, 64, 64),
        dropout=0.12,
        initializer="he_uniform",
        members=8,
        bins=max(2, min(64, int(0.4 * rows**0.5))),
        smooth_clip=3.0,
        linear_path=True,
        gates=True,
        start_constant=True,
        input_scaler="robust",
        learning_rate=0.01,
        beta_2=0.95,
        weight_decay=0.12 if is_large else 0.25,
        schedule="cosine",
        warmup=0.3,
        steps=max(750, min(most_steps, 40 * rows // batch_size)),
        batch_size=batch_size,
        holdout=0.125,
        balance=True,
    )


def resolve_recipe(name: str, own: Mapping[str, Recipe], rows: int) -> Recipe:
    built_in = {DEFAULT: default_recipe(rows), "network": network_recipe(rows), "wide": WIDE}
    recipes = built_in | dict(own)
    if name not in recipes:
        raise TabserveError(
            f"There is no recipe '{name}'.{did_you_mean(name, recipes)} Choose from {listing([*recipes])}."
        )
    recipe = recipes[name]
    if recipe.extends is None:
        return recipe
    base = built_in[recipe.extends]
    changes = recipe.model_dump(exclude_unset=True, exclude={"extends"})
    try:
        return Recipe.model_validate(base.model_dump() | _implied(base, changes) | changes)
    except ValidationError as error:
        raise TabserveError(f"The recipe '{name}' is invalid: {error.errors()[0]['msg']}.") from None


def _implied(base: Recipe, changes: Mapping[str, Any]) -> dict[str, Any]:
    """What follows from `changes` for the keys that they leave unset."""
    implied: dict[str, Any] = {}
    if "epochs" in changes:
        implied["steps"] = None
    steps = changes.get("steps")
    if steps and base.steps and steps < base.steps:
        implied["trees"] = math.ceil(base.trees * steps / base.steps)
    if changes.get("holdout") == 0:
        implied |= {"trees": 0, "linear": False}
    return implied
