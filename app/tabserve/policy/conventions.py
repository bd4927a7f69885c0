"""The rules that have been mended since a release. A stored version keeps those that it was published under."""

from __future__ import annotations

from tabserve.common.frozen import Frozen
from tabserve.formulas import Arithmetic


class Conventions(Frozen):
    """The defaults are those of format 3."""

    arithmetic: Arithmetic = "binary"


CURRENT = Conventions(arithmetic="decimal")
