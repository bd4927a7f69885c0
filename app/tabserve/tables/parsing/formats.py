"""Which decimal mark and date order each column has, by the votes of the cells that can be read only one way.

Between two readings lies a margin in which neither is sure, wide enough that no single cell carries a column across.
A few such cells among many that can be read both ways may be typos, and decide nothing.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from tabserve.common.arrays import Indices, Mask
from tabserve.common.errors import shorten
from tabserve.tables.options import DateOrder, Decimal, ReadOptions, TableError
from tabserve.tables.parsing.cells import TypedCells
from tabserve.tables.parsing.dates import readable_orders
from tabserve.tables.parsing.numbers import OTHER_MARK, Amounts, Habit, read_amounts, readable_marks

AMBIGUOUS_DECIMAL = "could hold a decimal mark or a thousands separator"
AMBIGUOUS_ORDER = "could have its day first or second"

_CLEAR_LEAD = 3
_OVERWHELMING_LEAD = 1000
_TYPO_SHARE = 0.05  # an honest column of three decimals, less its trailing zeros, has twice as many deciding cells
_TYPO_SHARE_OF_FEW = 0.25
_FRACTION_WEIGHT = 20
_FRACTIONS: dict[Decimal, str] = {"point": r"^\s*-?0\.[0-9]{3}\s*$", "comma": r"^\s*-?0,[0-9]{3}\s*$"}
_ORDERS: dict[DateOrder, DateOrder] = {"dmy": "mdy", "mdy": "dmy"}

Fits = Callable[[Amounts], Mask]
"""Which of these numbers a field would expect."""


@dataclass
class Votes:
    rows: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    ambiguous: int = 0
    """How many cells, such as 1,234, have a different value under each reading."""
    example: tuple[int, str] = (0, "")
    """The line and text of the first of them."""
    has_ambiguous_comma: bool = False
    fractions: Counter[str] = field(default_factory=Counter)
    """The votes of cells such as 0,123, which have the very shape of the ambiguous ones and are seldom typos."""

    @property
    def are_many(self) -> bool:
        """A few look-alikes, such as "1,2" in a column of notes, say nothing about the file."""
        return self.counts.total() > self.rows / 10

    def lead(self, reading: str) -> int:
        return 2 * self.counts[reading] - self.counts.total()

    def could_be_typos(self, count: int) -> bool:
        """Whether so many deciding cells are too few to speak for the ambiguous ones."""
        among_many = _CLEAR_LEAD + _TYPO_SHARE * self.ambiguous
        among_few = _TYPO_SHARE_OF_FEW * self.ambiguous
        return count < min(among_many, among_few)

    def sound_count(self, reading: str) -> int:
        """The votes for a reading, or none if they could all be typos."""
        weight = self.counts[reading]
        if self.fractions[reading] >= _CLEAR_LEAD:
            weight += _FRACTION_WEIGHT * self.fractions[reading]
        return 0 if self.could_be_typos(weight) else self.counts[reading]

    def include(self, later: Votes) -> None:
        """Those of further rows of the same column."""
        self.example = self.example if self.ambiguous else later.example
        self.rows += later.rows
        self.counts.update(later.counts)
        self.ambiguous += later.ambiguous
        self.has_ambiguous_comma |= later.has_ambiguous_comma
        self.fractions.update(later.fractions)

    def add(self, readable: dict[str, Mask], written: pl.Series, lines: Indices) -> Indices:
        """Returns the rows that can be read both ways."""
        either = np.logical_and(*readable.values())
        for reading, rows in readable.items():
            self.counts[reading] += int((rows & ~either).sum())
        ambiguous = np.flatnonzero(either)
        if len(ambiguous) and not self.ambiguous:
            first = int(ambiguous[0])
            self.example = lines[first], shorten(written[first].strip())
        self.ambiguous += len(ambiguous)
        return ambiguous


@dataclass(frozen=True)
class MarkVerdict:
    mark: Decimal
    is_sure: bool = True
    is_unchallenged: bool = False
    """Whether the user said so, or the file's kind does and its cells do not disagree."""


@dataclass(frozen=True)
class OrderVerdict:
    order: DateOrder
    is_sure: bool = True


class Formats:
    """Only the columns that are counted have a vote, and all their batches must be counted before any is read."""

    def __init__(self, names: Sequence[str], habit: Habit, options: ReadOptions) -> None:
        self._names = names
        self._habit = habit
        self.options = options
        self._marks: dict[int, Votes] = defaultdict(Votes)
        self._orders: dict[int, Votes] = defaultdict(Votes)
        self._pooled: int | None = None

    def count_marks(self, position: int, cells: TypedCells, lines: Indices, fits: Fits | None = None) -> None:
        """With `fits`, an ambiguous cell also votes for the only reading that its field would expect."""
        votes, written = self._marks[position], cells.written
        if written is None or self.options.decimal or abs(self._habit_lead(votes)) >= _OVERWHELMING_LEAD:
            return
        self._pooled = None
        votes.rows += len(written)
        joined = written.str.join().item()  # a quarter of the time that searching each cell takes
        if "." not in joined and "," not in joined:
            return
        point, comma = readable_marks(written)
        ambiguous_rows = votes.add({"point": point, "comma": comma}, written, lines)
        if not votes.ambiguous:
            return
        ambiguous = written.gather(ambiguous_rows)
        with_comma = ambiguous.filter(ambiguous.str.contains(",", literal=True))
        votes.has_ambiguous_comma |= not with_comma.is_empty()
        for mark, pattern in _FRACTIONS.items():
            votes.fractions[mark] += int(written.str.contains(pattern).sum())
        # Where a point is the habit, an unexpected 1.234 is just that.
        voters = TypedCells.of(with_comma if self._habit.is_firm else ambiguous)
        if fits and len(voters):
            expected = {mark: fits(read_amounts(voters, mark)) for mark in OTHER_MARK}
            for mark, other in OTHER_MARK.items():
                votes.counts[mark] += int((expected[mark] & ~expected[other]).sum())

    def count_orders(self, position: int, cells: TypedCells, lines: Indices) -> None:
        votes, written = self._orders[position], cells.written
        if written is None or self.options.date_order:
            return
        votes.rows += len(written)
        if written.str.contains(r"^\s*[0-9]{1,2}[-/.][0-9]{1,2}[-/.]").any():
            day_first, month_first = readable_orders(written)
            votes.add({"dmy": day_first, "mdy": month_first}, written, lines)

    def include(self, later: Formats) -> None:
        """The votes of further rows, which were counted elsewhere."""
        self._pooled = None
        for own, others in ((self._marks, later._marks), (self._orders, later._orders)):
            for position, votes in others.items():
                own[position].include(votes)

    def among(self, positions: Collection[int]) -> Formats:
        """With only those columns' votes."""
        formats = Formats(self._names, self._habit, self.options)
        formats._marks.update({position: self._marks[position] for position in positions})
        formats._orders.update({position: self._orders[position] for position in positions})
        return formats

    def mark(self, position: int) -> MarkVerdict:
        if self.options.decimal:
            return MarkVerdict(self.options.decimal, is_unchallenged=True)
        habit, own = self._habit, self._marks[position]
        own_lead = self._habit_lead(own)
        lead = own_lead
        if abs(own_lead) < _CLEAR_LEAD:
            lead = self._pooled_lead() + (0 if own.are_many else own_lead)
        if habit.is_firm and own_lead >= 0 and (lead >= 0 or not own.has_ambiguous_comma):
            has_dissent = lead < 0 or own.lead(habit.mark) < 0
            return MarkVerdict(habit.mark, is_unchallenged=not has_dissent)

        needed = 0 if habit.is_firm else 1
        is_decisive = lead >= needed or lead <= needed - _CLEAR_LEAD
        mark = habit.mark if lead >= 0 else OTHER_MARK[habit.mark]
        own_cells_agree = (own_lead or own.lead(habit.mark)) * lead >= 0
        return MarkVerdict(mark, is_sure=is_decisive and own_cells_agree)

    def _pooled_lead(self) -> int:
        """Kept until the next vote, since each of a wide table's columns may ask."""
        if self._pooled is None:
            self._pooled = sum(self._habit_lead(votes) for votes in self._marks.values() if votes.are_many)
        return self._pooled

    def _habit_lead(self, votes: Votes) -> int:
        mark = self._habit.mark
        in_favour = votes.counts[mark] if self._habit.is_firm else votes.sound_count(mark)
        return in_favour - votes.sound_count(OTHER_MARK[mark])

    def order(self, position: int) -> OrderVerdict:
        if self.options.date_order:
            return OrderVerdict(self.options.date_order)
        own = self._orders[position]
        own_lead = own.lead("dmy")
        pool = [own]
        if abs(_day_first_lead(own)) < _CLEAR_LEAD:
            others = [votes for votes in self._orders.values() if votes is not own]
            pool += [votes for votes in others if not own.could_be_typos(votes.counts.total())]
        lead = sum(map(_day_first_lead, pool))
        order: DateOrder = "dmy" if (own_lead or lead) >= 0 else "mdy"
        dissent = sum(votes.counts[_ORDERS[order]] for votes in pool)
        is_decisive = abs(lead) >= (2 if dissent else 1)
        return OrderVerdict(order, is_sure=is_decisive and own_lead * lead >= 0)

    def require_mark(self, position: int, tolerated: float = 0) -> MarkVerdict:
        """Raises if the mark is unsure, and more than the `tolerated` share of the cells depend on it."""
        verdict = self.mark(position)
        if not verdict.is_sure:
            self._refuse(position, self._marks[position], tolerated, AMBIGUOUS_DECIMAL, "decimal")
        return verdict

    def require_order(self, position: int, tolerated: float = 0) -> OrderVerdict:
        verdict = self.order(position)
        if not verdict.is_sure:
            self._refuse(position, self._orders[position], tolerated, AMBIGUOUS_ORDER, "date_order")
        return verdict

    def _refuse(self, position: int, votes: Votes, tolerated: float, ambiguity: str, option: str) -> None:
        if votes.ambiguous > tolerated * votes.rows:
            line, text = votes.example
            place = f"Line {line}, column '{self._names[position]}'"
            raise TableError(f"{place}: '{text}' {ambiguity}, and the rest of the file does not tell which.", option)


def _day_first_lead(votes: Votes) -> int:
    return votes.sound_count("dmy") - votes.sound_count("mdy")
