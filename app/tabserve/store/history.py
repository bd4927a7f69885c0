"""What went live when, and who made it so."""

from __future__ import annotations

import getpass
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal

from pydantic import ValidationError

from tabserve.common.frozen import Frozen

Action = Literal["promote", "rollback", "canary", "unrecorded"]


class Event(Frozen):
    """A version went live, or became a `canary` beside the `previous` one.

    It is `unrecorded`, with no time or user, where no command wrote them down.
    """

    time: str | None = None
    user: str | None = None
    action: Action = "unrecorded"
    version: int
    previous: int | None = None
    share: float | None = None
    """A canary's percent of the traffic."""
    note: str | None = None
    """Of its approval."""

    @classmethod
    def now(
        cls, action: Action, version: int, previous: int | None, share: float | None = None, note: str | None = None
    ) -> Event:
        time = datetime.now(UTC).isoformat(timespec="seconds")
        return cls(time=time, user=_user(), action=action, version=version, previous=previous, share=share, note=note)


def parse_journal(journal: bytes) -> list[Event]:
    """A damaged line is passed over, so that it can never stand in the way of a rollback."""
    events = []
    for line in journal.splitlines():
        with suppress(ValidationError):
            events.append(Event.model_validate_json(line))
    return events


def extend_journal(journal: bytes, events: Sequence[Event]) -> bytes:
    lines = journal.splitlines()
    lines += [event.model_dump_json(exclude_none=True).encode() for event in events]
    return b"\n".join(lines) + b"\n"


def unrecorded(recorded: Sequence[Event], earlier: Sequence[int], live: int | None) -> list[Event]:
    """What must have happened since the last recorded event: before there was a journal, or by editing `current`."""
    recorded = [event for event in recorded if event.action != "canary"]
    previous = recorded[-1].version if recorded else None
    versions = [live] if recorded else [*earlier, live]
    events = []
    for version in versions:
        if version is not None and version != previous:
            events.append(Event(version=version, previous=previous))
            previous = version
    return events


def _user() -> str | None:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user need not have a name
        return None
