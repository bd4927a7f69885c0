import html

import numpy as np
import polars as pl
import pytest

import tabserve
from tabserve.common.errors import TabserveError
from tabserve.model.model import Model
from tabserve.store import bundle

SPEC = """
[table]
path = "loans.csv"
time = "applied"
[target]
column = "outcome"
positive = "repaid"
adverse = "default"
threshold = 0.6
[fields]
applied = { type = "date" }
home = { type = "category" }
income = { title = "Yearly income" }
age_of_car = { reason = { low = "The car is too new.", high = "The car is too old." } }
arrears = { optional = true }
card_debt = { reason_code = 14 }
other_debt = { reason_code = 14 }
noise = {}
sex = { type = "category", role = "protected" }
"""


def loans(count=3000):
    """Most applicants rent, a car can be too old or too new, and defaults grow with time."""
    generator = np.random.default_rng(0)
    income, car, card, other, noise = generator.normal(size=(5, count)).round(2)
    rents, unknown = generator.random(count) < 0.7, generator.random(count) < 0.1
    time = np.linspace(0, 1, count)
    risk = 2.5 * rents - income + np.minimum(car**2, 3) + 0.7 * (card + other) + 2.5 * unknown + 2 * time - 5
    columns = {
        "applied": np.datetime64("2020-01-01") + (1000 * time).astype(int),
        "home": np.where(rents, "rent", "own"),
        "income": income,
        "age_of_car": car,
        "arrears": pl.Series(np.where(unknown, np.nan, generator.random(count).round(2)), nan_to_null=True),
        "card_debt": card,
        "other_debt": other,
        "noise": noise,
        "sex": np.where(rents, "f", "m"),
        "outcome": np.where(generator.logistic(size=count) < risk, "default", "repaid"),
    }
    return pl.DataFrame(columns)


TABLE = loans()
ROWS = TABLE.drop("outcome").with_columns(pl.col("applied").cast(pl.String)).to_dicts()


def trained(folder, spec):
    (folder / "loans").mkdir()
    (folder / "loans" / "model.toml").write_text(spec)
    TABLE.write_csv(folder / "loans" / "loans.csv")
    return tabserve.train(folder / "loans" / "loans.csv", name="loans", recipe="trees", models=folder, quiet=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("reasons")


@pytest.fixture(scope="module")
def model(folder):
    return trained(folder, SPEC)


@pytest.fixture(scope="module")
def declines(model):
    answers = model.predict(ROWS, explain=True)["predictions"]
    assert all(("adverse_reasons" in answer) == (answer["prediction"] == "default") for answer in answers)
    return [(row, answer) for row, answer in zip(ROWS, answers, strict=True) if "adverse_reasons" in answer]


def share_cited(declines, code, where=lambda row: True):
    codes = [[reason["code"] for reason in answer["adverse_reasons"]] for row, answer in declines if where(row)]
    return np.mean([code in own for own in codes])


def test_every_decline_has_reasons_and_none_is_trivial(declines):
    for _, answer in declines:
        harm = [-reason["effect"] for reason in answer["adverse_reasons"]]
        assert 1 <= len(harm) <= 4
        assert harm == sorted(harm, reverse=True)
        assert harm[-1] >= 0.199 * harm[0] > 0
        assert answer["compared_with"] == "approved"
        assert answer["baseline"] > answer["threshold"]


def test_the_commonest_value_is_cited_and_noise_time_and_sex_are_not(declines):
    assert share_cited(declines, "home", lambda row: row["home"] == "rent") > 0.95
    assert share_cited(declines, "home", lambda row: row["home"] == "own") == 0
    assert share_cited(declines, "noise") < 0.05
    assert share_cited(declines, "applied") == share_cited(declines, "sex") == 0


def test_a_message_says_which_way_the_value_fell_short(declines):
    values = {}
    for _, answer in declines:
        for reason in answer["adverse_reasons"]:
            values.setdefault(reason["message"], []).append(reason["value"])
    assert max(values["The car is too new."]) < 0 < min(values["The car is too old."])
    assert set(values["Arrears were not given."]) == {None}
    assert "Yearly income is too low." in values and "Yearly income is too high." not in values


def test_fields_with_one_code_are_one_reason(declines):
    for _, answer in declines:
        effects = {reason["field"]: reason["effect"] for reason in answer["reasons"]}
        shared = [reason for reason in answer["adverse_reasons"] if reason["code"] == "14"]
        assert len(shared) <= 1
        for reason in shared:
            assert reason["effect"] == pytest.approx(effects["card_debt"] + effects["other_debt"], abs=1e-9)
            assert reason["field"] == min(["card_debt", "other_debt"], key=effects.get)
    assert share_cited(declines, "14") > 0.3


def test_a_cited_field_stands_in_for_another(model, folder):
    stored = bundle.read(folder / "loans" / "versions" / "1")
    changes = {"home": {"cite": "income"}}
    fields = [field.model_copy(update=changes.get(field.name, {})) for field in model.fields]
    citing = Model(stored.manifest.model_copy(update={"fields": fields}), stored.tensors)
    row = ROWS[-1] | {"home": "rent", "income": 0, "age_of_car": 0.5, "arrears": None}
    (answer,) = citing.score(citing.check.row(row), explain=True).answers()
    effects = {reason["field"]: reason["effect"] for reason in answer["reasons"]}
    reasons = {reason["field"]: reason for reason in answer["adverse_reasons"]}
    assert "home" not in reasons
    assert reasons["income"]["message"] == "Yearly income is unfavourable."
    assert reasons["income"]["effect"] == pytest.approx(effects["home"] + effects["income"], abs=1e-9)


@pytest.mark.parametrize("cited", ["sex", "applied", "incme", "noise"])
def test_only_an_ordinary_input_can_be_cited(tmp_path, cited):
    with pytest.raises(TabserveError, match=f"'noise' cannot cite '{cited}'"):
        trained(tmp_path, SPEC.replace("noise = {}", f'noise = {{ cite = "{cited}" }}'))


def test_one_who_is_behind_the_average_in_nothing_is_compared_with_the_best(model):
    good = {"home": "own", "income": 0.6, "age_of_car": 0, "card_debt": -2.5, "other_debt": -2.5}
    rows = [ROWS[-1] | good | {"arrears": step / 10, "noise": step / 5 - 1} for step in range(10)]
    predictions = model.score(model.check.rows(rows), explain=True)
    assert set(predictions.columns["prediction"]) == {"repaid"}
    firsts = [reasons[0]["message"] for reasons in predictions.reasons.adverse(range(10))]
    assert firsts == ["Yearly income is too low."] * 10


def test_a_scored_table_has_each_code_beside_its_message(model, declines):
    rows, answers = zip(*declines[:50], strict=True)
    scored = model.predict(pl.DataFrame(list(rows)), explain=True)
    names = [f"{prefix}_{rank}" for rank in range(1, 5) for prefix in ("reason", "reason_code")]
    assert [name for name in scored.columns if name.startswith("reason")] == names
    for cells, answer in zip(scored.select(names).rows(), answers, strict=True):
        expected = [reason[key] for reason in answer["adverse_reasons"] for key in ("message", "code")]
        assert [cell for cell in cells if cell] == expected


def test_the_bundle_holds_quantiles_of_the_approved_and_no_row(model):
    columns = model.encode(model.check.rows(list(ROWS)))
    approved = columns[[answer["prediction"] == "repaid" for answer in model.predict(ROWS)["predictions"]]]
    assert model.reference.mean(axis=0) == pytest.approx(approved.mean(axis=0), abs=0.03)
    assert (model.reference[:, None, 2:8] == columns[None, :, 2:8]).sum(axis=2).max() < 5


def test_the_report_counts_each_wording(model):
    section = html.unescape(model.report.decode()).split("How often each reason is given")[1].split("</table>")[0]
    assert "of the table's rows whose answer is “default”" in section
    assert all(wording in section for wording in ("Home is “rent”.", "The car is too new.", "The car is too old."))
