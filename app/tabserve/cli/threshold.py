"""`tabserve threshold`."""

from __future__ import annotations

from typing import Annotated

import typer

from tabserve.cli.options import Models, Name
from tabserve.cli.output import say
from tabserve.cli.train import go_live, require_training_extra
from tabserve.store.folder import DEFAULT_FOLDER, Store


def threshold(
    name: Name,
    threshold: Annotated[float, typer.Argument(help="On the probability of the positive class.")],
    version: Annotated[int | None, typer.Option(help="The version to start from.", show_default="the live one")] = None,
    promote: Annotated[bool, typer.Option("--promote", help="Make the new version live.")] = False,
    models: Models = None,
) -> None:
    """Store a binary model with another threshold as a new version, without retraining."""
    require_training_extra()
    from tabserve_training.project.writing import write_threshold
    from tabserve_training.spec.spec import SPEC_FILE
    from tabserve_training.threshold import store_with_threshold

    store = Store(models or DEFAULT_FOLDER)
    base = store.load(name, version)
    number = store_with_threshold(store, base, threshold)
    spec = store.folder(name) / SPEC_FILE
    if write_threshold(spec, threshold):
        say(f"{spec} now has this threshold, so later trainings keep it.")
    elif spec.exists():
        say(f"{spec} could not be changed. Put the threshold in it, or the next training goes back to the old one.")
    go_live(store, name, number, base.manifest.evaluation, promote, models)
