from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from tabserve.common.errors import TabserveError
from tabserve.store.folder import Store
from tabserve_training.review.levels import find_levels
from tabserve_training.review.messages import for_the_page
from tests.helpers import run
from tests.review.books import policies
from tests.review.sessions import cells, change, opened, saved


def assert_is_previewed(model, preview):
    answers = model.family.expected(model.score(preview.dataset.request(preview.rows)).columns)
    np.testing.assert_array_equal(answers, preview.expected)


def test_the_saved_version_and_the_next_training_are_the_preview(folder):
    session, store = opened(folder), Store(folder)
    change(session, "role", field="parking", role="input")
    change(session, "bands", input="age", edges=[28, 50])
    change(session, "fix", table="age", cell=0, value=1.5)
    change(session, "merge", input="region", levels=["north", "south"])
    change(session, "pair", inputs=["age", "power"], is_used=True)
    session.background.wait()
    preview = session.state.preview
    assert cells(session, "age")["below 28"]["fitted"] == 1.5
    assert "north | south" in cells(session, "region")

    assert saved(session)["command"].startswith("tabserve promote tariff 2 --models")
    assert store.current("tariff") == 1
    run("train", "tariff", "--models", folder)
    for version in (2, 3):
        model = store.load("tariff", version)
        assert_is_previewed(model, preview)
        assert model.manifest.evaluation.scores == preview.judgement.evaluation.scores


def test_a_tariff_without_statements_stays_a_tariff(folder):
    session = opened(folder)
    change(session, "role", field="power", role="protected")
    preview = session.state.preview
    assert '+extends = "rating"' in session.difference()
    assert_is_previewed(Store(folder).load("tariff", saved(session)["version"]), preview)


def test_an_ignored_field_that_matters_is_the_worst_miss(folder):
    session = opened(folder)
    session.background.wait()
    worst, *others = session.overview()["misses"]
    assert (worst.fields, worst.is_clear) == (("parking",), True)
    assert not any(miss.is_clear for miss in others)
    observed = {label: cell["observed"] for label, cell in cells(session, "parking").items()}
    assert observed["garage"] / observed["street"] == pytest.approx(np.exp(-0.7), rel=0.15)


def test_an_unchanged_table_lies_on_the_live_one(folder):
    for cell in cells(opened(folder), "age").values():
        assert cell["live"] == pytest.approx(cell["fitted"], rel=1e-4)


def test_a_band_shows_its_claims_and_what_it_hides(folder):
    session = opened(folder)
    before = session.state.preview.totals.rate
    change(session, "bands", input="age", edges=[50])
    young, band = policies().filter(pl.col("age") < 50), cells(session, "age")["below 50"]
    assert band["events"] == young["claims"].sum()
    assert float(band["actual"]) == pytest.approx(young["claims"].sum() / young["years"].sum(), rel=0.01)

    finer = session.view().of("age")["tables"][0]["finer"]["cells"]
    under_28, over_28 = (np.mean([cell["observed"] for cell in some]) for some in (finer[:4], finer[6:14]))
    assert under_28 / over_28 == pytest.approx(np.exp(0.9), rel=0.2)
    assert finer[0]["fitted"] == pytest.approx(band["fitted"])

    session.background.wait()
    overview, after = session.overview(), session.state.preview.totals.rate
    moved = {name.text: last for name, _, last in overview["impact"].rows}
    assert moved["Held-out deviance"].limits == moved["Held-out Gini"].limits == "worse"
    assert moved["Largest fall"].text == f"{(after / before).min() - 1:+.1%}"
    assert moved["95th percentile"].text == f"{np.quantile(after, 0.95) / np.quantile(before, 0.95) - 1:+.1%}"
    assert overview["done"] == ["Edges of age: 50"]


def test_a_fixed_cell_follows_its_edge_and_goes_with_its_field(folder):
    session = opened(folder)
    change(session, "bands", input="age", edges=[28, 50])
    standing = cells(session, "age")["below 28"]["fitted"]
    change(session, "fix", table="age", cell=0, value=standing)
    change(session, "bands", input="age", edges=[25, 55])
    moved = cells(session, "age")["below 25"]
    assert (moved["fitted"], moved["fixed"]) == (standing, "fixed")

    change(session, "fix", table="age", cell=0, value=None)
    assert not session.state.project.spec.rating.fixed
    session.move(session.revision, -1)
    change(session, "role", field="age", role="ignored")
    assert not session.state.project.statements


def test_a_fixed_cell_is_not_spread_or_dropped_in_silence(folder):
    session = opened(folder)
    change(session, "bands", input="age", edges=[30, 45, 60])
    change(session, "fix", table="age", cell=3, value=cells(session, "age")["60 and over"]["fitted"] * 0.9)
    change(session, "bands", input="age", edges=[25, 30, 45])
    assert not session.state.project.spec.rating.fixed and "fixed = []" not in session.state.project.text
    assert session.overview()["remarks"][0].startswith("No longer fixed: 60 and over at ")


@pytest.mark.slow
def test_fixing_a_learned_group_where_it_stands_moves_no_other(tmp_path):
    table, generator = policies(), np.random.default_rng(1)
    town = generator.integers(0, 150, len(table))
    more = generator.poisson(table["years"] * generator.gamma(1, 1, 150)[town])
    table = table.with_columns(pl.col("claims") + more, town=pl.Series([f"town {each}" for each in town]))
    table.write_csv(tmp_path / "towns.csv")
    options = ["--exposure", "years", "--recipe", "rating", "--models", tmp_path / "models"]
    run("train", tmp_path / "towns.csv", "--target", "claims", *options)
    session = opened(tmp_path / "models", "towns")

    def factors():
        return sorted(cell["fitted"] for cell in cells(session, "town").values())

    def is_flattered():
        return any(each.topic == "Flattered scores" for each in session.overview()["questions"])

    learned, first = factors(), next(iter(cells(session, "town").values()))
    change(session, "fix", table="town", cell=0, value=first["fitted"])
    assert len(learned) > 2 and factors() == learned and is_flattered()
    saved(session)
    session = opened(tmp_path / "models", "towns")
    assert is_flattered()
    change(session, "fix", table="town", cell=0, value=None)
    assert factors() == learned and not is_flattered()


def test_freeing_a_cell_of_a_two_way_table_fits_it_again(folder):
    def crossed():
        return next(page for page in session.state.preview.book.pages if len(page.inputs) == 2)

    session = opened(folder)
    change(session, "pair", inputs=["age", "power"], is_used=True)
    fitted = crossed()
    change(session, "fix", table=fitted.name, cell=0, value=1.25)
    assert crossed().table.cells != fitted.table.cells
    change(session, "fix", table=fitted.name, cell=crossed().table.cells.index(1.25), value=None)
    assert crossed().table.cells == fitted.table.cells and not session.state.project.spec.rating.fixed


def test_a_two_way_table_that_is_fixed_at_no_effect_goes(folder):
    session = opened(folder)
    change(session, "pair", inputs=["age", "power"], is_used=True)
    for _ in range(100):
        if not (crossed := [page for page in session.state.preview.book.pages if len(page.inputs) == 2]):
            break
        place = np.argmax(np.array(crossed[0].table.cells) != 1)
        change(session, "fix", table=crossed[0].name, cell=int(place), value=1)
    assert not crossed and "dropped: age by power" in " ".join(session.overview()["remarks"])


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("fields.age.bands: no row has 'age' 9 and over.", "No row has 'age' 9 and over."),
        ("models/a/model.toml is invalid:\n  the spec: no field is an input", "No field is an input"),
        (
            "It fails with the cells (rating.fixed.0, rating.fixed.1). Lift the direction with --free 'a'.",
            "It fails with the cells. Lift the direction.",
        ),
    ],
)
def test_a_message_leaves_out_what_the_page_does_not_have(message, shown):
    assert for_the_page(message) == shown


def test_a_conflict_is_told_without_the_keys_of_the_spec(folder):
    session = opened(folder)
    change(session, "direction", field="power", direction="increasing")
    change(session, "bands", input="power", edges=[100, 150])
    change(session, "fix", table="power", cell=2, value=5)
    with pytest.raises(TabserveError, match=r"^'power' cannot be increasing, since [^()]+ is 9 and [^()]+$"):
        change(session, "fix", table="power", cell=0, value=9)


@pytest.mark.slow
def test_what_training_would_say_is_heard_before_saving(tmp_path):
    generator = np.random.default_rng(0)
    grade = generator.integers(0, 5, 6000)
    table = {"grade": np.array(list("ABCDE"))[grade], "noise": generator.normal(size=6000)}
    table["default"] = (generator.random(6000) < 0.01 * 1.8**grade).astype(int)
    pl.DataFrame(table).write_csv(tmp_path / "loans.csv")
    options = ["--target", "default", "--ignore", "grade", "--recipe", "rating", "--models", tmp_path / "models"]
    run("train", tmp_path / "loans.csv", *options, status=1)
    session = opened(tmp_path / "models", "loans")

    def heard():
        session.background.wait()
        overview = session.overview()
        now = {name.text: now.text for name, now, *_ in overview["impact"].rows}
        return now, {each.topic: each.text for each in overview["questions"]}

    assert "does not clearly beat a constant" in heard()[1]["Going live"] == session.overview()["bar_to_going_live"]
    change(session, "role", field="grade", role="input")
    now, asked = heard()
    assert "Going live" not in asked and "100% of the letters cite 'grade'" in asked["Fairness"]

    model = Store(tmp_path / "models").load("loans", saved(session)["version"])
    assert float(now["Threshold"]) == model.manifest.target.threshold < 0.5
    declined = model.score(session.state.preview.dataset.request(np.arange(6000))).columns["prediction"] == "1"
    assert now["Answered “default = 1”"] == f"{declined.mean():.1%}" != "0.0%"


def test_tables_that_come_and_go_are_named(folder):
    session = opened(folder)
    assert session.overview()["remarks"] == []
    change(session, "role", field="power", role="ignored")
    assert any("dropped" in words and "power" in words for words in session.overview()["remarks"])
    change(session, "role", field="parking", role="input")
    assert any("added" in words and "parking" in words for words in session.overview()["remarks"])


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--ignore", "age"]])
def test_an_age_in_credit_favours_the_old_by_any_way_into_the_model(tmp_path, options):
    table = policies(800).select("age", "power", default=pl.col("claims") > 0)
    table.cast({"default": int}).write_csv(tmp_path / "loans.csv")
    options = [*options, "--target", "default", "--adverse", "1", "--recipe", "rating"]
    run("train", tmp_path / "loans.csv", *options, "--models", tmp_path / "models")
    session = opened(tmp_path / "models", "loans")
    change(session, "role", field="age", role="ignored")
    change(session, "role", field="age", role="input")
    assert session.state.project.spec.fields["age"].monotone == "decreasing"
    for direction, stated in (("free", None), ("guess", "decreasing")):
        change(session, "direction", field="age", direction=direction)
        assert session.state.project.spec.fields["age"].monotone == stated
    for direction, stated in (("increasing", "increasing"), ("guess", None)):
        change(session, "direction", field="power", direction=direction)
        assert session.state.project.spec.fields["power"].monotone == stated


def test_a_refused_change_leaves_everything_as_it_was(folder):
    session = opened(folder)
    refused = {
        "No row has": {"kind": "bands", "input": "age", "edges": [30, 500]},
        "above 0": {"kind": "fix", "table": "age", "cell": 0, "value": 0},
        "no plain order": {"kind": "direction", "field": "region", "direction": "increasing"},
        "choose its type": {"kind": "role", "field": "holder", "role": "input"},
        "exposure": {"kind": "role", "field": "years", "role": "ignored"},
    }
    for cause, asked in refused.items():
        with pytest.raises(TabserveError, match=cause):
            change(session, **asked)
    assert (session.revision, session.has_changes) == (0, False)
    with pytest.raises(TabserveError, match="another tab"):
        session.move(7, -1)


@pytest.mark.parametrize("changed", ["models/tariff/model.toml", "policies.csv"])
def test_saving_stops_if_a_file_has_changed(folder, changed):
    session, path = opened(folder), folder.parent / changed
    change(session, "note", field="age", note="As filed")
    path.write_text(path.read_text() + "\n")
    with pytest.raises(TabserveError, match="changed on disk"):
        session.save(session.revision)
    assert "As filed" not in (folder / "tariff" / "model.toml").read_text()
    assert Store(folder).versions("tariff") == [1]


@pytest.mark.slow
def test_dates_many_levels_and_a_proxy(tmp_path):
    table, generator = policies(), np.random.default_rng(1)
    town = generator.integers(0, 300, len(table))
    table.with_columns(
        town=pl.Series([f"town {each}" for each in town]),
        licensed=pl.Series([date(2020, 1, 1) - timedelta(days=365 * int(age - 17)) for age in table["age"]]),
        sex=pl.Series(np.where(table["power"] + generator.normal(0, 20, len(table)) > 120, "m", "f")),
    ).drop("age").write_csv(tmp_path / "wide.csv")
    options = ["--exposure", "years", "--protect", "sex", "--shuffle", "--recipe", "rating"]
    run("train", tmp_path / "wide.csv", "--target", "claims", *options, "--models", tmp_path / "models")
    session = opened(tmp_path / "models", "wide")
    session.background.wait()
    assert [each.field for each in session.overview()["questions"] if each.topic == "Possible proxy"] == ["power"]
    assert not any(miss.is_clear for miss in session.overview()["misses"] if "town" in miss.fields)

    change(session, "bands", input="licensed", edges=["2009-01-01"])
    assert "2009-01-01 and over" in cells(session, "licensed")
    change(session, "merge", input="town", levels=["town 17", "town 170"])
    assert session.state.project.spec.fields["town"].groups == (("town 17", "town 170"),)
    assert all(cell["observed"] is None for cell in cells(session, "town").values())
    groups = {each.level: each.group for each in find_levels(session.state.preview, "town", "N 17", 30).levels}
    assert groups["town 17"] == groups["town 170"]


def test_a_blend_takes_roles_and_trains_when_asked(folder):
    run("train", "tariff", "--recipe", "linear", "--models", folder)
    session = opened(folder)
    with pytest.raises(TabserveError, match="no tables"):
        change(session, "bands", input="age", edges=[30])
    change(session, "role", field="parking", role="input")
    change(session, "direction", field="power", direction="increasing")
    assert {each.name: each.why for each in session.overview()["columns"]}["parking"] == "Used from the next training"
    assert saved(session)["version"] == 3
    assert cells(session, "parking")["garage"]["fitted"] < cells(session, "parking")["street"]["fitted"]
    assert Store(folder).load("tariff", 3).manifest.training.settings["learners"].keys() == {"linear"}
