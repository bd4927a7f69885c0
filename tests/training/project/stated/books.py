"""Made-up policies and loans whose fields go together, and rating tables trained on them with statements."""

import numpy as np
import polars as pl

import tabserve
from tabserve.store.folder import Store
from tabserve.tables.options import ReadOptions
from tabserve.tariffs.book import RateBook
from tabserve_training.fitting.fit import fit
from tabserve_training.project.opening import open_file, open_named
from tabserve_training.project.preparing import prepared
from tabserve_training.recipes import resolve_recipe
from tabserve_training.spec.overrides import Overrides

REGIONS = ["north", "south", "east", "west", "city"]
OPTIONS = {
    "poisson": {"exposure": "years", "family": "poisson"},
    "gamma": {"family": "gamma"},
    "gaussian": {"family": "gaussian"},
    "binary": {"adverse": "1"},
}


def table(family="poisson", rows=6000, seed=0, young=0.9):
    generator = np.random.default_rng(seed)
    age = generator.integers(18, 80, rows)
    power = (generator.normal(100, 20, rows) + 30 * (age < 30)).round()
    region = generator.integers(0, 5, rows)
    sporty = generator.random(rows) < np.where(age < 25, 0.7, 0.2)
    score = young * (age < 25) + 0.3 * (age < 35) + 0.008 * (power - 100) + 0.15 * region + 0.3 * sporty
    columns = {"age": age, "power": power, "region": np.array(REGIONS)[region], "sporty": sporty}
    columns["noise"] = generator.normal(size=rows).round(2)
    if family == "poisson":
        columns["years"] = generator.uniform(0.3, 1, rows).round(2)
    outcomes = {
        "poisson": lambda: generator.poisson(columns["years"] * np.exp(score - 1.2)),
        "gamma": lambda: generator.gamma(5, 200 * np.exp(score)).round(2),
        "gaussian": lambda: generator.normal(100 * score + 500, 40).round(2),
        "binary": lambda: (generator.logistic(size=rows) < 1.5 * score - 2.2).astype(int),
    }
    return pl.DataFrame(columns | {"y": outcomes[family]()})


class Model:
    """A spec in a folder, to which statements are added."""

    def __init__(self, folder, frame, family="poisson", **options):
        self.store = Store(folder / "models")
        self.file = folder / "table.csv"
        frame.write_csv(self.file)
        open_file(self.store, "m", self.file, ReadOptions(), Overrides(target="y", **OPTIONS[family] | options))
        self.spec = self.store.folder("m") / "model.toml"

    def state(self, text="", **fields):
        spec = self.spec.read_text()
        for name, keys in fields.items():
            spec = spec.replace(f"[fields.{name}]\n", f"[fields.{name}]\n{keys}\n")
        self.spec.write_text(f"{spec}\n{text}\n")
        return self

    def line_of(self, text):
        return next(number for number, line in enumerate(self.spec.read_text().splitlines(), 1) if text in line)

    def fit(self, recipe="rating", data=None, **start):
        """On all rows, without folds."""
        project, name = prepared(self.store, open_named(self.store, "m", data), recipe, **start)
        chosen = resolve_recipe(name, project.spec.recipes, project.dataset.rows)
        (fitted,) = fit(project.dataset_for(chosen), chosen, [np.arange(project.dataset.rows)], 0)
        self.fitted, self.dataset = fitted, project.dataset
        return RateBook.of(fitted.definition, fitted.tensors)

    def expected(self):
        columns = self.fitted.model.score(self.dataset.request(np.arange(self.dataset.rows))).columns
        return columns.get("probability_1", columns["prediction"])

    def train(self, table="m", **options):
        named = {} if isinstance(table, str) else {"name": "m"}
        return self.book(tabserve.train(table, models=self.store.root, quiet=True, **named | options).version)

    def book(self, version):
        model = self.store.load("m", version)
        return RateBook.of(model.manifest, model.bundle.tensors)


def cells(book, name):
    (page,) = [page for page in book.pages if page.name == name]
    return {", ".join(row.label for row in rows): value for rows, value in page.cells()}


def fixed(field, value, unit="factor", **keys):
    lines = [f"{key.removesuffix('_')} = {each}" for key, each in keys.items()]
    return "\n".join(["[[rating.fixed]]", f'field = "{field}"', *lines, f"{unit} = {value}", ""])
