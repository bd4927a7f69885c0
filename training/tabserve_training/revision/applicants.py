"""A table's rows as a stored model scores them, with what each loan would gain or lose."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.errors import TabserveError
from tabserve.common.names import fold, snake_case
from tabserve.fields.field import Field
from tabserve.formulas import Formula, FormulaError
from tabserve.store.stored import StoredModel
from tabserve.tables.options import ReadOptions
from tabserve.tables.readers.source import Source
from tabserve.tables.readers.table import Table
from tabserve.tables.scoring.checking import CheckedTable

_MOST_LEFT_OUT = 0.5


@dataclass(frozen=True)
class Applicants:
    probabilities: Floats
    """`[rows, classes]`."""
    weights: Floats
    amounts: Floats
    """`[rows, formulas]`."""
    notes: list[str]


def read_applicants(
    model: StoredModel, source: Source, options: ReadOptions, formulas: Sequence[tuple[str, str]] = ()
) -> Applicants:
    """Each formula comes with its option. It may read any column, whether the model does or not."""
    info = model.manifest.table
    expected = [name for field in model.fields for name in (field.column, field.name)]
    table = Table(source, options, expected=expected, columns=info.columns)
    readable = _readable(model, table)
    parsed = [_parsed(option, text, readable, model) for option, text in formulas]
    by_name = {field.name: field for field in readable}
    sizes = [name for name in map(snake_case, filter(None, [info.weight, info.count])) if name in by_name]
    operands = [by_name[name] for name in dict.fromkeys([*sizes, *(name for each in parsed for name in each.names)])]

    requests = CheckedTable(model.fields, table).all_rows()
    accepted = requests.accepted()
    probabilities = model.family.expected(model.score(requests).columns)
    values = CheckedTable(operands, table).all_rows().values[accepted] if operands else np.empty((len(accepted), 0))
    columns = {field.name: field.without_special(own) for field, own in zip(operands, values.T, strict=True)}
    weights = np.prod([np.ones(len(accepted)), *(columns[name] for name in sizes)], axis=0)
    amounts = np.array([formula(columns, len(accepted)) for formula in parsed]).reshape(-1, len(accepted)).T

    is_usable = np.isfinite(amounts).all(axis=1) & (weights > 0)
    left_out = len(requests.values) - int(is_usable.sum())
    told = f"{left_out:,} of {len(requests.values):,} rows are refused by the model, or give a formula no number."
    if left_out >= _MOST_LEFT_OUT * len(requests.values):
        first = next((problems[0].msg for problems in requests.problems.values()), "")
        raise TabserveError(f"'{source.name}' cannot set a threshold: {told} {first}".strip())
    notes = [f"{told} They are left out."] if left_out else []
    return Applicants(probabilities[is_usable], weights[is_usable], amounts[is_usable], notes)


def _readable(model: StoredModel, table: Table) -> list[Field]:
    """The model's inputs, and every other column as a number."""
    known = [field for field in model.fields if field.role in ("input", "protected")]
    taken = {fold(name) for field in known for name in (field.column, field.name)}
    taken.add(fold(model.manifest.target.column))
    others = {snake_case(name): name for name in table.names if fold(name) not in taken}
    numbers = [Field(name=name, column=column, type="number", optional=True) for name, column in others.items() if name]
    return [*known, *numbers]


def _parsed(option: str, text: str, readable: Sequence[Field], model: StoredModel) -> Formula:
    try:
        formula = Formula.parse(text, readable, {model.manifest.target.column: "the target"})
    except FormulaError as error:
        raise TabserveError(f"The formula of {option} is invalid. {error}") from None
    if formula.type != "number":
        raise TabserveError(f"The formula of {option} gives a {formula.type}, but must give an amount.")
    return formula
