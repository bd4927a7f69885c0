import re
import tomllib

import polars as pl
import pytest

import tabserve
from tabserve.common.errors import TabserveError
from tabserve_training.revision.threshold import Wish, choose_threshold, store_with_threshold
from tests.helpers import from_csv, run, to_csv


def decided(card, loans, wish, data=None):
    base = card.load("card", 1)
    chosen = choose_threshold(card, base, wish, data)
    version = store_with_threshold(card, base, chosen.threshold, chosen.effect)
    scored = tabserve.load("card", version, models=card.root).predict(loans)
    return chosen, scored.with_columns(approved=pl.col("prediction") == "no")


@pytest.mark.parametrize("percent", [60, 80, 95])
def test_a_cut_off_by_approval_rate_approves_that_share_and_says_their_bad_rate(card, loans, percent):
    chosen, scored = decided(card, loans, Wish(approve=percent))
    assert scored["approved"].mean() == pytest.approx(percent / 100, abs=0.01)
    share, bad_rate = map(float, re.findall(r"([\d.]+)%", chosen.effect))
    assert share == pytest.approx(100 * scored["approved"].mean(), abs=0.06)
    assert bad_rate == pytest.approx(100 * (scored.filter("approved")["defaulted"] == "yes").mean(), abs=0.7)
    assert f"or {scored.filter('approved')['points'].min():.0f} points and up" in chosen.effect


@pytest.mark.parametrize("points", [520, 531])
def test_a_cut_off_in_points_approves_that_score_and_none_below(card, loans, points):
    chosen, scored = decided(card, loans, Wish(points=points))
    assert scored["approved"].equals(scored["points"] >= points, check_names=False)
    assert f"{points} points and up" in chosen.effect


def test_a_cut_off_by_money_is_where_a_loan_breaks_even(card, loans):
    chosen, _ = decided(card, loans, Wish(gain="0.15 * loan_amount", loss="0.6 * `Loan Amount`"))
    assert chosen.threshold == pytest.approx(0.15 / 0.75, abs=0.01)


def test_other_applicants_set_the_approval_rate(card, loans, tmp_path):
    riskier = loans.filter(pl.col("debt") > 0.5).drop("defaulted")
    riskier.write_csv(tmp_path / "applicants.csv")
    _, scored = decided(card, riskier, Wish(approve=70), tmp_path / "applicants.csv")
    assert scored["approved"].mean() == pytest.approx(0.7, abs=0.015)


@pytest.mark.parametrize(
    ("wish", "cause"),
    [
        (Wish(approve=0.8), "such as 80"),
        (Wish(points=60_000), "off this card's scale"),
        (Wish(probability=560), "--points takes a score"),
        (Wish(gain="amout", loss="1"), "The formula of --gain is invalid"),
        (Wish(gain="", loss="1"), "The formula is empty"),
        (Wish(gain="1", loss="defaulted"), "the target"),
        (Wish(gain="1", loss="-5"), "as a positive amount"),
        (Wish(gain="0", loss="5"), "no threshold is expected to make a profit"),
    ],
)
def test_a_wish_that_cannot_be_met_says_why(card, wish, cause):
    with pytest.raises(TabserveError, match=cause):
        choose_threshold(card, card.load("card"), wish, None)


def test_a_cut_off_that_needs_training_names_the_cards_recipe(card):
    with pytest.raises(TabserveError, match=r"tabserve train card --recipe rating --threshold 0\.01"):
        store_with_threshold(card, card.load("card"), 0.01)


def test_the_spec_changes_only_with_promote(card):
    spec = card.folder("card") / "model.toml"
    before = spec.read_text()
    assert "Their bad rate is" in run("threshold", "card", "--approve", 70, "--models", card.root).stdout
    assert spec.read_text() == before
    run("threshold", "card", 0.25, "--promote", "--models", card.root)
    assert tomllib.loads(spec.read_text())["target"]["threshold"] == 0.25


def test_the_reports_formula_and_figures_are_those_of_the_answers(card, loans):
    scored = tabserve.load("card", models=card.root).predict(loans)
    page = card.load("card").report.decode()
    even, doubling = map(float, re.search(r"2 \^ \(\(points − ([\d.]+)\) / ([\d.]+)\)", page).groups())
    by_hand = 1 / (1 + 2 ** ((scored["points"].to_numpy() - even) / doubling))
    assert by_hand == pytest.approx(scored["probability_yes"].to_numpy(), rel=1e-5)

    renters = loans.filter(home="rent")["defaulted"]
    goods, bads = ((renters == label).sum() / (loans["defaulted"] == label).sum() for label in ("no", "yes"))
    line = re.search(r'<th>rent</th><td data-label="Accounts">.*?</tr>', page, re.DOTALL)[0]
    accounts, _, bad_rate, evidence = re.findall(r">([-\d.,%]+)</td>", line)
    assert (accounts, bad_rate) == (f"{len(renters):,}", f"{(renters == 'yes').mean():.1%}")
    assert float(evidence) == pytest.approx(pl.Series([goods / bads]).log().item(), abs=1e-3)
    auc = card.load("card").manifest.evaluation.scores["auc"].mean
    assert float(re.search(r"<th>Gini</th><td[^>]*>([\d.]+)", page)[1]) == pytest.approx(2 * auc - 1, abs=0.02)


def test_the_report_marks_points_that_run_against_the_evidence(card):
    mark = "Its points run against its WoE"
    assert mark not in card.load("card").report.decode()
    file = card.root / "card.csv"
    run("export", "card", "-o", file, "--models", card.root)
    lines = from_csv(file.read_text())
    file.write_text(to_csv([line | {"points": 40} if line["levels"] == "rent" else line for line in lines]))
    run("import", "card", file, "--models", card.root)
    assert card.load("card", 2).report.decode().count(mark) == 1
