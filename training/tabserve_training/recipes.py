"""The built-in recipes, and what a spec's own come to once they have extended those."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import ValidationError

from tabserve.common.errors import TabserveError, listing
from tabserve.common.names import did_you_mean
from tabserve_training.learners import TRAINERS, settings_of
from tabserve_training.spec.reading import explain_problem
from tabserve_training.spec.recipes import DEFAULT, Recipe

_FEWEST_TREE_ROWS = 200  # on fewer, steps fit worse than curves, and too few rows are held out to show it
_WIDE_NETWORK = {
    "hidden": (1000, 1000, 500, 500),
    "dropout": (0.3, 0.15, 0.15, 0.2),
    "l2": (0, 0.01, 0.01, 0.01, 0.01),
    "activity_l1": (0, 0.01, 0.01, 0.01),
    "epochs": 250,
}
_WIDE = Recipe(
    description="A wide, heavily regularised network.",
    learners={"network": _WIDE_NETWORK},
    holdout=0.0,
    input_scaler="minmax",
    target_scaler="none",
)


def resolve_recipe(name: str, own: Mapping[str, Recipe], rows: int) -> Recipe:
    """The recipe in full: it extends nothing, and lists each learner that it fits with all of its settings."""
    built_in = {DEFAULT: default_recipe(rows), "wide": _WIDE}
    built_in |= {learner: _alone(learner, rows) for learner in TRAINERS}
    recipes = built_in | dict(own)
    if name not in recipes:
        raise TabserveError(f"There is no recipe '{name}'.{_choices(name, recipes)}")
    recipe = recipes[name]
    try:
        if recipe.extends is not None:
            if recipe.extends not in built_in:
                raise ValueError(f"it cannot extend '{recipe.extends}'.{_choices(recipe.extends, built_in)}")
            recipe = _extended(built_in[recipe.extends], recipe)
        return _in_full(recipe)
    except ValueError as error:
        raise TabserveError(f"The recipe '{name}' is invalid: {str(error).rstrip('.')}.") from None


def is_rating_table(recipe: Recipe) -> bool:
    """Whether a resolved recipe gives a table that is printed in its fields' own units."""
    return list(recipe.learners) == ["rating"] and recipe.input_scaler == "none" and recipe.target_scaler != "power"


def default_recipe(rows: int) -> Recipe:
    learners = {name: TRAINERS[name].sized(rows) for name in ("network", "trees", "linear", "rating")}
    # Beside trees more members add little, but a small table needs eight to hold every row out once.
    learners["network"]["members"] = int(np.clip(round(24_000 / rows), 4, 8))
    if rows < _FEWEST_TREE_ROWS:
        learners["trees"]["count"] = 0
    return Recipe(
        description="A blend of networks, oblivious trees, a linear model and a rating table.",
        learners={**learners},
        if_suited=("network", "rating"),
        input_scaler="robust",
        balance=True,
    )


def _alone(learner: str, rows: int) -> Recipe:
    trainer = TRAINERS[learner]
    return Recipe(
        description=trainer.description,
        learners={learner: trainer.sized(rows)},
        input_scaler=trainer.input_scaler,
        target_scaler=trainer.target_scaler,
        printable=trainer.printable,
        balance=True,
    )


def _extended(base: Recipe, own: Recipe) -> Recipe:
    learners = dict(base.learners) | _implied(base, own)
    for name, changes in own.learners.items():
        learners[name] = False if changes is False else (learners.get(name) or {}) | changes
    shared = own.model_dump(exclude_unset=True, exclude={"extends", "learners"})
    if_suited = tuple(name for name in base.if_suited if name not in own.learners)
    return base.model_copy(update={"if_suited": if_suited} | shared | {"learners": learners})


def _implied(base: Recipe, own: Recipe) -> dict[str, Any]:
    """What follows from a change to a learner, or to the holdout, for the settings that `own` leaves unset."""
    network = base.learners.get("network") or {}
    changes = own.learners.get("network") or {}
    implied: dict[str, Any] = {}
    if "epochs" in changes and network:
        implied["network"] = network | {"steps": None}
    trees = base.learners.get("trees")
    steps = changes.get("steps")
    if trees and network and isinstance(steps, int) and steps < network["steps"]:
        implied["trees"] = trees | {"count": math.ceil(trees["count"] * steps / network["steps"])}
    if own.learners.get("linear") is False and "rating" in base.if_suited:
        implied["rating"] = False  # the other additive learner
    if own.holdout == 0 and network:
        implied |= {name: False for name in base.learners if name != "network"}
    return implied


def _in_full(recipe: Recipe) -> Recipe:
    for name, settings in recipe.learners.items():
        if name not in TRAINERS:
            raise ValueError(f"there is no learner '{name}'.{_choices(name, TRAINERS)}")
        kind = TRAINERS[name].settings
        try:
            kind.model_validate(settings or {})
        except ValidationError as error:
            problem = error.errors()[0]
            raise ValueError(explain_problem(problem | {"loc": (name, *problem["loc"])}, kind)) from None

    learners = settings_of(recipe)
    if not learners:
        raise ValueError("it lists no learner")
    for name, own in learners.items():
        if own.needs_holdout and not recipe.holdout:
            raise ValueError(f"'{name}', as it is set, needs held-out rows, such as holdout = 0.125")
    return recipe.model_copy(update={"learners": {name: own.model_dump() for name, own in learners.items()}})


def _choices(unknown: str, known: Mapping[str, object]) -> str:
    return f"{did_you_mean(unknown, known)} Choose from {listing([*known])}."
