"""`tabserve models`, `publish`, `promote`, `rollback` and `history`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated

import typer

from tabserve.cli.going_live import Candidate, show_changes, show_release
from tabserve.cli.options import Models, Name
from tabserve.cli.output import say, show_table
from tabserve.common.errors import BundleError, TabserveError, listing
from tabserve.policy.readings import readings
from tabserve.store import publishing
from tabserve.store.compatibility import refusals
from tabserve.store.folder import DEFAULT_FOLDER, Store

_LONGEST_NOTE = 2000


def models(models: Models = None) -> None:
    """List every model's versions, and which is live."""
    store = Store.for_reading(models)
    rows: list[list[str]] = []
    for name in store.names():
        rows += _version_rows(store, name)
    if rows:
        show_table(["Model", "Version", "State", "Held-out score", "Recipe", "Rows", "Trained"], rows, str(store.root))
    else:
        say(f"There are no models in {store.root}. Train one with 'tabserve train FILE --target COLUMN'.")


def publish(
    name: Annotated[str, typer.Argument(help="The policy, whose file is NAME/policy.toml in the models folder.")],
    promote: Annotated[bool, typer.Option("--promote", help="Make it live, even if another version is.")] = False,
    models: Models = None,
) -> None:
    """Check a policy and store it as a new version, with its models' versions pinned."""
    store = Store(models or DEFAULT_FOLDER)
    policy = publishing.publish(store, name)
    version = policy.version
    say(f"Stored version {version} of {name}.")
    for alias, model in policy.models.items():
        for reading, slot in readings(alias, model).items():
            say(f"  {reading} is the {slot.column} of {model.name}, version {model.version}.")
        if not model.beats_constant:
            say("  That version did no better than a constant answer.", style="yellow")
    mixed = policy.causes.mixed_rules if policy.causes else []
    if unworded := [number for number in mixed if not policy.spec.rules[number - 1].reason]:
        say(
            f"Rules that can hold for another cause than their model: {listing(unworded)}. "
            "They then only name the fields that they read, unless you give them a 'reason'.",
            style="yellow",
        )
    show_release(version, Candidate(store, name, version, models).released(promote))


def promote(
    name: Name,
    version: Annotated[int, typer.Argument(help="The version to make live.")],
    share: Annotated[
        float | None, typer.Option(metavar="PERCENT", help="Give it only this share of the traffic, as a canary.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Even if it fails the checks for a live version.")] = False,
    note: Annotated[
        str | None, typer.Option(help="Who approved it, and on what grounds. The history keeps it.")
    ] = None,
    models: Models = None,
) -> None:
    """Make a stored version live. A running server follows within a second."""
    if note and len(note) > _LONGEST_NOTE:
        raise TabserveError(f"A note may have {_LONGEST_NOTE:,} characters, and this one has {len(note):,}.")
    note = note and note.encode(errors="replace").decode()
    store = Store(models or DEFAULT_FOLDER)
    show_changes(version, Candidate(store, name, version).changes())
    if share is None:
        store.promote(name, version, force=force, note=note)
        say(f"Version {version} of {name} is live.")
        _show_policies_left_behind(store, name, version)
        return
    canary = store.start_canary(name, version, share, force=force, note=note)
    if narrower := refusals(store.load_predictor(name), store.load_predictor(name, version), up_to_limits=True):
        say(f"It refuses some values that version {canary.beside} accepts:")
        for cause in narrower:
            say(f"  {cause}")
    say(f"Version {version} of {name} answers {share:g}% of the traffic, and version {canary.beside} the rest.")
    say(f"Finish with 'tabserve promote {name} {version}', or end it with 'tabserve rollback {name}'.")


def rollback(name: Name, models: Models = None) -> None:
    """End the canary, or else return to the version that was live before."""
    store = Store(models or DEFAULT_FOLDER)
    earlier = store.earlier(name)
    canary = store.canary(name)
    version = store.rollback(name)
    if canary:
        say(f"The canary, version {canary.version}, has ended. Version {version} of {name} answers all the traffic.")
        return
    undone = earlier[len(store.earlier(name)) :]
    if deleted := sorted(set(undone) - set(store.versions(name))):
        say(f"Passed over deleted versions: {listing(deleted)}.")
    say(f"Version {version} of {name} is live again.")
    _show_policies_left_behind(store, name, version)


def history(name: Name, models: Models = None) -> None:
    """Show each promotion, canary and rollback, with its time and user."""
    store = Store.for_reading(models)
    store.require(name)
    events = store.history(name)
    if not events:
        say(f"No version of {name} has been live.")
        return
    rows = []
    for event in events:
        action = f"canary at {event.share:g}%" if event.share else event.action
        cells = event.time, event.user, action, event.version, event.previous, event.note
        rows.append([str(cell or "") for cell in cells])
    show_table(["Time", "User", "Action", "Version", "In place of", "Note"], rows, name)


def _show_policies_left_behind(store: Store, name: str, version: int) -> None:
    for note in Candidate(store, name, version).left_behind():
        say(note)


def _version_rows(store: Store, name: str) -> Iterator[list[str]]:
    try:
        live = store.current(name)
    except BundleError as error:
        live = None
        yield [name, "", "damaged", str(error)]
    versions = store.versions(name)
    if live and live not in versions:
        yield [name, str(live), "live, but missing"]
    roles = {live: "live"}
    if canary := store.canary(name):
        roles[canary.version] = f"canary at {canary.share:g}%"
    for version in versions:
        yield [name, str(version), *_describe_version(store, name, version, roles.get(version))]


def _describe_version(store: Store, name: str, version: int, role: str | None) -> list[str]:
    try:
        stored = store.load_predictor(name, version)
    except BundleError as error:
        return [f"{role}, but damaged" if role else "damaged", str(error)]
    if role:
        state = role
    elif stored.beats_constant:
        state = "stored"
    else:
        state = "no better than a constant"
    rows = "" if stored.training_rows is None else f"{stored.training_rows:,}"
    return [state, stored.headline, stored.origin, rows, stored.created_at[:10]]
