"""`tabserve threshold` and `tabserve revise`. Both store a new version without training, in a serving install too."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from tabserve.cli.options import Models, Name
from tabserve.cli.output import say, show_table
from tabserve.cli.train import go_live
from tabserve.common.errors import TabserveError
from tabserve.store.folder import DEFAULT_FOLDER, Store

Version = Annotated[int | None, typer.Option(help="The version to start from.", show_default="the live one")]
Promote = Annotated[bool, typer.Option("--promote", help="Make the new version live.")]


def threshold(
    name: Name,
    threshold: Annotated[float | None, typer.Argument(help="On the probability of the positive class.")] = None,
    approve: Annotated[float | None, typer.Option(metavar="PERCENT", help="Approve this share of the rows.")] = None,
    points: Annotated[float | None, typer.Option(metavar="N", help="Approve from this score up.")] = None,
    gain: Annotated[str | None, typer.Option(metavar="FORMULA", help="What a good loan gains.")] = None,
    loss: Annotated[str | None, typer.Option(metavar="FORMULA", help="What a bad loan loses.")] = None,
    data: Annotated[Path | None, typer.Option(help="The applicants to count.", show_default="the spec's")] = None,
    version: Version = None,
    promote: Promote = False,
    models: Models = None,
) -> None:
    """Store a binary model with another threshold as a new version, without retraining."""
    from tabserve_training.project.writing import write_threshold
    from tabserve_training.revision.report import disparities_near
    from tabserve_training.revision.threshold import Wish, choose_threshold, store_with_threshold
    from tabserve_training.spec.spec import SPEC_FILE

    if [threshold, approve, points, gain].count(None) != 3 or (gain is None) != (loss is None):
        raise TabserveError("Give one of: a probability, --approve PERCENT, --points N, or --gain with --loss.")
    store = Store(models or DEFAULT_FOLDER)
    base = store.load(name, version)
    chosen = choose_threshold(store, base, Wish(threshold, approve, points, gain, loss), data)
    for note in chosen.notes:
        say(note)
    say(chosen.effect, style="bold")
    for disparity in disparities_near(base, chosen.threshold):
        say(disparity, style="yellow")
    number = store_with_threshold(store, base, chosen.threshold, chosen.effect)
    go_live(store, name, number, base.manifest.evaluation, promote, models)
    spec = store.folder(name) / SPEC_FILE
    if promote and write_threshold(spec, chosen.threshold):
        say(f"{spec} now has this threshold, so later trainings keep it.")
    elif spec.exists():
        say(f"{spec} was not changed. For later trainings to keep this one, set threshold = {chosen.threshold} in it.")


def revise(name: Name, version: Version = None, promote: Promote = False, models: Models = None) -> None:
    """Store a version with the spec's titles, reasons, codes and limits, without retraining."""
    from tabserve_training.project.sources import spec_path
    from tabserve_training.revision.storing import store_revision, wording_changes
    from tabserve_training.revision.wording import with_wording
    from tabserve_training.spec.reading import load_spec

    store = Store(models or DEFAULT_FOLDER)
    base = store.load(name, version)
    manifest = with_wording(base, load_spec(spec_path(store, name, adopt_example=False)))
    changes = wording_changes(base.manifest, manifest)
    say(f"Revised from version {base.version}. Any other change to the spec needs training.")
    show_table(changes.header, [[cell.text for cell in row] for row in changes.rows])
    go_live(store, name, store_revision(store, base, manifest), base.manifest.evaluation, promote, models)
