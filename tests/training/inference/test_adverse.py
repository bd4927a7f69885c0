import polars as pl
import pytest

from tabserve.common.errors import TabserveError
from tests.training.inference.loans import opened


def adverse(folder, name, common, rare, **overrides):
    frame = pl.DataFrame({"x": [n * 7 % 23 for n in range(40)], name: [common] * 30 + [rare] * 10})
    return opened(frame, folder, name, **overrides).spec.target.adverse


@pytest.mark.parametrize("is_rarer", [True, False])
@pytest.mark.parametrize(
    ("name", "bad", "good"),
    [
        ("defaulted", "yes", "no"),
        ("Default (yes/no)", "Y", "N"),
        ("approved", "0", "1"),
        ("not.fully.paid", "1", "0"),
        ("IsDelinquent90", "1", "0"),
        ("loan_status", "Charged Off", "Fully Paid"),
        ("y", "rejected", "other"),
        ("result", "not approved", "approved"),
        ("default", "bad", "good"),
    ],
)
def test_the_words_decide_and_never_which_is_rarer(tmp_path, name, bad, good, is_rarer):
    assert adverse(tmp_path, name, *([good, bad] if is_rarer else [bad, good])) == bad


@pytest.mark.parametrize(
    ("name", "common", "rare"), [("y", "0", "1"), ("status", "Y", "N"), ("default", "1", "2"), ("good_bad", "0", "1")]
)
def test_where_they_do_not_say_training_stops_and_names_the_option(tmp_path, name, common, rare):
    with pytest.raises(TabserveError, match="--adverse"):
        adverse(tmp_path, name, common, rare)
    assert adverse(tmp_path, name, common, rare, adverse=common) == common
    assert adverse(tmp_path, name, common, rare, adverse=rare) == rare


def test_a_class_that_the_target_lacks_is_refused(tmp_path):
    with pytest.raises(TabserveError, match="must be one of"):
        adverse(tmp_path, "y", "0", "1", adverse="2")
