"""Cover on days whose claims the table does not have. As exposure, it would lower every price."""

from __future__ import annotations

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.errors import TabserveError
from tabserve.fields.times import YEAR
from tabserve_training.data.claims.joining import MATERIAL, Fate, Join
from tabserve_training.data.claims.terms import Terms
from tabserve_training.data.dataset import Dataset

_STRAYS = 0.002  # of the claims, whose dates may be mistyped
_CLEARLY_MISSING = 10  # claims, where none came


def refuse_claims_outside_the_window(join: Join) -> None:
    """Its dates were stated for one extract, and may have outlived it."""
    if join.days is None and np.isfinite(join.window).any():
        raise TabserveError("[claims] since and until need the dates of both tables: see --start and --claim-date.")
    days, (first, last) = _matched_days(join), join.window
    for key, beyond in (("since", days < first), ("until", days > last)):
        if beyond.sum() > MATERIAL * len(days):
            raise TabserveError(
                f"The claims run from {_date(days[0])} to {_date(days[-1])}, and {beyond.sum():,} are beyond "
                f"[claims] {key} in the spec. Change that date, or leave them out with --where."
            )


def refuse_cover_without_claims(join: Join, dataset: Dataset, is_from_dates: bool) -> None:
    """Such as that of policies still in force at the extract. Only an exposure from dates follows the window."""
    if join.terms is None or dataset.table_rows is None or not len(days := _matched_days(join)):
        return
    terms, years = join.terms.take(dataset.table_rows).closed(), dataset.years
    if is_from_dates:
        terms = terms.within(*join.window)
    strays = int(_STRAYS * len(days))
    since, until = join.window
    first = days[strays] if np.isinf(since) else since
    last = days[-1 - strays] if np.isinf(until) else until
    sides = [
        (f"before {_date(first)}", "since", terms.starts.min(), _years_outside(terms, years, first, np.inf)),
        (f"after {_date(last)}", "until", terms.ends.max(), _years_outside(terms, years, -np.inf, last)),
    ]
    causes, widest = [], []
    for when, key, edge, unseen in sides:
        expected = len(days) * unseen / years.sum()
        if unseen > MATERIAL * years.sum() and expected > _CLEARLY_MISSING + 3 * strays:
            causes.append((f"{unseen / years.sum():.0%} of the exposure is {when}", key))
            widest.append(f"{key} = {_date(edge)}")
    if not causes:
        return
    found = {"since": days[0], "until": days[-1]}
    stated = " and ".join(f"{key} = {_date(found[key])}" for _, key in causes)
    remedy = (
        f"Write the dates that the claims were extracted for under [claims] in the spec, such as {stated}, and only "
        "cover within them counts."
        if is_from_dates
        else "Give each row the exposure that it earned within the dates that the claims were extracted for."
    )
    raise TabserveError(
        f"{' and '.join(cause for cause, _ in causes)}, where '{join.claims.name}' has next to no claims. Counting "
        f"that cover would make prices too low.\n{remedy} If it truly had no claims, or your development factors "
        f"allow for it, write under [claims]: {' and '.join(widest)}"
    )


def _years_outside(terms: Terms, years: Floats, first: float, last: float) -> float:
    """The least of the exposure that must lie outside these days. A row with more than its length is a fleet's."""
    lengths = (terms.ends + 1 - terms.starts).clip(min=1) / YEAR
    inside = (np.minimum(terms.ends, last) + 1 - np.maximum(terms.starts, first)).clip(min=0) / YEAR
    return float((years - inside * np.maximum(years / lengths, 1)).clip(min=0).sum())


def _matched_days(join: Join) -> Floats:
    """In order."""
    days = np.zeros(0) if join.days is None else join.days[join.fates == Fate.MATCHED]
    return np.sort(days[~np.isnan(days)])


def _date(day: float) -> str:
    return str(np.datetime64(int(day), "D"))
