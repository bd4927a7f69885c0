"""A simulated book, from its two tables to a premium that is live."""

import numpy as np
import polars as pl
import pytest

import tabserve
from benchmarks.simulated.books import AS_OF, INFLATION, REPORTED, THEFT_COVER, simulated_book, true_premiums
from tabserve import TabserveError
from tests.helpers import lines_seen, run

OPTIONS = {"on": "policy_id", "target": "amount", "peril": "cover", "name": "motor", "recipe": "rating", "quiet": True}
LEVEL = {"develop": {2024: 1 / REPORTED}, "trend": 100 * INFLATION, "as_of": AS_OF}
pytestmark = pytest.mark.filterwarnings("ignore:Claims that match no policy")


@pytest.fixture(scope="module")
def book():
    return simulated_book(9000, seed=0)


@pytest.fixture(scope="module")
def folder(book, tmp_path_factory):
    folder = tmp_path_factory.mktemp("premium")
    book.policies.write_csv(folder / "policies.csv")
    book.claims.write_csv(folder / "claims.csv")
    options = OPTIONS | {"claims": folder / "claims.csv", "unmatched": "load", "models": folder / "models"}
    with pytest.raises(TabserveError, match=r"In 2024, 'claims' is \d+% below.*\n.*--develop 2024=FACTOR"):
        tabserve.train(folder / "policies.csv", **options)
    with (folder / "models" / "motor" / "model.toml").open("a") as spec:
        spec.write(f"\n[claims.cover]\ntheft = '{THEFT_COVER}'\n")
    tabserve.train(folder / "policies.csv", **options | LEVEL)
    return folder


def load(folder, name="motor", version=None):
    return tabserve.load(name, version, models=folder / "models")


def test_the_premium_is_near_the_true_cost_and_no_policy_is_refused(book, folder):
    with pytest.warns(match="exposure"):
        scored = load(folder).predict(book.policies)
    assert scored["error"].is_null().all()
    # With 3,000 claims, two standard errors are 5%.
    assert scored["risk_premium"].sum() == pytest.approx(true_premiums(book.policies).sum(), rel=0.06)
    parts = scored.select(pl.sum_horizontal("damage_premium", "glass_premium", "theft_premium")).to_series()
    assert np.allclose(scored["risk_premium"], parts)
    assert (
        scored.filter(package="basic")["theft_premium"].max()
        == 0
        < scored.filter(package="full")["theft_premium"].min()
    )
    assert scored["glass_severity"].n_unique() == 1 < scored["damage_severity"].n_unique()


def test_all_parts_accept_the_same_rows(folder):
    parts = load(folder).models.values()
    contracts = {tuple((field.accepts, field.optional, field.range) for field in part.inputs) for part in parts}
    assert len(parts) == 6 and len(contracts) == 1


def test_one_report_covers_the_whole_and_outlives_a_new_loading(folder):
    with (folder / "models" / "motor" / "policy.toml").open("a") as policy:
        policy.write('gross_premium = "round(risk_premium / 0.65, 2)"\n')
    run("publish", "motor", "--promote", cwd=folder)
    report = load(folder).report.decode()
    for part in (
        "Reconciliation",
        "Of those, capped",
        "Developed",
        "Trended",
        "Base rates",
        "Lift by",
        "gross_premium",
    ):
        assert part in report


@pytest.mark.slow
def test_a_part_is_edited_as_any_tariff_and_a_retrain_keeps_that_and_the_loadings(folder):
    run("export", "motor-glass-frequency", "-o", "glass.csv", cwd=folder)
    cells = pl.read_csv(folder / "glass.csv", infer_schema=False)
    is_north = pl.col("levels").eq_missing("north")
    cells.with_columns(factor=pl.when(is_north).then(pl.lit("1.2")).otherwise("factor")).write_csv(folder / "glass.csv")
    assert "expected total goes from" in run("import", "motor-glass-frequency", "glass.csv", cwd=folder).stdout
    run("import", "motor-glass-frequency", "glass.csv", "--refit", cwd=folder)
    with (folder / "models" / "motor" / "policy.toml").open("a") as policy:
        policy.write('with_tax = "1.12 * risk_premium"\n')

    printed = run("train", "motor", "--toward", 1, cwd=folder).stdout
    assert "Against the live version" in printed and "not live yet" in printed
    assert "Reconciliation" in printed and "match no policy" in printed and lines_seen(printed) <= 25
    new = load(folder, version=max(int(path.name) for path in (folder / "models" / "motor" / "versions").iterdir()))
    north = new.predict(new.example | {"region": "north"}, explain=True)
    factors = {(reason["model"], reason["field"]): reason["factor"] for reason in north["reasons"]}
    assert factors["glass_frequency", "region"] == 1.2
    assert north["outputs"]["with_tax"] == pytest.approx(1.12 * north["outputs"]["risk_premium"])


def test_other_policies_need_their_own_claims(book, folder):
    book.policies.head(5000).write_csv(folder / "fewer.csv")
    with pytest.raises(TabserveError, match="name those too, with --claims"):
        tabserve.train(folder / "fewer.csv", name="motor", models=folder / "models")


def test_frames_without_perils_or_dates_keep_the_total(tmp_path):
    generator = np.random.default_rng(0)
    born = np.datetime64("1960-01-01") + generator.integers(0, 14_000, 3000)
    policies = pl.DataFrame({"no": range(3000), "city": generator.random(3000) < 0.5, "born": born, "exposure": 0.5})
    policies = policies.with_columns(
        power=pl.when(pl.col("no") > 3).then(pl.col("no") % 9), discount=1 - pl.col("no") % 2 / 5
    )
    rows = np.repeat(np.arange(3000), generator.poisson(0.1 * (1 + policies["city"].to_numpy())))
    claims = pl.DataFrame({"No": rows.astype(str), "paid": generator.gamma(2, 500, len(rows))}).to_pandas()
    options = {"on": "no", "offset": "discount", "name": "m", "recipe": "linear", "models": tmp_path, "quiet": True}
    premium = tabserve.train(policies, "paid", claims=claims, **options)
    assert premium.predict(policies)["risk_premium"].sum() == pytest.approx(claims["paid"].sum(), rel=0.01)
