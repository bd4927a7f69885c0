"""What was chosen for a version before it was fitted."""

from __future__ import annotations

from typing import Literal

from tabserve.common.frozen import Frozen

Kind = Literal[
    "direction", "gap", "presence", "interaction", "date part", "growth", "cap", "level", "development", "trend",
    "bands", "groups", "table", "fixed cell", "start", "note",
]  # fmt: skip


class Choice(Frozen):
    kind: Kind
    subject: str
    """A field's name, or two of them."""
    value: str
    stated: bool = False
    """By the spec. A guess is made again at each training."""
    evidence: str = ""
    note: str | None = None
    """The spec's, on why."""
    question: str | None = None
    """For the user, where the table cannot settle the choice, or contradicts it."""


Plan = tuple[Choice, ...]
