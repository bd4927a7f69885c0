import itertools
import json
import pickle
import random

import polars as pl
import pytest

import tabserve
from tests.policy.frozen import LENDING, ROW, applicants, published

ONE_MODEL = '[models]\nrisk = "defaulted:1"\n'


def rule(when, decision, more=""):
    return f'[[rules]]\nwhen = "{when}"\ndecision = "{decision}"\nreason = "{when}"\n{more}\n'


def causes(answer):
    return {warning["field"]: warning["message"] for warning in answer["warnings"] if warning["code"] == "unscorable"}


def test_an_answer_is_made_of_the_models_own(store):
    answer = published(store, LENDING).predict(ROW | {"exposure": 0.5})
    risk = tabserve.load("defaulted", 1, models=store.root).predict(ROW)["probabilities"]["1"]
    frequency = tabserve.load("claims", models=store.root).predict(ROW | {"exposure": 0.5})["prediction"]
    cost = frequency * 100 + risk * 19.5
    assert answer == {
        "model": "lending",
        "version": 1,
        "decision": "approve",
        "outputs": {
            "cost": pytest.approx(cost, rel=1e-13),
            "premium": round(max(cost * 1.25, 15), 2),
            "tier": "high" if risk > 0.3 else "low",
        },
        "models": {
            "risk": {"model": "defaulted", "version": 1, "value": risk},
            "frequency": {"model": "claims", "version": 1, "value": frequency},
        },
        "rules": [],
        "adverse_reasons": [],
        "warnings": [],
    }


def test_a_policy_without_rules_has_only_outputs(store):
    policy = published(
        store, '[models]\nclass_of = "band"\n[outputs]\nfee = "10 + 5 * (class_of != \'low\')"\nflat = "1"'
    )
    band = tabserve.load("band", models=store.root).predict(ROW)["prediction"]
    for answer in policy.predict([ROW, ROW])["predictions"]:
        assert list(answer) == ["outputs", "models", "warnings"]
        assert answer["models"]["class_of"]["value"] == band
        assert answer["outputs"] == {"fee": 10 if band == "low" else 15, "flat": 1}
    assert policy.predict([])["predictions"] == []


def test_the_first_rule_decides_and_all_with_its_decision_give_reasons(store):
    rules = [
        rule("size > 50", "refer"),
        rule("size > 30", "decline", 'reason_code = 7\nreasons_from = "risk"'),
        rule("size > 20", "refer"),
        rule("owner", "decline", 'reasons_from = "risk"'),
    ]
    policy = published(store, 'otherwise = "approve"\n' + ONE_MODEL + "".join(rules))
    row = ROW | {"size": 40, "grade": "A"}
    answer = policy.predict(row)
    stated = [{"rule": 2, "code": "7", "message": "size > 30"}, {"rule": 4, "code": "rule_4", "message": "owner"}]
    assert (answer["decision"], answer["rules"]) == ("decline", [2, 3, 4])
    first, *of_model, last = answer["adverse_reasons"]
    assert [first, last] == stated
    assert {(reason["rule"], reason["model"]) for reason in of_model} == {(2, "risk")}
    assert len({reason["field"] for reason in of_model}) == len(of_model)


def test_a_gap_decides_nothing_that_depends_on_it(store):
    """Against every way of filling the gaps, for random lists of rules."""
    rng = random.Random(0)
    names = ["a", "b", "c"]
    fields = "".join(f'[fields.{name}]\ntype = "flag"\noptional = true\n' for name in names)
    rows = [dict(zip(names, cells, strict=True)) for cells in itertools.product([True, False, None], repeat=3)]
    for _ in range(6):
        decisions = rng.choices(["approve", "decline"], k=3)
        otherwise = rng.choice(["approve", "decline"])
        rules = "".join(map(rule, names, decisions))
        policy = published(store, f'otherwise = "{otherwise}"\n{ONE_MODEL}{fields}{rules}')
        for row, answer in zip(rows, policy.predict([ROW | row for row in rows])["predictions"], strict=True):
            fillings = itertools.product(*([True, False] if cell is None else [cell] for cell in row.values()))
            possible = {next(itertools.compress(decisions, filled), otherwise) for filled in fillings}
            assert answer["decision"] == (possible.pop() if len(possible) == 1 else "refer")
            assert bool(causes(answer)) == (answer["decision"] == "refer")
            assert bool(answer["adverse_reasons"]) or answer["decision"] != "decline"


def test_a_gap_is_named_and_an_output_without_a_value_is_null(store):
    outputs = '[outputs]\nyearly = "size / years"\n'
    policy = published(
        store, f'otherwise = "approve"\nunscorable = "decline"\n{ONE_MODEL}{outputs}' + rule("yearly > 9", "refer")
    )
    gap, zero = policy.predict([ROW | {"years": None}, ROW | {"years": 0}])["predictions"]
    assert (gap["decision"], zero["decision"]) == ("decline", "refer")
    assert gap["outputs"] == zero["outputs"] == {"yearly": None}
    assert gap["adverse_reasons"] == [
        {"code": "unscorable", "message": "Rule 1 cannot be decided: 'yearly' has no value."}
    ]
    assert "'yearly' cannot be computed: 'years' has no value." in json.dumps(gap["warnings"])


@pytest.mark.parametrize(("field", "value"), [("grade", "Z"), ("size", -5000), ("size", None), ("exposure", 1e6)])
def test_a_row_that_a_model_refuses(store, field, value):
    row = ROW | {field: value}
    policy = published(store, LENDING)
    good, answer = policy.predict([ROW, row], explain=True)["predictions"]
    assert policy.predict(row, explain=True) == policy.identity | answer
    assert (good["decision"], answer["decision"]) == ("approve", "refer")
    assert set(answer["outputs"].values()) == {answer["models"]["risk"]["value"]} == {None}
    assert list(causes(answer)) == [field] and len(answer["warnings"]) == 1

    with pytest.raises(tabserve.InvalidInput) as caught:
        published(store, LENDING.replace('unscorable = "refer"', "")).predict(row)
    assert [problem.msg for problem in caught.value.problems] == [causes(answer)[field]]


@pytest.mark.parametrize(
    "change", [{"size": "large"}, {"grade": []}, {"signed": "soon"}, {"arrears": 1.5}, {"sise": 1}]
)
def test_malformed_input_is_refused(store, change):
    policy = published(store, LENDING)
    for request in (ROW | change, [ROW, ROW | change]):
        with pytest.raises(tabserve.InvalidInput) as caught:
            policy.predict(request)
        assert [problem.loc[-1] for problem in caught.value.problems] == list(change)


@pytest.mark.parametrize("explain", [False, True])
def test_a_table_without_a_row_to_score(store, explain):
    policy = published(store, LENDING)
    for rows in (0, 1, 2):
        scored = policy.predict(applicants().slice(1, rows), explain=explain)
        assert scored["decision"].to_list() == ["refer", "decline"][:rows]
        spoilt = policy.predict(applicants().head(rows).with_columns(Size=pl.lit("large")), explain=explain)
        assert (spoilt["decision"].null_count(), spoilt["error"].null_count()) == (rows, 0)


def test_a_warning_of_both_models_comes_once_and_protected_fields_change_nothing(store):
    policy = pickle.loads(pickle.dumps(published(store, LENDING)))
    answer = policy.predict(ROW | {"town": "elsewhere"})
    assert [warning["code"] for warning in answer["warnings"]] == ["unseen_category"]
    by_column = {name.title(): cell for name, cell in ROW.items()}
    assert policy.predict(by_column | {"Town": "elsewhere", "Sex": [], "Loss": "x"}) == answer
