"""Sentences for the user, each with how much it matters, so that a command can say the most serious first."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum, auto

from tabserve.common.errors import listing

MOST_NAMED = 20


class Concern(IntEnum):
    """In the order in which notes get room on the terminal."""

    VERDICT = auto()
    CAUTION = auto()
    """The result may be wrong, or work may be lost."""
    FAIRNESS = auto()
    LEFT_OUT = auto()
    CHANGE = auto()
    """From the live version."""
    QUESTION = auto()
    RESULT = auto()
    """A figure that goes with the verdict."""
    READING = auto()
    """What the table's columns were taken to mean."""
    GUESS = auto()
    DETAIL = auto()
    """Only for the report and for JSON."""
    NEXT = auto()
    """Where the rest is, and what to run. It may name paths, so no report has it."""


@dataclass(frozen=True)
class Topic:
    """What can be said of many columns at once. Their names go between its two parts."""

    concern: Concern
    opening: str
    closing: str = "."

    def sentence(self, subjects: Sequence[str], most: int = MOST_NAMED) -> str:
        return f"{self.opening} {listing(subjects, most)}{self.closing}"

    def note(self, text: str, *subjects: str) -> Note:
        return Note(text, self.concern, self, subjects)

    def of(self, subjects: Sequence[str]) -> list[Note]:
        """A note that names them all, or none where there are none."""
        return [self.note(self.sentence(subjects, len(subjects)), *subjects)] if subjects else []


class Note(str):
    """A plain string among notes counts as one on the reading of the table."""

    concern: Concern
    topic: Topic | None
    subjects: tuple[str, ...]
    stored: str
    """Its words in a version's report, which holds no cell of the table."""

    def __new__(
        cls,
        text: str,
        concern: Concern = Concern.READING,
        topic: Topic | None = None,
        subjects: Sequence[str] = (),
        stored: str | None = None,
    ) -> Note:
        note = super().__new__(cls, text)
        note.concern, note.topic, note.subjects, note.stored = concern, topic, tuple(subjects), stored or str(text)
        return note

    def after(self, prefix: str) -> Note:
        topic = self.topic and replace(self.topic, opening=prefix + self.topic.opening)
        return Note(prefix + self, self.concern, topic, self.subjects, prefix + self.stored)


@dataclass(frozen=True)
class Point:
    """The notes of one topic, or a note without any."""

    notes: list[Note]

    @property
    def concern(self) -> Concern:
        return self.notes[0].concern

    @property
    def subjects(self) -> list[str]:
        return list(dict.fromkeys(subject for note in self.notes for subject in note.subjects))

    @property
    def is_list(self) -> bool:
        return len(self.notes) > 1 or len(self.subjects) > 1

    def sentence(self, most: int = MOST_NAMED) -> str:
        first = self.notes[0]
        return first.topic.sentence(self.subjects, most) if first.topic and self.is_list else first


def as_notes(sentences: Iterable[str], concern: Concern = Concern.READING) -> list[Note]:
    """`concern` is for those that have none yet."""
    return [each if isinstance(each, Note) else Note(each, concern) for each in sentences]


def points_of(sentences: Iterable[str]) -> list[Point]:
    """The most serious come first."""
    gathered: dict[Topic | str, list[Note]] = {}
    for note in as_notes(dict.fromkeys(sentences)):
        gathered.setdefault(note.topic or note, []).append(note)
    return sorted(map(Point, gathered.values()), key=lambda point: point.concern)


def quoted(names: Iterable[str]) -> list[str]:
    return [f"'{name}'" for name in names]
