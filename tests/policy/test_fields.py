"""How two models' fields become one policy's."""

import pytest

import tabserve
from tabserve.fields.field import Level
from tabserve.model.model import Model
from tabserve.policy.file import PolicyError, PolicyFile
from tabserve.policy.policy import Policy
from tests.policy.frozen import FROZEN, ROW

FILE = PolicyFile(b'[models]\none = "claims"\ntwo = "loss"\n[outputs]\ntotal = "one * two"')


def levels(*labels):
    return tuple(Level(code=label, label=label) for label in labels)


def policy_with(field, **changes):
    """The second model has this field changed."""
    first, second = (tabserve.load(name, models=FROZEN / "models") for name in ("claims", "loss"))
    fields = tuple(own.model_copy(update=changes) if own.name == field else own for own in second.fields)
    changed = Model(second.manifest.model_copy(update={"fields": fields}), second.bundle.tensors)
    return Policy(FILE, {"one": first, "two": changed}, {"one": {}, "two": {}}), changed


def answer(model, row):
    return model.score(model.check.row(row)).answers()[0]


@pytest.mark.parametrize(
    ("field", "changes", "message"),
    [
        ("size", {"type": "flag"}, "'size' has two meanings: in 'one' its type is number, and in 'two' it is flag"),
        ("size", {"percent": "points"}, "its percent is not set"),
        ("size", {"range": (5500, 57300)}, "from 5,500 to 57,300"),
        ("size", {"missing": (20,)}, "in 'two' 20 is a gap"),
        ("size", {"special": levels("99")}, "in 'two' 99 is a special code"),
        ("grade", {"categories": levels("x", "y", "z")}, "they are all others"),
        ("grade", {"categories": (Level(code="A", label="worst"), *levels("B", "C"))}, "it is 'worst'"),
        ("price", {"name": "grade", "role": "protected"}, "it is protected"),
        ("size", {"name": "area"}, "would both be the column 'Size'"),
        ("exposure", {"name": "years_run", "column": "years_run"}, "one exposure"),
    ],
)
def test_two_meanings_are_refused(field, changes, message):
    with pytest.raises(PolicyError, match="line 3") as caught:
        policy_with(field, **changes)
    assert message in str(caught.value)


def test_each_model_reads_a_category_by_its_own_order():
    policy, changed = policy_with("grade", categories=levels("C", "B", "D"))
    assert [field.accepts for field in policy.fields if field.name == "grade"] == ["one of B, C"]
    assert answer(policy, ROW)["models"]["two"]["value"] == answer(changed, ROW)["prediction"]


def test_a_gap_to_one_model_is_a_gap_to_both():
    policy, _ = policy_with("years", missing=(-1,))
    assert answer(policy, ROW | {"years": -1}) == answer(policy, ROW | {"years": None})


def test_an_exposure_that_another_model_predicts_stays_at_one():
    policy, _ = policy_with("exposure", name="claims", column="Claims")
    assert answer(policy, ROW | {"claims": 3}) == answer(policy, ROW)
