import shutil

import numpy as np
import polars as pl
import pytest

import tabserve
from tabserve.store.folder import Store


@pytest.fixture(scope="session")
def loans():
    generator = np.random.default_rng(0)
    rows = 4000
    income, debt = generator.lognormal(10.5, 0.4, rows).round(), generator.random(rows).round(2)
    home = generator.choice(["own", "rent"], rows)
    risk = -2 + 2.5 * (debt - 0.5) - 1.5 * (np.log(income) - 10.5) + 0.6 * (home == "rent")
    defaulted = np.where(generator.logistic(size=rows) < risk, "yes", "no")
    amount = generator.integers(1, 30, rows) * 1000
    return pl.DataFrame({"income": income, "debt": debt, "home": home, "Loan Amount": amount, "defaulted": defaulted})


@pytest.fixture(scope="session")
def trained_card(tmp_path_factory, loans):
    folder = tmp_path_factory.mktemp("card")
    loans.write_csv(folder / "loans.csv")
    options = {"name": "card", "recipe": "rating", "ignore": "Loan Amount", "threshold": 0.3, "quiet": True}
    tabserve.train(folder / "loans.csv", "defaulted", models=folder / "models", **options)
    return folder


@pytest.fixture
def card(tmp_path, trained_card):
    return Store(shutil.copytree(trained_card, tmp_path / "card") / "models")
