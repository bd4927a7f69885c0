"""What a recipe can say of its networks."""

from __future__ import annotations

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from tabserve_training.learners.base import LearnerSettings
from tabserve_training.spec.recipes import Share


class NetworkSettings(LearnerSettings):
    """Left unset, a key has the value that plain Keras would use."""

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
    patience: PositiveInt | None = None

    @model_validator(mode="after")
    def _one_for_each_layer(self) -> Self:
        for name, extra in (("dropout", 0), ("activity_l1", 0), ("l2", 1)):
            setting, needed = getattr(self, name), len(self.hidden) + extra
            if isinstance(setting, tuple) and len(setting) != needed:
                raise ValueError(f"{name} needs one number, or a list of {needed}, not of {len(setting)}")
        return self

    @property
    def needs_holdout(self) -> bool:
        return self.patience is not None

    @property
    def most_parts(self) -> int:
        return self.members


def per_layer(setting: float | tuple[float, ...], layer: int) -> float:
    return setting[layer] if isinstance(setting, tuple) else setting


def sized_network(rows: int) -> dict[str, Any]:
    batch_size = int(np.clip(8 * rows**0.36, 32, 1024))
    settings = NetworkSettings(
        hidden=(64, 64, 64),
        dropout=0.12,
        initializer="he_uniform",
        members=8,
        bins=max(2, min(64, int(0.4 * rows**0.5))),
        smooth_clip=3.0,
        linear_path=True,
        gates=True,
        start_constant=True,
        learning_rate=0.01,
        beta_2=0.95,
        # A large table is seen only a few times over, and strong decay would forget its weak signals between them.
        weight_decay=0.25 / (1 + rows / 300_000),
        schedule="cosine",
        warmup=0.3,
        steps=int(np.clip(40 * rows / batch_size, 750, 5000)),
        batch_size=batch_size,
    )
    return settings.model_dump()
