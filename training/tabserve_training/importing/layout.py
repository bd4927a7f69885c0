"""Which column of the table feeds which input of the network. Nothing here is guessed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from tabserve.common.errors import listing
from tabserve.common.names import category_key, did_you_mean
from tabserve_training.data.columns import Column, RawTable
from tabserve_training.importing.network import CannotImport

_HOW = "Name the network's inputs in order with --input, giving a one-hot input as COLUMN_CATEGORY, such as sex_male."


@dataclass(frozen=True)
class Input:
    column: Column
    category: str | None = None
    """For a one-hot input, the category that makes it 1."""

    @property
    def name(self) -> str:
        return self.column.name if self.category is None else f"{self.column.name}_{self.category}"


def lay_out(table: RawTable, names: Sequence[str], width: int, barred: Sequence[Column]) -> list[Input]:
    """Without `names`, the inputs are the table's columns in order, less those that are `barred`."""
    barred_names = {column.name for column in barred}
    if names:
        inputs = [_named_input(table, name) for name in names]
    else:
        inputs = [Input(column) for column in table.columns if column.name not in barred_names]

    shown = listing([each.name for each in inputs], most=40)
    if len(inputs) != width:
        advice = _HOW if names else f"Leave columns out with --ignore, or: {_HOW}"
        raise CannotImport(f"The network takes {width} inputs, not these {len(inputs)}: {shown}. {advice}")
    for each in inputs:
        if each.column.name in barred_names:
            raise CannotImport(f"'{each.column.name}' is an input, so it cannot be the target, ignored or protected.")
    _refuse_repeats(inputs)
    return inputs


def words_for_numbers(column: Column) -> CannotImport:
    return CannotImport(f"The network takes numbers, but '{column.name}' holds other things. {_HOW}")


def _named_input(table: RawTable, name: str) -> Input:
    """A column, or else a one-hot input as `pandas.get_dummies` and `OneHotEncoder` name it."""
    if column := table.find(name):
        return Input(column)
    readings = []
    for column in table.columns:
        category = name.removeprefix(f"{column.name}_")
        if category != name and category_key(category) in column.spellings:
            readings.append(Input(column, category))
    if len(readings) > 1:
        columns = listing([reading.column.name for reading in readings])
        raise CannotImport(f"The input '{name}' could be a category of any of {columns}. Rename one of them.")
    if not readings:
        hint = did_you_mean(name, [column.name for column in table.columns])
        raise CannotImport(f"The input '{name}' is no column of '{table.name}', and no category in one.{hint} {_HOW}")
    return readings[0]


def _refuse_repeats(inputs: Sequence[Input]) -> None:
    uses: dict[str, list[str | None]] = {}
    for each in inputs:
        used = uses.setdefault(each.column.name, [])
        used.append(each.category and category_key(each.category))
        is_mixed = None in used and len(used) > 1
        if is_mixed or len(set(used)) < len(used):
            raise CannotImport(f"The input '{each.name}' repeats an earlier one; letter case makes no difference.")
