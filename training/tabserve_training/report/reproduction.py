"""What a validator needs in order to train the same model again."""

from __future__ import annotations

import shlex
from typing import Any

import tomlkit

from tabserve.store.manifest import Manifest
from tabserve_training.project.project import Project


def training_command(project: Project, manifest: Manifest) -> str:
    training = manifest.training
    words = [
        "tabserve",
        "train",
        project.name,
        "--data",
        "TABLE",
        "--recipe",
        training.recipe,
        "--seed",
        str(training.seed),
    ]
    return shlex.join([*words, *project.options])


def shown_spec(project: Project) -> str:
    """Without its comments, and without the paths of the machine that trained it."""
    document: Any = tomlkit.parse(project.text).unwrap()
    for section in ("table", "claims"):
        for key in ("path", "url"):
            document.get(section, {}).pop(key, None)
    return tomlkit.dumps(document).replace("\n\n", "\n")
