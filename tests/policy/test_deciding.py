"""A policy decides as it is written, and says why."""

import numpy as np
import polars as pl
import pytest

import tabserve
from tabserve.policy.conventions import Conventions
from tabserve.policy.file import PolicyError, PolicyFile
from tabserve.policy.policy import Policy
from tabserve.store.folder import Store
from tests.helpers import run
from tests.policy.frozen import published, write_policy

HEAD = 'otherwise = "approve"\nunscorable = "refer"\n[models]\nrisk = "credit"\n[fields.amount]\nexample = 100\n'
SAFE = {"income": 70_000, "debt": 12, "amount": 1000}
RISKY = {"income": 22_000, "debt": 29, "amount": 1000}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """`credit` is the probability of a yes that is good, and `graded` has words for its classes."""
    generator, count = np.random.default_rng(0), 1500
    income, debt = generator.uniform(20_000, 80_000, count).round(), generator.uniform(0, 30, count).round(1)
    is_bad = generator.logistic(0.3 + (debt - 15) / 6 - (income - 50_000) / 12_000) > 0
    table = pl.DataFrame({"income": income, "debt": debt})
    folder = tmp_path_factory.mktemp("deciding")
    common = {"recipe": "linear", "models": folder, "quiet": True}
    tabserve.train(table.with_columns(repaid=~is_bad * 1), "repaid", name="credit", **common)
    tabserve.train(table.with_columns(outcome=np.where(is_bad, "Bad", "Good")), "outcome", name="graded", **common)
    return Store(folder)


def rule(when, decision="decline", more='reasons_from = "risk"'):
    return f'[[rules]]\nwhen = "{when}"\ndecision = "{decision}"\n{more}\n'


def codes(answer):
    return [reason["code"] for reason in answer["adverse_reasons"]]


def test_the_adverse_class_is_positive_unless_the_labels_are_yes_and_no(store):
    assert store.load("graded").family.target.labels == ["Good", "Bad"]
    assert store.load("credit").family.target.labels == ["0", "1"]


@pytest.mark.parametrize("model", ["credit", "graded"])
def test_adverse_is_the_bad_outcome_and_a_decline_has_its_reasons_unasked(store, model):
    text = HEAD.replace("credit", model) + "[constants]\ncut = 0.7\n" + rule("risk.adverse >= cut")
    policy = published(store, text + rule("risk.adverse >= 0.2", "refer"))
    safe, middling, risky = policy.predict([SAFE, SAFE | {"income": 48_000}, RISKY])["predictions"]
    assert [each["decision"] for each in (safe, middling, risky)] == ["approve", "refer", "decline"]
    assert (codes(safe), codes(middling)[0], set(codes(risky))) == ([], "income", {"income", "debt"})
    assert risky["adverse_reasons"] == policy.predict(RISKY, explain=True)["adverse_reasons"]


@pytest.mark.parametrize(
    "text",
    [
        HEAD + rule("risk >= 0.3"),
        HEAD + rule("risk.adverse < 0.3 and debt > 20"),
        HEAD + '[outputs]\nloss = "risk * amount"\n' + rule("loss > 250000"),
        HEAD.replace("approve", "decline") + rule("risk < 0.1", "approve", ""),
        HEAD.replace("approve", "refer") + rule("risk < 0.1", "approve", ""),
    ],
)
def test_a_rule_that_declines_as_the_risk_falls_is_refused(store, text):
    with pytest.raises(PolicyError, match=r"line \d+: This rule .* repaid is 1, .*risk\.adverse"):
        published(store, text)


@pytest.mark.parametrize(
    "rules",
    [
        rule("risk < 0.7"),
        rule("0.3 <= risk.adverse < 0.6"),
        rule("risk.adverse >= 0.6") + rule("risk.adverse < 0.6 and amount > 5000"),
        rule("risk.adverse > 0.9", "refer", "") + rule("debt > 20"),
        rule("amount * risk.adverse > 0.01 * income"),
    ],
)
def test_other_rules_on_the_risk_are_published(store, rules):
    assert published(store, HEAD + rules).predict(SAFE)["decision"] == "approve"


def test_a_misspelt_attribute_and_a_constant_in_quotes_are_refused(store):
    with pytest.raises(PolicyError, match=r"Did you mean 'risk\.adverse'"):
        published(store, HEAD + rule("risk.advers > 0.3"))
    with pytest.raises(PolicyError, match=r"line 8: constants\.cut"):
        published(store, HEAD + '[constants]\ncut = "0.3"\n' + rule("risk.adverse > cut"))


@pytest.mark.parametrize("when", ["risk.adverse >= 0.7 or amount > 50000", "loss > 1500"])
def test_a_low_risk_that_is_declined_for_another_cause_does_not_cite_the_model(store, when):
    text = HEAD + '[outputs]\nloss = "risk.adverse * amount"\n' + rule(when)
    policy = published(store, text)
    large, risky, both = SAFE | {"amount": 90_000}, RISKY | {"amount": 2000}, RISKY | {"amount": 90_000}
    answers = policy.predict([large, risky, both])["predictions"]
    assert [set(codes(each)) for each in answers] == [{"rule_1"}, {"income", "debt"}, {"rule_1", "income", "debt"}]
    assert answers[0]["adverse_reasons"][0]["message"] == "The conditions for approval are not met: Amount."
    assert policy.predict(large, explain=True)["adverse_reasons"] == answers[0]["adverse_reasons"]

    write_policy(store, text)
    assert "another cause than their model: 1" in run("publish", "lending", "--models", store.root).stdout
    worded = published(store, text + 'reason = "It is too much."\nreason_code = "K2"')
    answers = worded.predict([large, risky, both])["predictions"]
    assert [set(codes(each)) for each in answers] == [{"K2"}, {"income", "debt"}, {"K2", "income", "debt"}]


@pytest.mark.parametrize("own", ['reason = "Debt is too high."', 'reason = "Too much."\nreason_code = "debt"'])
def test_a_letter_gives_no_reason_twice(store, own):
    text = HEAD.replace("[fields", 'again = "credit"\n[fields') + rule("risk.adverse >= 0.7")
    text += rule("debt > 25", more=own) + rule("again.adverse >= 0.7", more='reasons_from = "again"')
    reasons = published(store, text).predict(RISKY)["adverse_reasons"]
    assert [(reason["rule"], reason.get("field")) for reason in reasons] == [(1, "income"), (2, None)]


def test_not_approved_is_no_approval(store):
    text = HEAD.replace("refer", "not approved") + rule("debt > 25", "not approved", "")
    policy = published(store, text)
    assert policy.details()["policy"]["approvals"] == ["approve"]
    assert policy.predict(SAFE | {"income": None})["decision"] == "not approved"


def test_a_strict_cut_off_cites_the_model_even_for_a_low_risk(store):
    policy = published(store, HEAD + rule("risk.adverse > 0.001 and amount > 500 or debt > 29"))
    assert set(codes(policy.predict(SAFE))) <= {"income", "debt"} and codes(policy.predict(SAFE))


def test_a_rule_that_needs_no_model_decides_a_row_that_the_model_refuses(store):
    high = rule("debt > 25", more='reason = "Too much debt."')
    rules = rule("amount < 10", "approve", "") + rule("risk.adverse >= 0.7") + high
    policy = published(store, HEAD + '[outputs]\nfee = "amount / 100"\n' + rules)
    rows = [SAFE | {"debt": 6500}, SAFE | {"income": None}, SAFE | {"income": None, "amount": 5}]
    declined, *referred = policy.predict(rows)["predictions"]
    assert (declined["decision"], declined["rules"], codes(declined)) == ("decline", [3], ["rule_3"])
    assert (declined["outputs"], declined["warnings"][0]["code"]) == ({"fee": None}, "unscorable")
    assert [each["decision"] for each in referred] == ["refer", "refer"]

    open_above = published(store, HEAD + rule("risk.adverse < 0.01", "fast track", "") + high)
    assert open_above.predict(rows[0])["decision"] == "refer"


@pytest.mark.parametrize("row", [{}, {"income": None, "debt": None}])
def test_a_row_without_a_value_is_malformed(store, row):
    policy = published(store, HEAD.replace("example = 100", "optional = true") + rule("risk.adverse >= 0.7"))
    for request in (row, [SAFE, row]):
        with pytest.raises(tabserve.InvalidInput, match="income"):
            policy.predict(request)


def test_a_table_has_at_most_ten_reasons_columns_and_loses_no_reason(store):
    rules = "".join(rule(f"amount > {limit}", more=f'reason = "Over {limit}."') for limit in range(12))
    scored = published(store, HEAD + rules).predict(pl.DataFrame([SAFE]))
    assert "reason_11" not in scored.columns
    assert scored.select("reason_9", "reason_10").row(0) == ("Over 8.", "Over 9. Over 10. Over 11.")


def test_a_version_from_before_format_4_keeps_its_answers(store):
    rules = rule("amount > 0.7 * min(income, 9,000) + 0.7 * income", more='reason = "Over."') + rule("risk < 0.3")
    file = PolicyFile((HEAD + rules).encode())
    old = Policy(file, {"risk": store.load("credit")}, {"risk": {}}, Conventions())
    income = next(value for value in range(50_000, 40_000, -10) if value * 7 // 10 > 0.7 * value)
    at_limit = SAFE | {"income": income, "amount": income * 7 // 10}
    rows = [at_limit, RISKY, at_limit | {"debt": 6500}]
    answers = old.score(old.check.rows(rows)).answers()
    assert [(each["decision"], codes(each)) for each in answers] == [
        ("decline", ["rule_1"]),
        ("decline", []),
        ("refer", []),
    ]
    new = published(store, HEAD + rules.replace("min(income, 9,000)", "0"))
    assert new.predict(at_limit)["decision"] == "approve"
