"""Whatever is edited in an export, a refit serves it, keeps its directions and adds up."""

import random
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from tabserve.tariffs.edits.differences import broken_directions
from tabserve.tariffs.lines import as_csv
from tabserve_training.project.opening import open_named
from tabserve_training.project.stated.edits import restated
from tabserve_training.project.stated.writing import with_restatement
from tests.helpers import from_csv, to_csv
from tests.tariffs.test_edits import imported
from tests.training.project.stated.books import Model, table


def awkward(family):
    frame = table(family, rows=5000)
    generator = np.random.default_rng(5)
    rows = len(frame)
    is_risky = (frame["y"] > frame["y"].median()).to_numpy()
    bureau = generator.normal(600 - 40 * is_risky, 60).round()
    bureau = np.where(generator.random(rows) < 0.05 + 0.1 * is_risky, -9, bureau)
    days = generator.integers(0, 1000, rows) + 200 * is_risky * (generator.random(rows) < 0.5)
    crossed = is_risky & (generator.random(rows) < 0.5)
    return frame.with_columns(
        bureau=pl.Series(np.where(generator.random(rows) < 0.1, np.nan, bureau)).fill_nan(None),
        grade=pl.Series(np.array(list("ABCDE"))[(generator.integers(0, 4, rows) + is_risky * crossed)]),
        dealer=pl.Series([f"D|{each}" for each in generator.integers(0, 150 - 50 * crossed)]),
        built=pl.Series([date(2015, 1, 1) + timedelta(days=int(day)) for day in days]),
        sporty=pl.Series(np.where(crossed, frame["age"] < 50, frame["sporty"])),
    )


def edit(lines, unit, chance):
    """In place. Gives the lines whose value was typed."""
    typed = []
    names = sorted({line["table"] for line in lines if line[unit] and line["table"] != "base"})
    for name in chance.sample(names, 3):
        own = [line for line in lines if line["table"] == name]
        line = chance.choice(own)
        after = next((each for each in own if each["from"] and each["from"] == line["below"]), None)
        other = next((each for each in own if each is not line and each["levels"] and line["levels"]), None)
        action = chance.choice(["type", "type", "drop", "merge"])
        if action == "drop":
            lines[:] = [each for each in lines if each["table"] != name]
        elif action == "merge" and not line["field_2"] and (after or other):
            lines.remove(after or other)
            line.update({"below": after["below"]} if after else {"levels": f"{line['levels']} | {other['levels']}"})
        else:
            step = chance.choice([-1, 1]) * chance.uniform(1, 2)  # no other cell has so many digits
            line[unit] = round(float(line[unit]) * 1.07**step if unit == "factor" else float(line[unit]) + 3 * step, 5)
            typed.append(line)
    return typed


def cells_by_row(book, name, values):
    (page,) = [page for page in book.pages if set(page.name.split(" by ")) == set(name.split(" by "))]
    return page.grid.ravel()[page.table.cells_of(book.encode(values))]


@pytest.mark.parametrize("family", ["poisson", "binary", "gaussian"])
@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow), pytest.param(2, marks=pytest.mark.slow)])
def test_a_refit_serves_what_was_edited(tmp_path, family, seed):
    chance = random.Random(seed)
    model = Model(tmp_path, awkward(family), family, shuffle=True, special=["bureau=-9"], use=["age"])
    book = model.fit()
    unit = book.tariff.unit
    for _ in range(2):
        lines = from_csv(as_csv(book).decode("utf-8-sig"))
        typed = edit(lines, unit, chance)
        edited = imported(book, to_csv(lines))
        project = open_named(model.store, "m")
        restatement = restated(book, edited, project.statements)
        model.spec.write_text(with_restatement(project.text, project.spec, restatement, unit, "why"))
        again = restated(book, edited, open_named(model.store, "m").statements)
        assert not again, [key for key, value in vars(again).items() if value]

        book = model.fit()
        assert not broken_directions(book)
        assert model.expected().sum() == pytest.approx(model.dataset.y.sum(), rel=0.02)
        for line in typed:
            was, now = (cells_by_row(each, line["table"], model.dataset.values) for each in (edited, book))
            assert (now[was == line[unit]] == line[unit]).all()
        assert {page.name for page in book.pages}.isdisjoint(each.name for each in restatement.dropped)
