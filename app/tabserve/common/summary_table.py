"""A table of figures, ready for a page or the terminal."""

from __future__ import annotations

from dataclasses import dataclass, field

BIN_ROWS = 10
"""No figure or point of a chart stands for fewer rows."""


@dataclass(frozen=True)
class Cell:
    text: str
    limits: str = ""
    """The figure's 95% confidence limits."""
    marked: bool = False

    @property
    def with_limits(self) -> str:
        return f"{self.text} ({self.limits})" if self.limits else self.text


@dataclass(frozen=True)
class SummaryTable:
    """A table ready to show. The first cell of a row names it."""

    title: str
    about: str
    header: list[str]
    rows: list[list[Cell]] = field(default_factory=list)
    subject: str = ""
    """The name of the field whose title ends its own."""

    def add(self, *cells: Cell | str) -> None:
        self.rows.append([Cell(cell) if isinstance(cell, str) else cell for cell in cells])

    def as_json(self) -> dict[str, object]:
        rows = [[cell.with_limits for cell in row] for row in self.rows]
        return {"title": self.title, "about": self.about, "header": self.header, "rows": rows}
