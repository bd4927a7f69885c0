"""Printing to the terminal. Markup is off, so a table's words are never read as styling."""

from __future__ import annotations

import codecs
import io
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import IO, Any, cast

import orjson
import typer
from rich import box
from rich.console import Console, Group, RenderableType
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from tabserve.common.summary_table import SummaryTable

COLUMNS = 100
"""Of the terminal for which lines are counted."""
_MOST_WARNINGS = 4
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
"""What a terminal would act on: escape codes, and the marks that reverse a line. Tabs and new lines pass."""


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """A reader such as `head` has seen enough. The command still has its work to finish, so it goes on unheard."""
        nowhere = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, self.file.fileno())
        os.close(nowhere)


_MEASURING = Console(width=COLUMNS, markup=False, highlight=False, emoji=False)


def _console(stderr: bool = False) -> Console:
    console = _Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 160
    return console


def printable(text: str) -> str:
    return _CONTROLS.sub("?", text)


class _TerminalOutput(io.RawIOBase):
    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")

    def writable(self) -> bool:
        return True

    def write(self, content: Any) -> int:
        sys.stdout.write(printable(self._decoder.decode(bytes(content))))
        return len(content)


def table_output() -> IO[bytes]:
    """Standard output for a table in UTF-8. A pipe or a file gets every byte, and a terminal only text."""
    return cast(IO[bytes], _TerminalOutput()) if sys.stdout.isatty() else sys.stdout.buffer


def say(text: str = "", *, style: str | None = None, stderr: bool = False) -> None:
    _console(stderr).print(printable(text), style=style, soft_wrap=True)


def wrapped(text: str, width: int) -> list[str]:
    return [line.plain.rstrip() for line in Text(printable(text)).wrap(_MEASURING, width, overflow="fold")]


def say_wrapped(text: str, bullet: str = "", *, style: str | None = None) -> None:
    """A terminal gets lines that break between words, and a pipe the sentence on one line."""
    console = _console()
    lines = wrapped(text, max(console.width - len(bullet), 1)) if console.is_terminal else text.split("\n")
    say(bullet + f"\n{' ' * len(bullet)}".join(lines), style=style)


def show_json(figures: object) -> None:
    typer.echo(orjson.dumps(figures, option=orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS))


def table_lines(summary_table: SummaryTable) -> list[str]:
    """Without a frame, and no wider than `COLUMNS`."""
    table = Table(box=None, padding=(0, 0, 0, 2))
    for name in summary_table.header:
        table.add_column(printable(name), overflow="fold")
    for row in summary_table.rows:
        table.add_row(*(printable(cell.with_limits) for cell in row))
    return ["".join(part.text for part in line).rstrip() for line in _MEASURING.render_lines(table)]


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]], title: str | None = None) -> None:
    table = Table(box=box.SIMPLE_HEAD, title=title and printable(title), title_justify="left", pad_edge=False)
    for name in header:
        table.add_column(printable(name), overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    _console().print(table)


def show_summary_tables(summary_tables: Iterable[SummaryTable], prefix: str = "") -> None:
    for summary_table in summary_tables:
        say(prefix + summary_table.title, style="bold")
        if summary_table.about:
            say(summary_table.about)
        if summary_table.rows:
            show_table(summary_table.header, [[cell.with_limits for cell in row] for row in summary_table.rows])


class _Progress(Progress):
    above: Sequence[str] = ()

    def get_renderable(self) -> RenderableType:
        return Group(*(Text(printable(line), style="yellow") for line in self.above), super().get_renderable())


@contextmanager
def progress_bar(first_stage: str, warnings: Sequence[str] = ()) -> Iterator[Callable[[str, float], None]]:
    """Yields a function that takes the current stage and the share of it that is done.

    Only a terminal shows the bar, under any warnings for which the user may want to stop. Both go when the work ends.
    """
    stage_column = TextColumn("{task.description}", markup=False)
    columns = stage_column, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    console = _console(stderr=True)
    bar = _Progress(*columns, console=console, redirect_stdout=False, transient=True)
    bar.above = warnings[:_MOST_WARNINGS]
    task = bar.add_task(first_stage, total=1)
    with bar if console.is_interactive else nullcontext():
        yield lambda stage, share: bar.update(task, description=printable(stage), completed=min(share, 0.999))
