import json

import numpy as np
import polars as pl
import pytest

import tabserve
from tabserve.store.folder import Store
from tabserve.tables.options import ReadOptions
from tabserve_training.project.opening import open_file
from tabserve_training.spec.overrides import Overrides
from tests.helpers import run
from tests.tables.files import source


def cells(seed=0):
    generator = np.random.default_rng(seed)
    rows = []
    for age in range(20, 70, 5):
        for shop in ("web", "branch", "phone"):
            late = generator.binomial(50, 0.7 - age / 120 + 0.1 * (shop == "web"))
            rows += [(age, shop, 1, late), (age, shop, 0, 50 - late)]
    return pl.DataFrame([*rows, (99, "fair", 1, 0)], ["age", "shop", "defaulted", "n"], orient="row")


def each_case(counted):
    return counted[np.repeat(np.arange(len(counted)), counted["n"])].drop("n")


def opened(folder, text, **stated):
    return open_file(Store(folder), "m", source(text.encode()), ReadOptions(), Overrides("defaulted", **stated))


def test_counted_rows_give_the_model_and_the_scores_of_their_cases(tmp_path):
    options = {"target": "defaulted", "use": "age", "recipe": "rating", "models": tmp_path, "quiet": True}
    counted = tabserve.train(cells(), name="counted", count="n", **options)
    written = tabserve.train(each_case(cells()), name="written", **options)
    assert (counted.manifest.table.count, counted.manifest.table.rows) == ("n", 1500)
    assert counted.manifest.fields[:-1] == written.manifest.fields
    assert counted.manifest.evaluation.scores == written.manifest.evaluation.scores
    rows = cells().select("age", "shop")[:-1].to_dicts()
    assert counted.predict(rows)["predictions"] == written.predict(rows)["predictions"]

    scores = []
    for name, table in (("counted", cells(1)), ("written", each_case(cells(1)))):
        table.write_csv(tmp_path / "new.csv")
        shown = run("evaluate", name, tmp_path / "new.csv", "--json", "--models", tmp_path).stdout
        scores.append(json.loads(shown)["versions"])
    assert scores[0] == scores[1]
    assert "'n'" in run("evaluate", "counted", tmp_path / "new.csv", "--models", tmp_path, status=1).stderr


def test_a_spec_keeps_its_count_and_can_change_it_for_a_weight(tmp_path):
    text = cells().write_csv()
    for stated, rows, keys in [
        ({"weight": "n"}, 60, ("n", None)),
        ({"count": "n"}, 1500, (None, "n")),
        ({}, 1500, (None, "n")),
        ({"weight": "n"}, 60, ("n", None)),
    ]:
        project = opened(tmp_path, text, **stated)
        assert (project.dataset.rows, (project.table.weight, project.table.count)) == (rows, keys)
        assert project.spec.fields["n"].role == "ignored"


@pytest.mark.parametrize(
    ("line", "stated", "cause"),
    [
        *[
            (f"30,web,1,{cell}", {}, f"whole count of 0 or more.*'{cell}' on line 63")
            for cell in ("2.5", "-1", "", "x")
        ],
        ("30,web,1,9000000", {}, "limit of 5,000,000.*--weight 'n'"),
        ("old,web,1,4", {"number": ["age"]}, r"except for 'old' on line 63\."),
        ("30,web,1,4", {"weight": "n"}, "both the count and the weight"),
        ("30,web,1,4", {"exposure": "n"}, "cannot be the exposure"),
    ],
)
def test_what_cannot_be_counted_is_refused(tmp_path, line, stated, cause):
    with pytest.raises(tabserve.TabserveError, match=cause):
        opened(tmp_path, f"{cells().write_csv()}{line}\n", count="n", **stated)


def test_totals_are_not_written_out_as_cases(tmp_path):
    generator = np.random.default_rng(0)
    cells = pl.DataFrame({"age": np.arange(20, 80), "policies": generator.integers(20, 600, 60)})
    totals = cells.with_columns(claims=generator.poisson(0.07 * cells["policies"].to_numpy()))
    with pytest.raises(tabserve.TabserveError, match="pass --exposure 'policies'"):
        tabserve.train(totals, "claims", name="m", count="policies", models=tmp_path)

    cases = pl.DataFrame({"age": generator.integers(20, 80, 9000), "claims": generator.poisson(0.5, 9000)})
    counted = cases.group_by("age", "claims").len("policies").write_csv().encode()
    project = open_file(Store(tmp_path), "m", source(counted), ReadOptions(), Overrides("claims", count="policies"))
    assert project.dataset.y.sum() == cases["claims"].sum()
