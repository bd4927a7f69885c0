"""Actual against expected for the fields and pairs that have no table, the worst first."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.stats import chi2

from tabserve.common.summary_table import BIN_ROWS, SummaryTable
from tabserve_training.evaluation.limits import Z
from tabserve_training.evaluation.totals import Totals
from tabserve_training.review.columns import OTHERS, Columns, Parts
from tabserve_training.review.overview import importances
from tabserve_training.review.previews import Preview
from tabserve_training.spec.spec import Spec

_RANGES, _PAIR_RANGES, _PAIR_LEVELS = 8, 3, 4
_MOST_PAIRED = 10
_MOST_SHOWN = 20
_BY_CHANCE = 0.01


@dataclass(frozen=True)
class Miss:
    fields: tuple[str, ...]
    is_clear: bool
    """Whether the worst of so many tests would rarely be this bad by chance."""
    is_of_ignored: bool
    table: SummaryTable


def misses(spec: Spec, preview: Preview, columns: Columns, check: Callable[[], None]) -> list[Miss]:
    """`check` raises once the result is no longer wanted. A protected field is audited, and never suggested."""
    if not preview.dataset.family.has_direction:
        return []
    used = importances(preview)
    totals = preview.totals

    def parts_of(name: str, ranges: int) -> Parts:
        check()
        return columns.parts(spec, preview.dataset, name, preview.rows, ranges)

    # Of many levels, each is too small to cross, and their groups were chosen by these very outcomes.
    crossable = [name for name, field in spec.fields.items() if name in used and not field.has_many_levels]
    leading = sorted(crossable, key=lambda name: -used[name])[:_MOST_PAIRED]
    coarse = {name: _fewer(parts_of(name, _PAIR_RANGES)) for name in leading}

    def parts_for(names: tuple[str, ...]) -> Parts:
        check()
        if len(names) == 1:
            return parts_of(names[0], _RANGES)
        first, second = names
        return _crossed(coarse[first], coarse[second], totals)

    unused = [name for name, field in spec.fields.items() if field.role in ("input", "ignored") and name not in used]
    tabled = [{each.source.name for each in page.inputs} for page in preview.book.pages] if preview.book else []
    candidates: list[tuple[str, ...]] = [(name,) for name in unused if name not in (spec.exposure, spec.offset)]
    candidates += [pair for pair in combinations(leading, 2) if set(pair) not in tabled]
    surprises = {names: _log_chance(totals, parts) for names in candidates if len(parts := parts_for(names)) > 1}

    ranked = sorted(surprises, key=surprises.__getitem__)
    ignored = [names for names in ranked if _is_of_ignored(names, spec)]
    others = [names for names in ranked if not _is_of_ignored(names, spec)]
    found = []
    for names in sorted(others[:_MOST_SHOWN] + ignored[:_MOST_SHOWN], key=surprises.__getitem__):
        title = " by ".join(map(spec.column_of, names))
        is_clear = surprises[names] < np.log(_BY_CHANCE / len(surprises))
        table = totals.compared(title, "", title, parts_for(names))
        found.append(Miss(names, bool(is_clear), _is_of_ignored(names, spec), table))
    return found


def _is_of_ignored(names: tuple[str, ...], spec: Spec) -> bool:
    return len(names) == 1 and spec.fields[names[0]].role == "ignored"


def _fewer(parts: Parts) -> Parts:
    if len(parts) <= _PAIR_LEVELS + 1:
        return parts
    by_size = sorted(parts, key=lambda name: (name == OTHERS, -len(parts[name])))
    rest = np.concatenate([parts[name] for name in by_size[_PAIR_LEVELS:]])
    return {name: parts[name] for name in by_size[:_PAIR_LEVELS]} | {OTHERS: rest}


def _crossed(first: Parts, second: Parts, totals: Totals) -> Parts:
    places = np.full(len(totals.rate), -1, np.int8)
    for place, rows in enumerate(second.values()):
        places[rows] = place
    crossed: Parts = {}
    for name, rows in first.items():
        own = places[rows]
        crossed |= {f"{name}; {other}": rows[own == place] for place, other in enumerate(second)}
    return {name: rows for name, rows in crossed.items() if len(rows) >= BIN_ROWS}


def _log_chance(totals: Totals, parts: Parts) -> float:
    """Of ratios this far from 1, in the standard errors that their limits stand for."""
    squares = []
    for rows in parts.values():
        if (expected := totals.expected[rows].sum()) > 0:
            ratio, (low, high) = totals.actual[rows].sum() / expected, totals.ratio_limits(rows)
            reach = ratio - low if ratio > 1 else high - ratio
            squares.append((Z * (ratio - 1) / max(reach, 1e-12)) ** 2)
    # Far out, the tail is too small for a float, and its exponent still ranks.
    return float(max(chi2.logsf(sum(squares), len(squares)), -sum(squares) / 2)) if squares else 0.0
