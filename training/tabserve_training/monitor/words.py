"""Figures as the verdict and the page write them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import date

from tabserve.common.figures import figure
from tabserve.common.summary_table import Cell
from tabserve.families.binary import Binary
from tabserve_training.assessment.jackknife import Estimate
from tabserve_training.monitor.stability import Move
from tabserve_training.monitor.subject import Score

Show = Callable[[float], str]
_NAMED_FIELDS = 3
_LEAST_NAMED = 0.1  # of the largest field's move


def month_name(month: date) -> str:
    return f"{month:%Y-%m}"


def months_name(months: Sequence[date]) -> str:
    return " to ".join(dict.fromkeys(map(month_name, (months[0], months[-1]))))


def percent(share: float) -> str:
    return f"{share:z.1%}"


def two_places(number: float) -> str:
    return f"{number:z.2f}"


def three_places(number: float) -> str:
    return f"{number:z.3f}"


def total(number: float) -> str:
    return f"{number:,.0f}" if number % 1 == 0 or abs(number) >= 100 else figure(number, 3)


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def cell(estimate: Estimate | None, show: Show, *, marked: bool = False) -> Cell:
    if estimate is None:
        return Cell("")
    limits = f"{show(estimate.lower)} to {show(estimate.upper)}" if estimate.is_tested else ""
    return Cell(show(estimate.value), limits, marked)


def with_limits(estimate: Estimate, show: Show) -> str:
    shown = cell(estimate, show)
    return f"{shown.text} ({shown.limits})" if shown.limits else shown.text


def of_score(score: Score) -> str:
    """What follows a title, to tell a policy's models apart."""
    return f" of {score.alias}" if score.alias else ""


def rate_format(score: Score) -> Show:
    return percent if isinstance(score.family, Binary) else figure


def change(move: Move, size: float) -> str:
    if move.unit == "amount":
        return ("+" if size > 0 else "") + figure(size + 0.0, 3)
    return f"{size:+z.1f}" + "%" * (move.unit == "percent")


def what_moves(score: Score, move: Move) -> str:
    if move.unit == "points":
        return "mean score"
    if isinstance(score.family, Binary):
        return "typical odds of going bad"
    return "typical prediction" if move.unit == "percent" else "mean prediction"


def describe_move(score: Score, move: Move) -> str:
    """As a sentence."""
    largest = max(map(abs, move.fields.values()))
    named = [(name, size) for name, size in move.fields.items() if abs(size) > _LEAST_NAMED * largest][:_NAMED_FIELDS]
    fields = ", ".join(f"{name} {change(move, size)}" for name, size in named)
    start = month_name(move.since) if move.since else "training"
    moved = change(move, move.total) + " points" * (move.unit == "points")
    return f"The {what_moves(score, move)}{of_score(score)} moved {moved} from {start}" + (
        f": {fields}." if fields else "."
    )
