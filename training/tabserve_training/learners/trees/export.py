"""From CatBoost's trees to the tensors of `tabserve.learners.trees`."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tabserve.common.arrays import Floats, Tensors
from tabserve.learners.trees import Forest
from tabserve_training.learners.trees.features import NUMBER, Features

_LARGEST_SUM = 2**30  # of a row's leaves, which leaves room for their rounding in 32 bits


class Question(NamedTuple):
    is_level: bool
    column: int
    value: float
    """The level, or the threshold."""


@dataclass(frozen=True)
class Tree:
    questions: list[Question]
    leaves: Floats
    """`[2 ** questions, scores]`."""


def read_trees(model: Any, features: Features) -> list[Tree]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "trees.json"
        model.save_model(str(path), format="json")
        document = json.loads(path.read_bytes())
    trees = []
    for tree in document["oblivious_trees"]:
        questions = [_question(split, features) for split in tree["splits"] or ()]
        leaves = np.reshape(tree["leaf_values"], (2 ** len(questions), -1))
        trees.append(Tree(questions, leaves))
    return trees


def _question(split: dict[str, Any], features: Features) -> Question:
    feature = split["float_feature_index"]
    column = int(features.source[feature])
    if features.level[feature] != NUMBER:
        return Question(True, column, float(features.level[feature]))
    # CatBoost rounds a number to single precision first, so its true threshold is halfway to the next such number.
    border = np.float32(split["border"])
    following = np.nextafter(border, np.float32(np.inf))
    return Question(False, column, (float(border) + float(following)) / 2)


def make_monotone(tree: Tree, column: int, direction: int) -> None:
    """Moves any leaf that goes against `direction`, so that the promise rests on the leaves and not on their fit."""
    depths = [depth for depth, question in enumerate(tree.questions) if question.column == column]
    depths.sort(key=lambda depth: tree.questions[depth].value)
    # As the number rises, these are the bits that it has set in a leaf's position.
    stages = np.cumsum([0, *(2**depth for depth in depths)])
    others = np.flatnonzero(np.arange(len(tree.leaves)) & stages[-1] == 0)
    no_reversal = np.maximum if direction > 0 else np.minimum
    for before, after in pairwise(stages):
        tree.leaves[others + after] = no_reversal(tree.leaves[others + after], tree.leaves[others + before])


def export(trees: Sequence[Tree], start: Floats) -> tuple[Forest, Tensors]:
    """A shallow tree is padded with questions whose answers make no difference to it."""
    distinct = sorted({question for tree in trees for question in tree.questions})
    positions = {question: position for position, question in enumerate(distinct)}
    depth = max((len(tree.questions) for tree in trees), default=0)
    questions = np.zeros((depth, len(trees)), dtype=np.int32)
    leaves = np.zeros((len(trees), 2**depth, len(start)))
    for number, tree in enumerate(trees):
        questions[: len(tree.questions), number] = [positions[question] for question in tree.questions]
        leaves[number] = np.tile(tree.leaves, (2**depth // len(tree.leaves), 1))

    reach = np.abs(leaves).max(axis=(1, 2)).sum()
    unit = float(reach or 1.0) / _LARGEST_SUM
    tensors: dict[str, Any] = {"questions": questions, "leaves": np.rint(leaves / unit).astype(np.int32)}
    for name, is_level in (("thresholds", False), ("levels", True)):
        own = [question for question in distinct if question.is_level == is_level]
        tensors[f"{name}.source"] = np.array([question.column for question in own], dtype=np.int32)
        tensors[f"{name}.value"] = np.array([question.value for question in own], dtype=np.float64)
    return Forest(start=tuple(start), unit=unit), tensors
