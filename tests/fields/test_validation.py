import datetime
import decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tabserve
from tests.helpers import MODELS

MPG = tabserve.load("auto-mpg", models=MODELS)


@pytest.fixture(scope="module")
def shop(models):
    return tabserve.load("shop", models=models)


def codes(answer):
    return [(warning["field"], warning["code"]) for warning in answer["warnings"]]


@pytest.mark.parametrize("cylinders", [4.0, "4", " 4.0 ", "4e0", np.int8(4), np.float32(4), decimal.Decimal(4)])
@pytest.mark.parametrize("origin", [3, 3.0, "3", "3.0", " japan "])
def test_spellings_of_a_value_mean_the_same(cylinders, origin):
    assert MPG.predict(MPG.example | {"cylinders": cylinders, "origin": origin}) == MPG.predict(MPG.example)


def test_key_order_and_ignored_fields_do_not_matter():
    assert MPG.predict(dict(reversed(MPG.example.items())) | {"name": ["any"]}) == MPG.predict(MPG.example)


def test_a_row_with_a_gap_scores_the_same_alone_and_in_a_batch():
    row = MPG.example | {"horsepower": None}
    alone = MPG.predict(row)
    assert codes(alone) == [("horsepower", "missing")]
    absent = {name: value for name, value in row.items() if value is not None}
    for batch in ([MPG.example, row], [MPG.example, absent], [absent, absent]):
        assert MPG.identity | MPG.predict(batch)["predictions"][1] == alone


def test_every_bad_field_and_row_is_named():
    rows = [MPG.example, MPG.example | {"weight": True, "origin": "Mars"}, MPG.example | {"cylinders": 4.5}]
    with pytest.raises(tabserve.InvalidInput) as refusal:
        MPG.predict(rows)
    assert [problem.loc for problem in refusal.value.problems] == [(1, "weight"), (1, "origin"), (2, "cylinders")]
    assert "one of USA (1), Europe (2), Japan (3)" in str(refusal.value)


ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just(10**400),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
)


@given(data=st.data(), value=ANYTHING)
def test_rows_and_batches_accept_and_refuse_alike(shop, data, value):
    row = shop.example | {data.draw(st.sampled_from([field.name for field in shop.manifest.fields])): value}
    try:
        alone = shop.predict(row)
    except tabserve.InvalidInput as refusal:
        with pytest.raises(tabserve.InvalidInput) as in_batch:
            shop.predict([shop.example, row])
        assert [p.msg for p in in_batch.value.problems] == [p.msg for p in refusal.problems]
    else:
        assert np.isfinite(alone["prediction"])
        assert shop.identity | shop.predict([shop.example, row])["predictions"][1] == alone


def test_codes_with_leading_zeros_and_words_for_nothing_are_categories(shop):
    def price(**changes):
        answer = shop.predict(shop.example | changes)
        assert answer["warnings"] == []
        return answer["prediction"]

    assert price(code="501") - price(code="00501") == pytest.approx(60, abs=15)
    assert price(code=501) == price(code="501")
    assert price(plan="Gold") - price(plan="None") == pytest.approx(80, abs=20)
    assert price(plan="NA") != price(plan="None")


def test_an_unseen_level_warns_only_where_levels_are_many(shop):
    assert codes(shop.predict(shop.example | {"city": "Atlantis"})) == [("city", "unseen_category")]
    with pytest.raises(tabserve.InvalidInput, match="Did you mean 'Gold'"):
        shop.predict(shop.example | {"plan": "Golds"})


def test_dates_carry_their_weekday_and_time_may_pass(shop):
    def answer(day):
        return shop.predict(shop.example | {"가입일": day})

    assert answer("2024-03-09")["prediction"] - answer("2024-03-06")["prediction"] == pytest.approx(50, abs=20)
    assert answer(datetime.date(2024, 3, 9)) == answer("2024-03-09")
    assert codes(answer("2024-12-20")) == []
    assert codes(answer("2424-03-09")) == [("가입일", "far_ahead")]
    assert codes(answer("1924-03-09")) == [("가입일", "out_of_range")]
    # 400 years later the calendar repeats, and any trend is held at the edge of the training range.
    assert answer("2824-03-09")["prediction"] == pytest.approx(answer("2424-03-09")["prediction"])
