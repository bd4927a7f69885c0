"""A formula that has been checked against fields."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.fields.field import Field
from tabserve.formulas.checking import Checker
from tabserve.formulas.commas import refuse_commas_in_numbers
from tabserve.formulas.running import computing
from tabserve.formulas.settling import in_decimals
from tabserve.formulas.source import Source
from tabserve.formulas.tree import Node, names_in

Arithmetic = Literal["decimal", "binary"]
"""It is binary in what was stored before format 4."""


class Formula:
    def __init__(self, text: str, tree: Node, program: Node) -> None:
        self.text = text
        self.tree = tree
        """As it is written."""
        self.program = program
        """As it is computed."""
        self.type = tree.type
        self.levels = tree.levels
        """What a category's inner values stand for."""
        self.names = tuple(dict.fromkeys(names_in(tree)))
        """The fields that it reads, in the order that they appear."""
        self._compute = computing(program)

    @classmethod
    def parse(
        cls,
        text: str,
        fields: Sequence[Field],
        barred: Mapping[str, str] | None = None,
        *,
        reads_codes: bool = False,
        arithmetic: Arithmetic = "decimal",
    ) -> Formula:
        """Raises `FormulaError`. It may read no protected field, nor a name in `barred`: `{"bad": "the target"}`.

        With `reads_codes` it may compare a field with a special code, and then has a name that ends `WITH_CODES`.
        """
        source = Source(text)
        syntax = source.parse()
        checker = Checker(source, fields, barred or {}, reads_codes)
        tree = checker.check(syntax)
        if arithmetic == "binary":
            return cls(text, tree, tree)
        refuse_commas_in_numbers(source, syntax)
        return cls(text, tree, in_decimals(tree, {name for name, field in checker.read.items() if field.formula}))

    def __call__(self, columns: Mapping[str, Floats], rows: int) -> Floats:
        """From a column of inner values `[rows]` for each of `names`, its own. They may be infinite."""
        values = {name: np.asarray(columns[name], dtype=np.float64) for name in self.names}
        if rows == 1:
            values = {name: column[0] for name, column in values.items()}
        result = np.empty(rows)
        with np.errstate(all="ignore"):
            result[:] = self._compute(values)
        return result

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.text, self.tree, self.program)
