"""A made-up portfolio with every kind of field and awkward names, and rating tables fitted to it."""

from datetime import date, datetime, timedelta
from functools import cache

import numpy as np
import polars as pl

from tabserve.families.target import Target
from tabserve.fields.field import Field, Level
from tabserve.model.model import Model
from tabserve.tariffs.book import RateBook
from tabserve_training.data.dataset import Dataset
from tabserve_training.fitting.fit import fit
from tabserve_training.recipes import resolve_recipe


def levels(*labels):
    return tuple(Level(code=label, label=label) for label in labels)


REGIONS = ("north", "=1+1", "007", "7", 'O\'Neil; "x"', "a|b", "Île", "1-2", "Aa", "AA")
FIELDS = [
    Field(name="age", column='Driver\'s "age"', type="integer", min=18, max=99, monotone="decreasing", example=40),
    Field(name="value", column="value", type="number", optional=True, missing=(-1,), example=0.5),
    Field(
        name="region",
        column="region",
        type="category",
        categories=levels(*REGIONS),
        open=True,
        optional=True,
        example="north",
    ),
    Field(name="use", column="use", type="category", categories=levels("private", "trade"), example="trade"),
    Field(name="garage", column="garage", type="flag", example=True),
    Field(name="start", column="start", type="date", has_time=True, is_event=True, example="2022-05-01T10:00:00"),
    Field(
        name="licensed",
        column="licensed",
        type="date",
        measured_from="start",
        date_parts=("trend",),
        example="2020-01-01",
    ),
    Field(name="noise", column="noise", type="number", example=0),
]
YEARS = Field(name="years", column="years", type="number", role="exposure", optional=True, min=0, example=1)


def dataset(family, rows=4000):
    generator = np.random.default_rng(0)
    age = generator.integers(18, 80, rows)
    value = np.where(generator.random(rows) < 0.1, np.nan, generator.random(rows).round(2))
    region = generator.choice([*range(len(REGIONS) + 1), np.nan], rows)
    use, garage = generator.random((2, rows)) < 0.3
    start = generator.integers(18_000 * 24, 19_500 * 24, rows) / 24
    licensed = np.floor(start) - generator.integers(0, 4000, rows)
    score = 0.8 * (age < 30) + np.nan_to_num(value, nan=1.5) + 0.15 * np.nan_to_num(region % 4) - 0.4 * garage
    score += 1.2 * use * (age < 30) + 0.3 * use + 0.4 * (start > 19_000) + 0.4 * (start - licensed < 700)
    score += 0.3 * np.cos(start * 2 * np.pi / 365.25) + 0.3 * ((start + 3) % 7 >= 5) + 0.3 * (start % 1 < 0.25)
    values = np.column_stack([age, value, region, use, garage, start, licensed, generator.normal(size=rows)])
    if family == "poisson":
        years = generator.uniform(0.2, 1, rows)
        y = generator.poisson(years * np.exp(score - 1)).astype(float)
        return Dataset([*FIELDS, YEARS], Target(column="y", family=family, exposure="years"), values, y, exposure=years)
    if family == "binary":
        target = Target(column="y", family=family, classes=levels("good", "bad"), adverse="bad", threshold=0.3)
        return Dataset(FIELDS, target, values, (generator.logistic(2 * score - 4) > 0).astype(float))
    y = np.maximum(100 * generator.normal(score, 0.3) - 100, 0)
    return Dataset(FIELDS, Target(column="y", family=family, min=0), values, y)


def fitted_to(data, recipe="rating", own=None, seed=0):
    (fitted,) = fit(data, resolve_recipe(recipe, own or {}, data.rows), [np.arange(data.rows)], seed)
    return RateBook.of(fitted.definition, fitted.tensors)


@cache
def rate_book(family):
    return fitted_to(dataset(family))


def requests(book, count, faults=True):
    """Rows by column name: on every edge and level, with gaps, and with some that are refused."""
    generator = np.random.default_rng(1)
    edges = {page.name: list(page.table.axes[0].edges) for page in book.pages}
    starts = [datetime(1970, 1, 1) + timedelta(days=day) for day in edges.get("start", [])]
    starts += [datetime(2019, 1, 1) + timedelta(hours=int(hour)) for hour in generator.integers(50_000, size=60)]
    starts += [datetime(2024, 2, 29, 23, 59, 59), datetime(2021, 3, 1)]
    choices = {
        "age": [*map(int, edges["age"]), 18, 29, 99, 55],
        "value": [*edges["value"], *np.nextafter(edges["value"], 0).round(12), 0.0, 7.0, None, None, -1.0],
        "region": [*REGIONS, " NORTH ", "aa", "elsewhere", None, ""],
        "use": ["private", "trade", "Trade"],
        "garage": [True, False],
        "start": starts,
        "licensed": [date(2012, 1, 1), date(2018, 12, 31), date(2020, 2, 29)],
        "noise": [0.0],
        "years": [1.0, 0.25, 0.0, None],
    }
    rows = [{name: own[generator.integers(len(own))] for name, own in choices.items()} for _ in range(count)]
    refused = [
        ("age", 17),
        ("age", None),
        ("use", "taxi"),
        ("garage", None),
        ("start", None),
        ("noise", None),
        ("years", -1.0),
    ]
    for row, (name, value) in zip(rows, refused if faults else [], strict=False):
        row[name] = value
    return pl.DataFrame({field.column: [row[field.name] for row in rows] for field in book.read_fields}, strict=False)


def answers(book, frame, column="prediction"):
    """The model's own, with None for a row that it refuses."""
    model = Model(book.definition, book.tensors)
    rows = model.check.rows(frame.to_dicts())
    found = dict(zip(rows.accepted().tolist(), model.score(rows).columns[column].tolist(), strict=True))
    return [found.get(row) for row in range(len(frame))]
