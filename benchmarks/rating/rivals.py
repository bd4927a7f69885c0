"""Fits glum, EBM and optbinning to every case, and keeps their results in a folder.

It needs `glum`, `interpret-core`, `optbinning` and `pyarrow`, and nothing of tabserve.
"""

from __future__ import annotations

import argparse
import json
import time
from pathlib import Path

import numpy as np
import pandas as pd
from glum import GeneralizedLinearRegressorCV, TweedieDistribution
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from optbinning import BinningProcess, Scorecard
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer
from threadpoolctl import threadpool_limits

from benchmarks.rating.cases import CASES, Case

Answer = tuple[np.ndarray, int]
"""The test rows' rates or probabilities, and the model's number of cells."""


def glm(case: Case, train: pd.DataFrame, test: pd.DataFrame) -> Answer:
    """Each number has a slope on its rank, and ten bands. The ridge is cross-validated."""
    both = case.inputs(pd.concat([train, test], ignore_index=True))
    columns = {}
    for name, cells in both.items():
        if pd.api.types.is_numeric_dtype(cells):
            known = cells[: len(train)]
            ranks = make_pipeline(SimpleImputer(strategy="median"), QuantileTransformer(random_state=0))
            columns[f"{name} rank"] = ranks.fit(known.to_frame()).transform(cells.to_frame())[:, 0] * 12**0.5
            edges = np.unique(known.quantile(np.arange(1, 10) / 10))
            cells = pd.Series(np.where(cells.isna(), -1, np.searchsorted(edges, cells)))
        columns[name] = cells.fillna("(gap)").astype(str).astype("category")
    design = pd.DataFrame(columns)

    rates, weights = case.rates(train), case.weights(train)
    unit = 1.0 if case.power is None else np.average(rates, weights=weights)
    family = "binomial" if case.power is None else TweedieDistribution(case.power)
    link = "logit" if case.power is None else "log"
    model = GeneralizedLinearRegressorCV(family=family, link=link, l1_ratio=0, alphas=np.logspace(0, -4, 9), cv=3)
    model.fit(design[: len(train)], rates / unit, sample_weight=weights)
    return model.predict(design[len(train) :]) * unit, len(model.coef_) + 1


def ebm(case: Case, train: pd.DataFrame, test: pd.DataFrame) -> Answer:
    """With its defaults, but 4 bags for 14, which makes it three times as fast."""
    settings = {"outer_bags": 4, "n_jobs": 1, "random_state": 0}
    if case.power is None:
        model = ExplainableBoostingClassifier(**settings).fit(case.inputs(train), case.rates(train))
        predicted = model.predict_proba(case.inputs(test))[:, 1]
    else:
        objective = "poisson_deviance" if case.power == 1 else f"tweedie_deviance:variance_power={case.power}"
        model = ExplainableBoostingRegressor(objective=objective, **settings)
        model.fit(case.inputs(train), case.rates(train), sample_weight=case.weights(train))
        predicted = model.predict(case.inputs(test))
    return predicted, sum(term.size for term in model.term_scores_)


def scorecard(case: Case, train: pd.DataFrame, test: pd.DataFrame) -> Answer:
    inputs = case.inputs(train)
    categories = list(inputs.select_dtypes(exclude="number"))
    model = Scorecard(BinningProcess(list(inputs), categorical_variables=categories), LogisticRegression(max_iter=1000))
    model.fit(inputs, case.rates(train).astype(int), metric_missing="empirical")
    return model.predict_proba(case.inputs(test))[:, 1], len(model.table())


def with_large_losses_capped(case: Case, train: pd.DataFrame) -> pd.DataFrame:
    """As an actuary would, and as tabserve does, with the excess spread over all claims."""
    if case.power in (None, 1):
        return train
    costs = train[case.target]
    capped = costs.clip(upper=costs[costs > 0].quantile(0.99))
    return train.assign(**{case.target: capped * costs.sum() / capped.sum()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, help="the folder of the public tables")
    parser.add_argument("results", type=Path, help="a folder; what it holds already is not fitted again")
    arguments = parser.parse_args()
    arguments.results.mkdir(parents=True, exist_ok=True)
    for title, case in CASES.items():
        rivals = {"glum": glm, "EBM": ebm} | ({"optbinning": scorecard} if case.power is None else {})
        for name, rival in rivals.items():
            path = arguments.results / f"{title}, {name}.json"
            if path.exists():
                continue
            folds = []
            for train, test in case.splits(arguments.tables):
                started = time.process_time()
                with threadpool_limits(1):
                    predicted, cells = rival(case, with_large_losses_capped(case, train), test)
                seconds = time.process_time() - started
                folds.append({"loss": case.loss(test, predicted), "cells": int(cells), "cpu_seconds": seconds})
                print(title, name, folds[-1], flush=True)
            path.write_text(json.dumps(folds))


if __name__ == "__main__":
    main()
