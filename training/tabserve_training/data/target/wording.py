"""A target in words, for the terminal and the pages."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from tabserve.common.errors import listing
from tabserve.families.amounts import LEVEL, Amounts
from tabserve.families.base import Family
from tabserve.families.binary import POSITIVE, Binary
from tabserve.families.log_link import Positive
from tabserve.families.wording import quoted_class

_SHOWN_CLASSES = 6


def describe(family: Family, columns: Mapping[str, str] | None = None) -> str:
    """What kind of target this is, in a few words. `columns` has each field's header."""
    target = family.target
    if isinstance(family, Amounts):
        exposure = (columns or {}).get(target.exposure or "", target.exposure)
        proportional = f", in proportion to '{exposure}'" if target.exposure else ""
        return f"{family.task}, {target.family}{proportional}"
    kind = f"{family.task}: {listing(target.labels)}"
    if isinstance(family, Binary):
        if target.labels[POSITIVE] == target.adverse:
            return f"{kind}, where '{target.adverse}' is the bad outcome"
        return f"{kind}, where '{target.labels[POSITIVE]}' is the positive class and '{target.adverse}' the adverse"
    return kind


def what_it_predicts(family: Family) -> str:
    """What an answer holds, as a sentence."""
    target = family.target
    if isinstance(family, Amounts):
        unit = f" in {target.unit}" if target.unit else ""
        proportional = f", in proportion to {target.exposure}" if target.exposure else ""
        interval = "" if target.family == "tweedie" else f", with a {LEVEL:.0%} interval"
        return f"It predicts {target.column}{unit}{proportional}{interval}."
    classes = f"It predicts {target.column} ({listing(target.labels)}), with a probability for each class."
    if isinstance(family, Binary):
        positive = target.labels[POSITIVE]
        return f"{classes} The answer is “{positive}” when its probability is at least {target.threshold:g}."
    return classes


def possible_outcomes(family: Amounts) -> str:
    """For a family that refuses some numbers."""
    refuses_zero = family.impossible(np.zeros(1)).any()
    return "numbers above zero" if refuses_zero else "numbers that are not negative"


def quantity(family: Family) -> str:
    """What `Family.expected` is called."""
    return "prediction" if isinstance(family, Amounts) else "probability"


def shown_outputs(family: Family) -> dict[int, str]:
    """The columns of `Family.expected` that tables and charts show, with their names."""
    labels = family.target.labels
    if isinstance(family, Amounts):
        return {0: quantity(family)}
    if isinstance(family, Binary):
        return {family.adverse: labels[family.adverse]}
    return dict(enumerate(labels[:_SHOWN_CLASSES]))


def class_name(family: Family, position: int) -> str:
    return quoted_class(family.target, position)


def measured(family: Family, *, per_unit: bool = False) -> str:
    """What a chart's axis or a table's column measures: the target with its unit, or a class."""
    target = family.target
    if isinstance(family, Binary):
        return class_name(family, family.adverse)
    if not isinstance(family, Amounts):
        return "the predicted class"
    unit = f" ({target.unit})" if target.unit else ""
    per = " per unit of exposure" if per_unit and target.exposure else ""
    return f"{target.column}{unit}{per}"


def metrics_in_words(family: Family) -> str:
    if isinstance(family, Positive):
        return (
            "Deviance is the family's own error, for one unit of exposure, and lower is better. Gini says how well the "
            "risks are ranked, and higher is better."
        )
    if isinstance(family, Amounts):
        return "MAE is the average miss; RMSE weighs large misses more; R² is the share of variation explained."
    return (
        "AUC measures ranking: 0.5 is chance, and Gini is twice what lies above that. Lower is better for log loss, "
        "and for calibration error, the mean gap between probability and outcome."
    )
