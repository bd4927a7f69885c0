import tomllib

import pytest

from tabserve import TabserveError
from tabserve_training.data.claims.perils import Peril
from tabserve_training.perils.policy_file import policy_text

OWN = '# agreed\ngross = "risk_premium / 0.7"  # with commission\n\n[constants]\nfee = 20\n'


def written(text, *names, cover=None):
    return policy_text(
        text, "m", "Motor", [Peril(name, (name,), None, cover if name == "theft" else None) for name in names]
    )


def outputs(text):
    return tomllib.loads(text)["outputs"]


def test_a_retrain_follows_the_perils_and_keeps_the_users_lines():
    first = written(None, "fire", "glass")[0]
    assert written(first + OWN, "glass", "fire") == (first + OWN, [])
    text, notes = written(first + OWN, "fire", "theft", cover="full")
    assert text.endswith(OWN) and notes == []
    assert list(outputs(text).items()) == [
        ("theft_premium", "theft_frequency * theft_severity if (full) else 0"),
        ("fire_premium", "fire_frequency * fire_severity"),
        ("risk_premium", "fire_premium + theft_premium"),
        ("gross", "risk_premium / 0.7"),
    ]
    assert sorted(tomllib.loads(text)["models"].values())[-1] == "m-theft-severity" and "glass" not in text


def test_a_line_that_was_edited_stays_and_is_named():
    edited = written(None, "fire", "glass")[0].replace('"fire_frequency *', '"1.1 * fire_frequency *')
    text, (note,) = written(edited, "fire", "glass")
    assert text == edited and "fire_premium" in note


def test_an_edited_sum_cannot_lose_a_peril_or_read_one_that_is_gone():
    edited = written(None, "fire", "glass")[0].replace('"fire_premium +', '"1.1 * fire_premium +')
    with pytest.raises(TabserveError, match="lacks the new theft_premium"):
        written(edited, "fire", "glass", "theft")
    assert "theft_premium" in outputs(
        written(edited.replace("+ glass", "+ theft_premium + glass"), "fire", "glass", "theft")[0]
    )
    with pytest.raises(TabserveError, match="reads glass_premium"):
        written(edited, "fire")


def test_claims_of_one_kind_give_the_premium_directly():
    first = written(None, "")[0]
    assert outputs(first) == {"risk_premium": "claim_frequency * claim_severity"}
    assert list(outputs(written(first + OWN, "fire", "glass")[0]))[2:] == ["risk_premium", "gross"]
