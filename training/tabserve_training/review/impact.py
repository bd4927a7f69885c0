"""What changes did to held-out accuracy, to the total, and to prices or decisions."""

from __future__ import annotations

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.errors import listing
from tabserve.common.figures import figure
from tabserve.common.summary_table import Cell, SummaryTable
from tabserve.families.binary import Binary
from tabserve.families.classes import Classes
from tabserve.families.metrics import METRIC_NAMES
from tabserve_training.data.target.wording import class_name
from tabserve_training.evaluation.baselines import CONSTANT
from tabserve_training.review.previews import Preview

_ENDS = (0.05, 0.95)
_WAITING = "…"
_LEAST_CHANGE = 1e-5  # as a share of a score, which is shown with five digits


def impact(now: Preview, earlier: dict[str, Preview]) -> SummaryTable:
    """One column for now, and one for the difference from each of `earlier`."""
    columns = [_figures(now, before) for before in (None, *earlier.values())]
    about = (
        "" if isinstance(now.dataset.family, Classes) else "Percentiles, falls and rises are of the rows' predictions."
    )
    table = SummaryTable("What the changes did", about, ["", "Now", *earlier])
    for name in columns[0]:
        if any(cells := [column[name] for column in columns]):
            table.add(name, *cells)
    return table


def tables_moved(now: Preview, before: Preview) -> list[str]:
    """Each refit chooses its tables anew, so a change to one field can bring in or drop another."""
    new, old = ([page.name for page in each.book.pages] if each.book else [] for each in (now, before))
    moved = {"added": [name for name in new if name not in old], "dropped": [name for name in old if name not in new]}
    return [f"Tables that the last change {verb}: {listing(names)}." for verb, names in moved.items() if names]


def _figures(now: Preview, before: Preview | None) -> dict[str, Cell | str]:
    family = now.dataset.family
    loss = family.deciding_metric
    scores = {f"Held-out {METRIC_NAMES[loss]}": _score(loss, now, before)}
    scores["A constant's"] = "" if before else _constant_score(now)
    for name in ["auc"] if isinstance(family, Binary) else ["gini"] * family.has_factors:
        scores[f"Held-out {METRIC_NAMES[name]}"] = _score(name, now, before)
    return scores | (_decisions(family, now, before) if isinstance(family, Classes) else _prices(now, before))


def _score(metric: str, now: Preview, before: Preview | None) -> Cell | str:
    new, old = now.judgement, (before or now).judgement
    if new is None or old is None:
        return _WAITING
    if metric not in new.evaluation.scores or metric not in old.evaluation.scores:
        return ""
    mean = new.evaluation.scores[metric].mean
    if before is None:
        return figure(mean, 5)
    change = mean - old.evaluation.scores[metric].mean
    is_better = (change < 0) == (metric == now.dataset.family.deciding_metric)  # the others rank, so higher is better
    if abs(change) <= _LEAST_CHANGE * abs(mean):
        return "same"
    shown = np.format_float_positional(change, precision=2, fractional=False, sign=True, trim="-")
    return Cell(shown, "better" if is_better else "worse")


def _constant_score(now: Preview) -> str:
    if now.judgement is None:
        return _WAITING
    evaluation = now.judgement.evaluation
    constant = evaluation.baselines.get(CONSTANT)  # an edited version has none
    return figure(constant[evaluation.metric].mean, 5) if constant else ""


def _shared(now: Preview, before: Preview, new: Floats, old: Floats) -> tuple[Floats, Floats]:
    """Of the rows that both answered."""
    if len(now.rows) == len(before.rows) == now.dataset.rows:
        return new, old
    _, own, others = np.intersect1d(now.rows, before.rows, assume_unique=True, return_indices=True)
    return new[own], old[others]


def _growth(new: Floats, old: Floats) -> str:
    return f"{new.sum() / old.sum() - 1:+z.2%}" if old.sum() > 0 else figure(new.sum() - old.sum())


def _total(now: Preview, before: Preview | None) -> str:
    if before:
        return _growth(*_shared(now, before, now.totals.expected, before.totals.expected))
    return figure(now.totals.expected.sum()) if len(now.rows) == now.dataset.rows else ""


def _prices(now: Preview, before: Preview | None) -> dict[str, Cell | str]:
    if before is None:
        ends, moves = list(map(figure, np.quantile(now.totals.rate, _ENDS))), ["", ""]
    else:
        new, old = _shared(now, before, now.totals.rate, before.totals.rate)
        is_share = old.min() > 0

        def moved(new: Floats, old: Floats) -> Floats:
            return new / old - 1 if is_share else new - old

        shown = "{:+z.1%}".format if is_share else figure
        ends = list(map(shown, moved(np.quantile(new, _ENDS), np.quantile(old, _ENDS))))
        each = moved(new, old)
        moves = [shown(min(each.min(), 0)), shown(max(each.max(), 0))]
    names = ["Total", "5th percentile", "95th percentile", "Largest fall", "Largest rise"]
    return dict(zip(names, [_total(now, before), *ends, *moves], strict=True))


def _decisions(family: Classes, now: Preview, before: Preview | None) -> dict[str, Cell | str]:
    """Each model decides at its own threshold, which training may choose afresh."""
    figures: dict[str, Cell | str] = {}
    if isinstance(family, Binary):
        adverse = class_name(family, family.adverse)
        figures[f"Expected {adverse}"] = _total(now, before)
        figures["Threshold"] = _threshold(now, before)
        figures[f"Answered {adverse}"] = _answered(family, now, before)
    return figures | {"Decisions that flip": _flips(now, before) if before else ""}


def _decided(now: Preview, before: Preview) -> tuple[Floats, Floats] | None:
    """The class that each gives the rows that both answered, once their thresholds are known."""
    own, other = now.deciding_family, before.deciding_family
    if not (isinstance(own, Classes) and isinstance(other, Classes)):
        return None
    return _shared(now, before, own.choose(now.expected).astype(float), other.choose(before.expected).astype(float))


def _threshold(now: Preview, before: Preview | None) -> Cell | str:
    own, other = now.deciding_family, (before or now).deciding_family
    if own is None or other is None:
        return _WAITING
    if before is None:
        return Cell(f"{own.target.threshold:g}", "auto" if now.has_auto_threshold else "")
    return "same" if own.target.threshold == other.target.threshold else f"was {other.target.threshold:g}"


def _answered(family: Binary, now: Preview, before: Preview | None) -> Cell | str:
    earlier = before or now
    if (decided := _decided(now, earlier)) is None:
        return _WAITING
    weights, _ = _shared(now, earlier, *(each.dataset.outcomes.weight[each.rows] for each in (now, earlier)))
    new, old = (np.average(each == family.adverse, weights=weights) for each in decided)
    whole = "by weight" if np.ptp(weights) else "of rows"
    return Cell(f"{new - old:+z.1%}" if before else f"{new:.1%}", whole)


def _flips(now: Preview, before: Preview) -> Cell | str:
    if (decided := _decided(now, before)) is None:
        return _WAITING
    is_flipped = np.not_equal(*decided)
    if len(is_flipped) < now.dataset.rows:  # a stored version answers only some
        return Cell(f"{is_flipped.mean():.1%}", "of a sample")
    return Cell(f"{is_flipped.sum():,}", f"{is_flipped.mean():.1%}")
