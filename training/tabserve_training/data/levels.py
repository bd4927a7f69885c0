"""Which categories a column keeps: rare ones are pooled, and look-alikes merge unless their targets differ."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import combinations

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.common.names import category_key, natural_order, tidy
from tabserve.fields.field import Level, with_code
from tabserve.tables.parsing.cells import TypedCells
from tabserve_training.data.columns import Column

MANY_LEVELS = 25
MOST_LEVELS = 100
RARE_ROWS = 5
NAMED_ROWS = 3
"""A category of fewer rows could point to a person, so it is never named."""
TERM_ROWS = 10
"""A word that fewer people used could be a name, so it is never kept."""
MOST_RATED_LEVELS = 50_000

_CLEAR_DIFFERENCE = 3.5  # standard errors: chance gives one pair in two thousand
_MOST_COMPARED = 5
_MOST_CAUSES = 30
_BINS = 10
_PASSES = 3
_WHOLE_DECIMAL = re.compile(r"(?<=\d)\.0+$")


def kept_levels(column: Column, apart: Collection[str] = ()) -> list[str]:
    """A column's categories in order, without those to be pooled. `apart` has the keys whose spellings do not merge."""
    levels = _count_levels(column, apart)
    least = RARE_ROWS if len(levels) > MANY_LEVELS else NAMED_ROWS
    kept = [level for level, rows in levels.most_common(MOST_LEVELS) if rows >= least]
    return sorted(kept, key=lambda level: (natural_order(level), level))


def rated_levels(column: Column) -> list[str]:
    """Those of a column with many levels that get an effect of their own, the commonest first."""
    named = [(-rows, level) for level, rows in _count_levels(column, ()).items() if rows >= NAMED_ROWS]
    return [level for _, level in sorted(named)[:MOST_RATED_LEVELS]]


def with_their_codes(levels: Sequence[Level], column: Column) -> list[Level]:
    """Levels that are named by a column's value labels, so that a request may give their codes too.

    Where code 1 is labelled 0 and code 2 is labelled 1, a bare 1 is neither, and both get longer names.
    """
    assert column.cells.codes is not None
    pairs = Counter(zip(map(category_key, column.text), TypedCells.of(column.cells.codes).text, strict=True))
    code_of = {label: code for (label, code), _ in reversed(pairs.most_common())}
    label_of = {category_key(code): label for label, code in pairs}
    coded = []
    for level in levels:
        label = category_key(level.label)
        code = code_of.get(label, level.code)
        label_is_clear = label_of.get(label, label) == label
        code_is_clear = category_key(code) == label or category_key(code) not in code_of
        name = level.label if label_is_clear and code_is_clear else with_code(level.label, code)
        coded.append(Level(code=code if code_is_clear else level.label if label_is_clear else name, label=name))
    return coded


def _count_levels(column: Column, apart: Collection[str]) -> Counter[str]:
    levels: Counter[str] = Counter()
    for key, spellings in column.spellings.items():
        if key in apart:
            levels += _by_exact_spelling(spellings)
        else:
            levels[tidy(spellings.most_common(1)[0][0])] = spellings.total()
    return levels


class LookAlikes:
    """Tells `2.1` from `2.10` and `Aa` from `AA`, but not `Male` from `male`, by what they say about the target."""

    def __init__(self, target: Column, numbers: Sequence[Column], categories: Sequence[Column]) -> None:
        self._target = target
        self._numbers = numbers[:_MOST_CAUSES]
        self._categories = categories[:_MOST_CAUSES]

    def apart(self, column: Column) -> list[str]:
        """The keys of the categories whose spellings mean different things."""
        keys = []
        for key, spellings in column.spellings.items():
            if len(spellings) == 1:
                continue
            common = _by_exact_spelling(spellings).most_common(_MOST_COMPARED)
            names = [name for name, rows in common if rows >= RARE_ROWS]
            if len(names) > 1 and self._differ(column, [_rows_of(column, spellings, name) for name in names]):
                keys.append(key)
        return keys

    def _differ(self, column: Column, groups: list[Indices]) -> bool:
        """In the target itself, or in what the other columns leave unexplained of it."""
        known = ~np.isnan(self._outcomes[:, 0])
        groups = [rows[known[rows]] for rows in groups]
        for outcomes in (self._outcomes, self._unexplained(column)):
            for first, second in combinations(groups, 2):
                if _standard_difference(outcomes[first], outcomes[second]) > _CLEAR_DIFFERENCE:
                    return True
        return False

    @cached_property
    def _outcomes(self) -> Floats:
        """`[rows, outcomes]`: the target's value, or a 0 or 1 for each of its common classes. NaN where it has none."""
        target = self._target
        if np.count_nonzero(~np.isnan(target.numbers)) > np.count_nonzero(~target.gaps) / 2:
            return target.numbers[:, None]
        sizes = Counter({key: spellings.total() for key, spellings in target.spellings.items()})
        classes = [key for key, _ in sizes.most_common(_MOST_COMPARED)] or [""]
        return np.column_stack([target.coded({key: 1}, otherwise=0) for key in classes])

    def _unexplained(self, column: Column) -> Floats:
        """`[rows, outcomes]`, less the mean of each row's group in each other column in turn."""
        groupings = [_binned(other.numbers) for other in self._numbers]
        groupings += [other.distinct[1] for other in self._categories if other.position != column.position]
        known = ~np.isnan(self._outcomes[:, 0])
        rest = self._outcomes.copy()
        for groups in groupings * _PASSES:
            sizes = np.maximum(np.bincount(groups, weights=known), 1)
            for outcome in rest.T:
                outcome -= (np.bincount(groups, weights=np.nan_to_num(outcome)) / sizes)[groups]
        return rest


def _exact(text: str) -> str:
    """Spacing, and the .0 that programs add to a whole number, never mean anything."""
    return _WHOLE_DECIMAL.sub("", tidy(text))


def _by_exact_spelling(spellings: Counter[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for text, rows in spellings.items():
        counts[_exact(text)] += rows
    return counts


def _rows_of(column: Column, spellings: Collection[str], name: str) -> Indices:
    texts = [text for text in spellings if _exact(text) == name]
    return np.flatnonzero(column.text.is_in(texts).to_numpy())


def _binned(numbers: Floats) -> Indices:
    """Each row's tenth of the values, or one more bin for a gap."""
    edges = np.nanquantile(numbers, np.linspace(0, 1, _BINS + 1)[1:])
    return np.searchsorted(edges, numbers)


def _standard_difference(first: Floats, second: Floats) -> float:
    """The largest difference between the means of two groups, `[rows, outcomes]` each, in standard errors."""
    if min(len(first), len(second)) < RARE_ROWS:
        return 0.0
    spread = np.concatenate([first, second]).std(axis=0)
    error = spread * np.sqrt(1 / len(first) + 1 / len(second))
    difference = np.abs(first.mean(axis=0) - second.mean(axis=0))
    return float(np.max(difference / np.maximum(error, 1e-9)))
