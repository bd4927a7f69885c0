"""A model whose score is `intercept + slope * score` on the scale of its link, so that its ranking stays."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tabserve.families.base import Family
from tabserve.families.binary import POSITIVE, Binary
from tabserve.learners.rating import Tariff
from tabserve.model.drift import Distribution
from tabserve.store.manifest import Manifest
from tabserve.store.stored import StoredModel
from tabserve.tariffs.book import RateBook
from tabserve_training.assessment.calibration import inverse_link, link
from tabserve_training.data.summaries import MISSING, range_labels
from tabserve_training.importing.tariff import with_table

SLOPE_DECIMALS = 2
"""So that points and amounts times the slope are exact in print, and no tie is made or broken."""
_DIGITS = 6
_NOISE_DECIMALS = 10


def rescaled(base: StoredModel, intercept: float, slope: float) -> tuple[Manifest, float]:
    """With the intercept that it has once rounded. For two classes the line is of the adverse one's log odds."""
    family, manifest = base.family, base.manifest
    sign = -1 if isinstance(family, Binary) and family.adverse != POSITIVE else 1
    intercept *= sign
    if book := RateBook.of(manifest, base.bundle.tensors):
        tariff, intercept = _rescaled_tariff(book.tariff, intercept, slope)
        manifest = with_table(manifest, book.with_tariff(tariff))
    else:
        calibration = _rescaled_calibration(family, manifest.pipeline.calibration, intercept, slope)
        manifest = manifest.model_copy(
            update={"pipeline": manifest.pipeline.model_copy(update={"calibration": calibration})}
        )
    effects = manifest.mean_effects
    changes = {
        "prediction_distribution": _rescaled_bins(family, manifest.prediction_distribution, intercept, slope),
        "mean_effects": effects and {name: slope * effect for name, effect in effects.items()},
        "approvals": None,  # its bad rates were those of the old level
        "training": manifest.training.model_copy(update={"based_on": base.version}),
    }
    return manifest.model_copy(update=changes), sign * intercept


def _rescaled_calibration(family: Family, old: dict[str, Any], intercept: float, slope: float) -> dict[str, Any]:
    new = old | {"slope": slope * old.get("slope", 1.0)}
    if family.has_factors:
        return new | {"level": math.exp(intercept) * old["level"] ** slope}
    level = "intercept" if isinstance(family, Binary) else "shift"
    new[level] = intercept + slope * old.get(level, 0.0)
    if old.get("hold"):
        new["hold"] = [intercept + slope * end for end in old["hold"]]
    return new


def _rescaled_tariff(tariff: Tariff, intercept: float, slope: float) -> tuple[Tariff, float]:
    """Also gives the intercept that is left once the base is rounded."""
    even, per_unit = (tariff.points.even, tariff.points.per_logit) if tariff.points else (0.0, 1.0)
    exact = even + per_unit * intercept + slope * (float(tariff.terms(tariff.base)) - even)
    tables = tariff.tables
    if slope != 1:
        tables = tuple(
            table.model_copy(
                update={
                    "cells": tuple(_rescaled_cell(tariff, cell, slope) for cell in table.cells),
                    "errors": tuple(slope * error for error in table.errors),
                }
            )
            for table in tables
        )
    if tariff.points:
        is_whole = not any(cell % 1 for table in tables for cell in table.cells)
        base = round(exact, 0 if is_whole else SLOPE_DECIMALS)
    else:
        base = _significant(math.exp(exact) if tariff.unit == "factor" else exact)
    rounding = (float(tariff.terms(base)) - exact) / per_unit
    return tariff.model_copy(update={"base": base, "tables": tables}), intercept + rounding


def _rescaled_cell(tariff: Tariff, cell: float, slope: float) -> float:
    return _significant(cell**slope) if tariff.unit == "factor" else round(cell * slope, _NOISE_DECIMALS) + 0.0


def _significant(number: float) -> float:
    return float(f"{number:.{_DIGITS}g}")


def _rescaled_bins(family: Family, bins: Distribution, intercept: float, slope: float) -> Distribution:
    """They stay those of the training rows, since outcomes come only from the cases that were taken up."""
    edges = inverse_link(family, intercept + slope * link(family, np.array(bins.edges))).tolist()
    labels = range_labels(family.monitored_field, edges, are_whole=False)
    return bins.model_copy(update={"edges": tuple(edges), "labels": (*labels, MISSING)})
