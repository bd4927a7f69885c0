"""The names of the columns that scoring adds to a table, for files and data frames alike."""

from __future__ import annotations

from collections.abc import Sequence

from tabserve.common.errors import InvalidInput, Problem, listing
from tabserve.common.names import fold
from tabserve.model.predictor import Predictor


def added_names(model: Predictor, header: Sequence[str], *, explain: bool, prefix: str) -> list[str]:
    """In the order of `Predictions.table`."""
    names = [prefix + name for name in model.table_columns(explain=explain)]
    taken = set(map(fold, header))
    if clashes := [name for name in names if fold(name) in taken]:
        message = (
            f"The table already has columns that scoring adds: {listing(clashes)}. Choose a prefix for the new "
            "ones, such as --prefix model_ (over HTTP ?prefix=model_, in Python prefix='model_')."
        )
        raise InvalidInput([Problem("column_clash", (), message)])
    return names
