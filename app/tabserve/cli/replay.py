"""`tabserve replay`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Annotated

import typer

from tabserve.cli.options import Models
from tabserve.cli.output import say, show_table
from tabserve.common.errors import TabserveError, listing
from tabserve.common.figures import figure
from tabserve.replay.answering import Versions
from tabserve.replay.changes import Changes, WhatIf
from tabserve.replay.reading import Findings, LogReader
from tabserve.replay.verifying import Verification
from tabserve.store.folder import Store


def replay(
    log: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of 'serve --decision-log', or a file in it.")],
    version: Annotated[int | None, typer.Option(help="Show what this version would have changed.")] = None,
    model: Annotated[str | None, typer.Option(help="Only this model's decisions.")] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="With --version: write each change to this file of JSON lines."),
    ] = None,
    models: Models = None,
) -> None:
    """Compute each logged decision again with its own version. Exits with status 1 on any difference."""
    versions = Versions(Store.for_reading(models))
    reader = LogReader(log)
    decisions = 0
    with _changes_file(output, log, version) as out:
        replaying = Verification(versions) if version is None else WhatIf(versions, version, out)
        for batch in reader.batches(model):
            replaying.add(batch)
            decisions += len(batch.decisions)

    _show_findings("Last lines that were cut short, as by a crash, and are passed over", reader.cut_short)
    _show_findings("Lines that are not decisions", reader.damaged)
    for reason in versions.unavailable.values():
        say(f"Not replayed: {reason}")
    if not decisions:
        whose = f" of '{model}'" if model else ""
        raise TabserveError(f"'{log}' holds no decisions{whose}. The log's files end in .jsonl.")
    if isinstance(replaying, Verification):
        if count := reader.earlier_reasons:
            say(f"Reasons that were not compared, since a release before 0.3.0 had another method: {count:,}.")
        _show_verification(replaying)
    elif not replaying.changes:
        raise TabserveError(f"No model of the log could be replayed with version {version}.")
    else:
        for name, changes in replaying.changes.items():
            _show_changes(f"Version {version} of {name}", changes)
    if reader.damaged.count:
        raise TabserveError("The log is damaged, so not every decision could be replayed.")


@contextmanager
def _changes_file(output: Path | None, log: Path, version: int | None) -> Iterator[IO[bytes] | None]:
    """It holds customers' inputs, so only its owner can read it, as with the log."""
    if output is None:
        yield None
        return
    if version is None:
        raise TabserveError("--output lists what another version would change: name that with --version.")
    if output.resolve().is_relative_to(log.resolve()):
        raise TabserveError(f"'{output}' would be written over or into the log. Name a file outside it.")
    with open(output, "wb", opener=partial(os.open, mode=0o600)) as file:
        yield file


def _show_verification(verification: Verification) -> None:
    rows = []
    for (name, version), logged in sorted(verification.logged.items()):
        same = verification.same[name, version]
        trials = verification.trials[name, version]
        rows.append([name, str(version), f"{logged - trials:,}", f"{trials:,}", f"{same:,}"])
    show_table(["Model", "Version", "Decisions", "Trials", "The same"], rows)
    _show_findings("Differences", verification.differences)

    total = verification.logged.total()
    different = verification.differences.count
    unchecked = total - verification.same.total() - different
    trials = verification.trials.total()
    replayed = _counted(total - trials, "decision")
    if trials:
        replayed += f" and {_counted(trials, 'trial')}"
    if different or unchecked:
        raise TabserveError(f"Of {replayed}, {different:,} differ and {unchecked:,} could not be replayed.")
    say(f"Replayed {replayed}, with no difference.")


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def _show_changes(subject: str, changes: Changes) -> None:
    say(f"{subject}, on {changes.decisions:,} logged decisions:", style="bold")
    if changes.trials:
        say(f"Trials are left out: {changes.trials:,}.")
    if changes.unknown_fields:
        say(f"Logged fields that it does not have are left out: {listing(sorted(changes.unknown_fields))}.")
    _show_findings("Rows that it would have refused", changes.refused)
    if changes.labels:
        flipped = sum(changes.flips.values())
        say(f"Decisions that flip: {flipped:,} ({flipped / changes.labels.total():.1%}).")
        for (before, now), count in changes.flips.items():
            say(f"  {before} to {now}: {count:,}")
        _show_findings("Their requests", changes.flipped)
    rows = []
    for column, movement in changes.movements.items():
        figures = movement.total / movement.rows, movement.total_size / movement.rows, movement.largest
        rows.append([column, *map(figure, figures)])
    if rows:
        show_table(["Number", "Mean change", "Mean size of change", "Largest change"], rows)


def _show_findings(title: str, findings: Findings) -> None:
    if not findings.count:
        return
    say(f"{title}: {findings.count:,}.")
    for example in findings.examples:
        say(f"  {example}")
    if more := findings.count - len(findings.examples):
        say(f"  and {more:,} more")
