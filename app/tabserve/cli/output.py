"""Printing to the terminal. Markup is off, so a table's words are never read as styling."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def _console(stderr: bool = False) -> Console:
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 160
    return console


def printable(text: str) -> str:
    return _CONTROLS.sub("?", text)


def say(text: str = "", *, style: str | None = None, stderr: bool = False) -> None:
    _console(stderr).print(printable(text), style=style, soft_wrap=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]], title: str | None = None) -> None:
    table = Table(box=box.SIMPLE_HEAD, title=title and printable(title), title_justify="left", pad_edge=False)
    for name in header:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    _console().print(table)


@contextmanager
def progress_bar(first_stage: str) -> Iterator[Callable[[str, float], None]]:
    """Yields a function that takes the current stage and the share of it that is done."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=_console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(first_stage, total=1)
        yield lambda stage, share: bar.update(task, description=printable(stage), completed=min(share, 0.999))
        bar.update(task, description=first_stage, completed=1)
