"""Whether a new version goes live, and the words for that."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tabserve.changes import describe_versions
from tabserve.cli.output import say
from tabserve.common.errors import TabserveError
from tabserve.common.notes import Concern, Note, Topic
from tabserve.store import publishing
from tabserve.store.folder import Store

_LEFT_BEHIND = Topic(
    Concern.CAUTION, "These policies still use an earlier version:", ". To move one on: tabserve publish POLICY"
)


@dataclass(frozen=True)
class Changes:
    """From the live version."""

    live: int
    notes: list[Note]


@dataclass(frozen=True)
class Release:
    """What became of a stored version."""

    sentence: str
    is_live: bool = False
    is_refused: bool = False
    """The sentence is then an error."""
    changes: Changes | None = None
    left_behind: list[Note] = field(default_factory=list)


@dataclass(frozen=True)
class Candidate:
    store: Store
    name: str
    version: int
    models: Path | None = None
    """The folder, if the command named one."""

    @property
    def _folder(self) -> str:
        return f" --models {self.models}" if self.models else ""

    @property
    def _by_hand(self) -> str:
        return f"tabserve promote {self.name} {self.version}{self._folder}"

    def judged(self, *, beats_constant: bool, has_cautions: bool, promote: bool) -> Release:
        """A trained version must beat a constant, and a first one with a caution waits to be promoted."""
        if not beats_constant:
            refusal = (
                f"Version {self.version} did not go live, because it does not beat a constant answer on held-out rows. "
                "The fields may say little about the target, or the recipe may not suit the table."
            )
            return Release(refusal, is_refused=True)
        if has_cautions and not promote and self.store.current(self.name) is None:
            return Release(f"It is not live, because of the possible leak. If that is none: {self._by_hand}")
        return self.released(promote)

    def released(self, promote: bool) -> Release:
        """It goes live if it is the first, or if `promote` says so."""
        changes = self.changes() if promote else None
        try:
            is_live = self.store.promote(self.name, self.version, only_if_first=not promote)
        except TabserveError as error:
            return Release(str(error), is_refused=True, changes=changes)
        if is_live:
            sentence = f"Version {self.version} is live. Serve it with: tabserve serve{self._folder}"
            return Release(sentence, is_live=True, changes=changes, left_behind=self.left_behind())
        # The changes only now, since another training may just have gone live.
        return Release(f"It is not live yet. To make it so: {self._by_hand}", changes=self.changes())

    def offered(self, promote: bool) -> Release:
        """An edit never goes live unasked, even where no other version is."""
        return self.released(promote) if promote else Release(f"It is not live. To make it so: {self._by_hand}")

    def changes(self) -> Changes | None:
        candidate = self.store.load_predictor(self.name, self.version)
        with suppress(TabserveError):  # there may be no live version, or no sound one
            live = self.store.load_predictor(self.name)
            if live.version != self.version:
                return Changes(live.version, list(describe_versions(live, candidate)))
        return None

    def left_behind(self) -> list[Note]:
        return [
            _LEFT_BEHIND.note(
                f"The policy {policy} still uses version {used} of {self.name}. "
                f"To move it on: tabserve publish {policy}",
                policy,
            )
            for policy, used in publishing.left_behind(self.store, self.name, self.version).items()
        ]


def show_changes(version: int, changes: Changes | None) -> None:
    if changes:
        say(f"Version {version} against the live version {changes.live}:")
        for change in changes.notes:
            say(f"  {change}")


def show_release(version: int, release: Release) -> None:
    """In full."""
    show_changes(version, release.changes)
    if release.is_refused:
        raise TabserveError(release.sentence)
    for line in (release.sentence, *release.left_behind):
        say(line)
