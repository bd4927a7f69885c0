"""Today's premium or score, as a column of the table, and a version's comparison with it."""

from __future__ import annotations

from dataclasses import dataclass

from tabserve.common.arrays import Floats
from tabserve.common.errors import TabserveError
from tabserve.families.amounts import Amounts
from tabserve.families.backtest import Backtest
from tabserve.families.base import Family
from tabserve.families.binary import Binary
from tabserve.fields.field import Field
from tabserve_training.assessment.comparison import Comparison
from tabserve_training.assessment.prices import Basis, compare_prices, premium_basis
from tabserve_training.assessment.swap_set import compare_decisions, higher_is_riskier


def current_field(family: Family, column: str) -> Field:
    if not isinstance(family, Amounts | Binary):
        raise TabserveError("--current is a premium or a score, which says nothing of three or more classes.")
    # Only a score's order counts, so it may be written as a percentage.
    return Field(name=column, column=column, type="number", percent="points" if isinstance(family, Binary) else None)


@dataclass(frozen=True)
class Current:
    column: str
    values: Floats
    """`[rows]`: the premium for each row's own exposure, or the score as the table has it."""
    note: str = ""
    """How the column was taken."""

    @classmethod
    def read(
        cls, column: str, values: Floats, basis: Basis | None, years: Floats | None, family: Family, backtest: Backtest
    ) -> Current:
        """`years` is the exposure without any offset, since a premium holds its discount already."""
        if basis and years is None:
            raise TabserveError("--current-is only applies to a model with an exposure.")
        if isinstance(family, Binary):
            meaning = "riskier" if higher_is_riskier(family, backtest, values) else "safer"
            return cls(column, values, f"A higher '{column}' is taken to be {meaning}.")
        if years is None:
            return cls(column, values)
        if (basis or premium_basis(column, values, backtest.expected, years)) == "amount":
            return cls(column, values, f"'{column}' is taken as each row's own amount (--current-is amount).")
        note = f"'{column}' is taken as a rate, and multiplied by the exposure (--current-is rate)."
        return cls(column, values * years, note)

    def compare(self, name: str, family: Family, backtest: Backtest) -> Comparison:
        if not isinstance(family, Binary):
            return compare_prices(name, family, backtest, self.column, self.values)
        risk = self.values if higher_is_riskier(family, backtest, self.values) else -self.values
        return compare_decisions(name, family, backtest, self.column, risk)
