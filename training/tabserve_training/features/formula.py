"""Derived fields, which need no fitting."""

from __future__ import annotations

from tabserve_training.features.base import FeatureInput, FittedFeature


def fit_formulas(given: FeatureInput) -> FittedFeature | None:
    return FittedFeature({"arithmetic": "decimal"}) if given.dataset.derived else None
