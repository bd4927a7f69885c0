"""Reasons of rating tables and scorecards, which can be checked by hand."""

import csv
import math
import re

import numpy as np
import polars as pl
import pytest

import tabserve
from tabserve.model.model import Model
from tests.helpers import run
from tests.tariffs.portfolio import rate_book, requests

GENERATOR = np.random.default_rng(0)
COUNT = 3000
HOMES = GENERATOR.choice(["own", "rent", "other"], COUNT, p=[0.3, 0.6, 0.1])
YOUNG = GENERATOR.choice(["young", "old"], COUNT)
RISK = 1.2 * (HOMES == "rent") + 0.9 * (YOUNG == "young")


def test_a_scorecards_reasons_are_the_points_lost_to_the_approved_average(tmp_path):
    defaulted = (GENERATOR.logistic(size=COUNT) < RISK - 2.5).astype(int)
    table = pl.DataFrame({"home": HOMES, "account": YOUNG, "defaulted": defaulted})
    model = tabserve.train(table, name="card", target="defaulted", recipe="rating", threshold=0.3, models=tmp_path)
    run("export", "card", "-o", tmp_path / "card.csv", "--models", tmp_path)
    cells = list(csv.DictReader((tmp_path / "card.csv").open(encoding="utf-8-sig")))
    own = [cell for cell in cells if cell["table"] == "home"]
    points = {home: float(cell["points"]) for cell in own for home in set(HOMES) if home in cell["levels"]}

    scored = model.predict(table)
    average = np.mean([points[home] for home in scored.filter(pl.col("prediction") == "0")["home"]])
    reasons = model.predict({"home": "rent", "account": "young"}, explain=True)["adverse_reasons"]
    lost = {reason["message"]: reason["points"] for reason in reasons}
    assert lost["Home is “rent”."] == pytest.approx(average - points["rent"], abs=0.5)
    printed = re.search(r"<h3>home</h3>.*?Approved applicants average (\S+) points", model.report.decode(), re.DOTALL)
    assert lost["Home is “rent”."] == pytest.approx(float(printed[1]) - points["rent"], abs=0.06)


def test_an_offset_is_its_own_factor_and_days_are_part_of_the_baseline(tmp_path):
    discount, days = GENERATOR.choice([0.8, 1.0], COUNT), GENERATOR.integers(30, 366, COUNT)
    claims = GENERATOR.poisson(0.3 * np.exp(RISK) * discount * days / 365)
    table = pl.DataFrame({"home": HOMES, "driver": YOUNG, "discount": discount, "days": days, "claims": claims})
    options = {"exposure": "days", "exposure_unit": "days", "offset": "discount", "recipe": "linear"}
    model = tabserve.train(table, name="claims", target="claims", models=tmp_path, **options)
    answer = model.predict({"home": "own", "driver": "young", "discount": 0.8, "days": 73}, explain=True)
    factors = {reason["field"]: reason["factor"] for reason in answer["reasons"]}
    assert factors["discount"] == 0.8
    assert factors["home"] == pytest.approx(math.exp(-1.2), rel=0.2)
    assert answer["baseline"] * math.prod(factors.values()) == pytest.approx(answer["prediction"], rel=1e-6)
    effects = sum(reason["effect"] for reason in answer["reasons"])
    assert answer["baseline"] + effects == pytest.approx(answer["prediction"], rel=1e-6)


def scored_cells(family):
    """Each answer with its reasons, beside its cell of each table."""
    book = rate_book(family)
    model = Model(book.definition, book.tensors)
    rows = model.check.rows(requests(book, 100, faults=False).to_dicts())
    columns = book.encode(rows.values[rows.accepted()])
    cells = [np.array(page.table.cells)[page.table.cells_of(columns)] for page in book.pages]
    by_row = [dict(zip([page.name for page in book.pages], own, strict=True)) for own in np.transpose(cells)]
    return book, zip(model.score(rows, explain=True).answers(), by_row, strict=True)


@pytest.mark.parametrize(("family", "key"), [("poisson", "factor"), ("gaussian", "effect")])
def test_a_tariff_is_explained_by_its_filed_cells(family, key):
    book, answers = scored_cells(family)
    (pair, *_) = [page.name for page in book.pages if len(page.rows) == 2]
    for answer, cells in answers:
        reasons = {reason["field"]: reason for reason in answer["reasons"]}
        assert [reasons[name][key] for name in ("age", "use", pair)] == [cells[name] for name in ("age", "use", pair)]
        assert answer["compared_with"] == "base"
        effects = sum(reason["effect"] for reason in reasons.values())
        assert answer["baseline"] + effects == pytest.approx(answer["prediction"], abs=1e-5)
        if key == "factor":
            factors = math.prod(reason["factor"] for reason in reasons.values())
            assert answer["baseline"] * factors == pytest.approx(answer["prediction"], rel=1e-6)
        elif answer["prediction"] > 0:
            assert answer["baseline"] == book.tariff.base


def test_a_scorecards_answer_has_the_sum_of_its_cells():
    book, answers = scored_cells("binary")
    for answer, cells in answers:
        assert answer["points"] == book.tariff.base + sum(cells.values())
