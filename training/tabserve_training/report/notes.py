"""Training's notes as a report keeps them, with all that the terminal has no room for."""

from __future__ import annotations

from collections.abc import Sequence

from tabserve.common.notes import Concern, Note, Point, as_notes, points_of


def stored_points(notes: Sequence[str]) -> list[Point]:
    """They hold no cell of the table, and no path."""
    kept = [note for note in as_notes(notes) if note.concern is not Concern.NEXT]
    return points_of(Note(note.stored, note.concern, note.topic, note.subjects) for note in kept)
