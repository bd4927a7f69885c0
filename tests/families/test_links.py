"""From any scores to answers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabserve.common.scale import Scale
from tabserve.families import family_of
from tabserve.families.shape import fill
from tabserve.families.target import Target
from tabserve.fields.field import Level

RATES = {"level": 0.1, "sizes": (0.1, 0.6), "below": (-0.2, -0.5), "above": (-0.1, 0.9)}
INTERVAL = {"factor": 3, "weights": (0.4, 0.8), "low": (-2, -1), "high": (2, 1), "center": 10, "spread": 5, "shift": 1}
SCORES = st.lists(st.floats(-50, 50), min_size=2, max_size=6)


def link(family, **target):
    calibration = INTERVAL if family == "gaussian" else RATES | {"whole": family == "poisson"}
    return family_of(Target(column="y", family=family, **target)).link(calibration, Scale(center=10, scale=5))


@pytest.mark.parametrize("family", ["poisson", "gamma", "tweedie", "gaussian"])
@given(scores=SCORES, exposure=st.floats(0, 1000))
def test_a_prediction_is_proportional_to_exposure_and_inside_its_interval(family, scores, exposure):
    scores = np.column_stack([scores, scores[::-1]])
    answers = link(family, exposure="e", min=0).columns(scores, np.full(len(scores), exposure))
    assert (answers["prediction"] == answers["rate"] * exposure).all()
    assert (answers["lower"] >= 0).all()
    assert (answers["lower"] <= answers["prediction"]).all()
    assert (answers["prediction"] <= answers["upper"]).all()
    assert np.isfinite(answers["upper"]).all()
    if family == "poisson":
        assert not (answers["lower"] % 1).any() and not (answers["upper"] % 1).any()


@pytest.mark.parametrize("family", ["poisson", "gamma", "tweedie", "gaussian"])
@given(scores=SCORES)
def test_a_row_alone_gets_what_it_gets_in_a_batch_and_stays_in_bounds(family, scores):
    scores, bounded = np.column_stack([scores, scores[::-1]]), link(family, min=0, max=40)
    together = bounded.columns(scores, None)
    for name, column in bounded.columns(scores[:1], None).items():
        assert column[0] == together[name][0]
        assert 0 <= column[0] <= 40


def test_a_binary_answer_follows_its_threshold_and_carries_it():
    classes = (Level(code="0", label="good"), Level(code="1", label="bad"))
    family = family_of(Target(column="y", family="binary", classes=classes, threshold=0.25))
    logits = np.log([[1 / 4], [1 / 3]])
    answers = fill(family.shape, family.link({}, Scale()).columns(logits, None), 2)
    assert answers == [
        {"prediction": "good", "probabilities": {"good": 0.8, "bad": 0.2}, "threshold": 0.25},
        {"prediction": "bad", "probabilities": {"good": 0.75, "bad": 0.25}, "threshold": 0.25},
    ]
