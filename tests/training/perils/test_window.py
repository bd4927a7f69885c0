"""Cover on days whose claims are not in the extract."""

from datetime import date

import numpy as np
import polars as pl
import pytest

import tabserve
from tabserve import TabserveError

ROWS = 3000
GENERATOR = np.random.default_rng(0)
STARTS = np.datetime64("2023-01-01") + GENERATOR.integers(0, 730, ROWS)
CITY = np.arange(ROWS) % 2 == 0
POLICIES = pl.DataFrame({"no": range(ROWS), "start": STARTS, "end": STARTS + 364, "city": CITY})
OWNERS = np.repeat(np.arange(ROWS), GENERATOR.poisson(np.where(CITY, 1.5, 0.5)))
CLAIMS = pl.DataFrame(
    {
        "no": OWNERS,
        "loss_date": STARTS[OWNERS] + GENERATOR.integers(0, 365, len(OWNERS)),
        "paid": GENERATOR.gamma(25, 4, len(OWNERS)),
    }
)
OF_2024 = CLAIMS.filter(pl.col("loss_date").dt.year() == 2024)


@pytest.fixture
def train(tmp_path):
    def train(policies, claims, stated="", **options):
        if stated:
            spec = tmp_path / "m" / "model.toml"
            spec.write_text(spec.read_text().replace("[claims]\n", f"[claims]\n{stated}\n"))
        options |= {"on": "no", "name": "m", "recipe": "rating", "models": tmp_path, "quiet": True}
        return tabserve.train(policies, "paid", claims=claims, **options)

    return train


def mean_premium(model):
    return np.mean([model.predict({"city": city})["outputs"]["risk_premium"] for city in (True, False)])


def test_only_cover_within_the_extract_is_exposure(train):
    with pytest.raises(TabserveError, match=r"(?s)2\d% .* before .* 2\d% .* after .*since = 2024-01-01 and until"):
        train(POLICIES, OF_2024)
    assert mean_premium(train(POLICIES, OF_2024, "since = 2024-01-01\nuntil = 2024-12-31")) == pytest.approx(100, 0.06)
    with pytest.raises(TabserveError, match=r"beyond \[claims\] since"):
        train(POLICIES, CLAIMS)


def test_a_column_of_exposure_must_be_earned(train):
    valued = date(2024, 12, 31)
    known = CLAIMS.filter(pl.col("loss_date") <= valued)
    with pytest.raises(TabserveError, match="the exposure that it earned"):
        train(POLICIES.with_columns(exposure=1.0), known)
    with pytest.raises(TabserveError, match="the exposure that it earned"):
        train(POLICIES.with_columns(exposure=1.0), known, f"until = {valued}")
    earned = ((valued - pl.col("start")).dt.total_days() + 1).clip(upper_bound=365) / 365
    assert mean_premium(train(POLICIES.with_columns(exposure=earned), known)) == pytest.approx(100, 0.06)


def test_a_peril_that_is_slow_to_come_in_is_asked_about(train):
    is_injury, is_late = pl.int_range(pl.len()) % 20 == 0, pl.Series(STARTS[OWNERS] >= np.datetime64("2024-01-01"))
    claims = CLAIMS.with_columns(peril=pl.when(is_injury).then(pl.lit("injury")).otherwise(pl.lit("damage")))
    report = train(POLICIES, claims.filter(~(is_injury & is_late)), peril="peril").report.decode()
    assert "Question on m-injury-frequency: 2024 is" in report and "Question on m-damage" not in report
