"""The charts of accuracy, for one model or for several on the same rows."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.families import metrics
from tabserve.families.backtest import Backtest
from tabserve.families.base import Family
from tabserve.families.binary import Binary
from tabserve.families.classes import Classes
from tabserve.families.log_link import Positive
from tabserve.families.wording import event
from tabserve_training.charts.canvas import Chart
from tabserve_training.charts.lines import lines
from tabserve_training.data.target.wording import class_name, measured, shown_outputs
from tabserve_training.evaluation.totals import Totals

_CURVE_POINTS = 40


def accuracy_charts(family: Family, backtests: Mapping[str, Backtest]) -> list[Chart]:
    """Each of `backtests` is a curve, under its name."""
    totals = {name: Totals.of(family, backtest) for name, backtest in backtests.items()}
    if isinstance(family, Classes):
        return [_roc(family, backtests), _calibration(family, totals)]
    second = _lorenz if isinstance(family, Positive) else _residuals
    return [_predicted_against_actual(family, totals), second(family, totals)]


def lift_points(totals: Totals) -> Floats:
    """`[bands, 2]`: expected and actual, as the lift table has them."""
    return np.array([totals.means(rows)[::-1] for rows in totals.bands])


def _predicted_against_actual(family: Family, totals: Mapping[str, Totals]) -> Chart:
    image = lines([lift_points(each) for each in totals.values()], "diagonal")
    about = "Each point is a line of the lift table. The dashed line is perfect."
    amount = measured(family, per_unit=True)
    return Chart("Predicted against actual", about, image, list(totals), f"Predicted {amount}", f"Actual {amount}")


def _residuals(family: Family, totals: Mapping[str, Totals]) -> Chart:
    curves = []
    for each in totals.values():
        expected, actual = lift_points(each).T
        curves.append(np.column_stack([expected, actual - expected]))
    about = "The same points. The mean miss should stay near zero all the way along."
    amount = measured(family, per_unit=True)
    axes = f"Predicted {amount}", f"Actual − predicted {amount}"
    return Chart("Residuals", about, lines(curves, "zero"), list(totals), *axes)


def _lorenz(family: Family, totals: Mapping[str, Totals]) -> Chart:
    curves = [_running_shares(each.rate, each.units, each.units, each.actual) for each in totals.values()]
    about = "Gini is twice the area between the curve and the dashed line."
    target = family.target
    axes = f"Share of {target.exposure or 'rows'}, lowest predictions first", f"Share of all {target.column}"
    return Chart("Lorenz curve", about, lines(curves, "diagonal", shares=True), list(totals), *axes)


def _calibration(family: Classes, totals: Mapping[str, Totals]) -> Chart:
    image = lines([lift_points(each) for each in totals.values()], "diagonal", shares=True)
    about = "Each point is a line of the lift table. On the dashed line, a stated 80% comes true 80% of the time."
    chance = event(family.target, family.adverse) if isinstance(family, Binary) else measured(family)
    axes = f"Probability of {chance}", f"Share that were {measured(family)}"
    return Chart("Calibration", about, image, list(totals), *axes)


def _roc(family: Classes, backtests: Mapping[str, Backtest]) -> Chart:
    """One model has a curve for each class that is shown. Several have one each, for the first of those."""
    classes = shown_outputs(family)
    if len(backtests) > 1:
        classes = dict(list(classes.items())[:1])
    curves = {}
    for name, backtest in backtests.items():
        weight = backtest.outcomes.weight
        for position, label in classes.items():
            members = weight * (backtest.outcomes.y == position)
            curve = _running_shares(-backtest.expected[:, position], weight, weight - members, members)
            curves[name if len(backtests) > 1 else label] = curve
    first, *others = classes
    which = "the class" if others else class_name(family, first)
    axes = f"Share of other rows taken for {which}", f"Share of {which} caught"
    image = lines(list(curves.values()), "diagonal", shares=True)
    return Chart("ROC curve", "The nearer to the top left, the better the ranking.", image, list(curves), *axes)


def _running_shares(rank: Floats, weight: Floats, across: Floats, up: Floats) -> Floats:
    """`[points, 2]`: how much of two totals has been reached, with the rows in rising order of `rank`."""
    bands = metrics.bands(rank, weight, _CURVE_POINTS)
    steps = [(across[rows].sum(), up[rows].sum()) for rows in bands]
    reached = np.cumsum([(0.0, 0.0), *steps], axis=0)
    shares: Floats = reached / np.where(reached[-1], reached[-1], 1)
    return shares
