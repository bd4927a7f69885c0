"""The rules that have been mended since a release. A stored version keeps those that it was published under."""

from __future__ import annotations

from tabserve.common.frozen import Frozen
from tabserve.formulas import Arithmetic


class Conventions(Frozen):
    """The defaults are those of format 3."""

    arithmetic: Arithmetic = "binary"
    decides_unscored: bool = False
    """Whether rules are tried on a row that a model refuses."""
    refuses_blank: bool = False
    """Whether a row without any value is malformed, and not merely unscorable."""
    always_cites: bool = False
    """Whether a model's adverse reasons come without `explain`, and only where the model is the cause."""
    reason_columns: int | None = None
    """The most that a table has. The last holds any further reasons."""


CURRENT = Conventions(
    arithmetic="decimal", decides_unscored=True, refuses_blank=True, always_cites=True, reason_columns=10
)
