"""A made-up book of loans whose truth is known."""

import numpy as np
import polars as pl

from tabserve.store.folder import Store
from tabserve.tables.options import ReadOptions
from tabserve_training.project.opening import open_file
from tabserve_training.spec.overrides import Overrides
from tests.training.made_up import selected

TENURES = ["< 1 year", "2 years", "5 years", "10+ years"]


def loans(count=3000, seed=0):
    """Risk rises with debt, falls with income and tenure, turns with size, and ignores the lucky number and pet."""
    generator = np.random.default_rng(seed)
    income = generator.lognormal(10.8, 0.5, count).round()
    debt = generator.beta(3, 7, count).round(2)
    size = generator.uniform(-1, 1, count).round(2)
    tenure = generator.integers(len(TENURES), size=count)
    logit = -1.6 - np.log(income / 50_000) + 4 * (debt - 0.3) + 2 * size**2 - 0.4 * tenure
    columns = {"income": income, "debt": debt, "size": size, "tenure": np.array(TENURES)[tenure]}
    defaulted = (generator.logistic(logit) > 0).astype(int)
    # Dealt in turn within each outcome, so that they say nothing of it even by chance.
    turn = np.argsort(np.argsort(defaulted, kind="stable"))
    noise = {"lucky_number": turn % 40 + 0.5, "pet": np.array(["cat", "dog", "none"])[turn % 3]}
    return pl.DataFrame(columns | noise | {"defaulted": defaulted})


def opened(frame, folder, target="defaulted", **overrides):
    frame.write_csv(folder / "loans.csv")
    return open_file(Store(folder), "loans", folder / "loans.csv", ReadOptions(), Overrides(target, **overrides))


def effects(project):
    return {name: "flat" if field.flat else field.monotone for name, field in planned(project).items()}


def planned(project):
    return {field.name: field for field in selected(project.dataset).dataset.inputs}


def questions(project):
    return {choice.subject: choice.question for choice in selected(project.dataset).plan if choice.question}
