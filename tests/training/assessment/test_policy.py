import json

import polars as pl
import pytest

from tests.helpers import run
from tests.policy.frozen import LENDING, applicants, copy_frozen, published

NEVER = '[[rules]]\nwhen = "size < 0"\ndecision = "refer"\n'


def test_the_figures_are_those_of_the_scored_table(tmp_path):
    store = copy_frozen(tmp_path / "models")
    row = pl.int_range(pl.len())
    table = applicants().with_columns(
        Owner=pl.when(row == 9).then(pl.lit("perhaps")).otherwise(pl.col("Owner").cast(str)),
        Defaulted=pl.when(row % 10 > 0).then("Defaulted"),
    )
    table.write_csv(tmp_path / "table.csv")
    scored = published(store, LENDING + NEVER).predict(table).filter(pl.col("error").is_null())
    command = ["evaluate", "lending", tmp_path / "table.csv", "--models", store.root]

    (figures,) = json.loads(run(*command, "--json").stdout)["versions"]
    assert (figures["rows"], figures["left_out"], figures["never_hold"]) == (len(table) - 1, 1, [5])
    for (decision,), rows in scored.group_by("decision"):
        stated = figures["decisions"][decision]
        assert stated["share"] == pytest.approx(len(rows) / len(scored))
        assert stated["totals"]["premium"] == pytest.approx(rows["premium"].sum())
        assert stated["bad_rates"] == {"Defaulted is 1": pytest.approx(rows["Defaulted"].mean())}
    for (sex,), rows in scored.group_by("Sex"):
        assert figures["groups"]["Sex"][sex]["shares"]["approve"] == (rows["decision"] == "approve").mean()
    held = scored["rules"].drop_nulls().str.split(" ")
    assert figures["rules"][1]["holds"] == held.list.contains("2").sum()
    assert figures["rules"][1]["decides"] == (held.list.first() == "2").sum()

    shown = run(*command).stdout
    for words in ("Rules that never hold: 5.", "Bad rate", "By Sex", "Mean premium", "no output: 3", "is on line 11"):
        assert words in shown
