"""What `train` and `evaluate` print, within a number of lines: the verdict, what to check, and where the rest is."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tabserve.cli.output import COLUMNS, say, say_wrapped, table_lines, wrapped
from tabserve.common.notes import MOST_NAMED, Concern, Point, points_of
from tabserve.common.summary_table import SummaryTable

TRAIN_LINES = 25
EVALUATE_LINES = 40

_HEADING = "To check:"
_BULLET = "- "
_FRAME_LINES = 2  # the heading, and the count of what is not shown
_POINT_LINES = 4
_LESSER_LIST_LINES = 2
_LEAST_NAMED = 2


@dataclass(frozen=True)
class Briefing:
    """Room goes first to the closing lines, then to each serious point, then to lesser ones and to the tables."""

    notes: Sequence[str]
    tables: Sequence[SummaryTable] = ()
    """Those worth printing if there is room, the most useful first."""

    def show(self, most_lines: int) -> None:
        points = points_of(self.notes)
        closing = [point.sentence() for point in points if point.concern is Concern.NEXT]
        points = [point for point in points if point.concern is not Concern.NEXT]
        room = most_lines - _FRAME_LINES - sum(map(height, closing))
        said = _fitted([point for point in points if point.concern < Concern.DETAIL], room)
        room -= sum(height(text, _bullet(point)) for point, text in said)

        for point, text in said:
            if not _bullet(point):
                say_wrapped(text, style="bold" if point.concern is Concern.VERDICT else None)
        if checks := [(point, text) for point, text in said if _bullet(point)]:
            say(_HEADING, style="bold")
        for point, text in checks:
            say_wrapped(text, _BULLET, style="yellow" if point.concern is Concern.CAUTION else None)
        tables = [table for table in self.tables if table.rows]
        unshown = len(tables) - _show_tables(tables, room)
        unsaid = sum(len(point.notes) for point in points) - sum(len(point.notes) for point, _ in said)
        counts = {"note": unsaid, "table": unshown}
        if rest := [f"{count:,} more {kind}{'s' * (count > 1)}" for kind, count in counts.items() if count]:
            say(f"The report and --json have {' and '.join(rest)}.")
        for line in closing:
            say(line)  # whole, since a path or a command is copied


def height(text: str, bullet: str = "") -> int:
    return len(wrapped(text, COLUMNS - len(bullet)))


def clipped(text: str, lines: int, bullet: str = "") -> str:
    if height(text, bullet) <= lines:
        return text
    text = text[: lines * COLUMNS]
    too_long = bisect_left(range(len(text) + 1), True, key=lambda end: height(text[:end] + "…", bullet) > lines)
    return text[: too_long - 1].rsplit(" ", 1)[0] + "…"


def _fitted(points: Sequence[Point], room: int) -> list[tuple[Point, str]]:
    """Every serious point gets a line before any gets a second. A lesser one is said in full, or counted."""
    serious = [point for point in points if point.concern <= Concern.QUESTION][: max(room, 0)]
    texts = [_within(point, 1) for point in serious]
    room -= len(serious)
    for lines in range(2, _POINT_LINES + 1):
        for position, point in enumerate(serious):
            longer = _within(point, lines)
            if (more := height(longer, _bullet(point)) - height(texts[position], _bullet(point))) <= room:
                texts[position] = longer
                room -= more
    said = list(zip(serious, texts, strict=True))
    for point in points[len(serious) :]:
        text = _within(point, _LESSER_LIST_LINES if point.is_list else _POINT_LINES)
        room -= height(text, _bullet(point))
        if room < 0:
            break
        said.append((point, text))
    return said


def _within(point: Point, lines: int) -> str:
    """A list names fewer columns before it loses its advice."""
    bullet = _bullet(point)
    if not point.is_list:
        return clipped(point.sentence(), lines, bullet)
    sentences = (point.sentence(most) for most in range(MOST_NAMED, _LEAST_NAMED, -1))
    fitting = next((each for each in sentences if height(each, bullet) <= lines), None)
    return fitting or clipped(point.sentence(_LEAST_NAMED), lines, bullet)


def _bullet(point: Point) -> str:
    return "" if point.concern in (Concern.VERDICT, Concern.RESULT) else _BULLET


def _show_tables(tables: Iterable[SummaryTable], room: int) -> int:
    """Returns how many had room."""
    shown = 0
    for table in tables:
        if len(table.rows) >= room:
            continue
        caption = f"{table.title}. {table.about}".strip()
        lines = table_lines(table)
        if (needed := height(caption) + len(lines)) <= room:
            say_wrapped(caption, style="bold")
            say("\n".join(lines))
            room -= needed
            shown += 1
    return shown
