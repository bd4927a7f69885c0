import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from tabserve.sklearn import TabserveClassifier, TabserveRegressor
from tests.quick import learn_only_linear

TINY = {"extends": "network", "members": 2, "steps": 60}
GENERATOR = np.random.default_rng(0)
FRAME = pd.DataFrame({"size": GENERATOR.integers(1, 50, 200), "plan": GENERATOR.choice(["basic", "gold"], 200)})
PRICE = FRAME["size"] + 30 * (FRAME["plan"] == "gold")


def test_a_frame_with_text_fits_pickles_and_refuses_no_unforeseen_row():
    fitted = pickle.loads(pickle.dumps(clone(TabserveRegressor(recipe=TINY)).fit(FRAME, PRICE)))
    assert fitted.score(FRAME, PRICE) > 0.9
    unforeseen = pd.DataFrame({"size": [5000.5, np.nan], "plan": ["platinum", None]})
    assert np.isfinite(fitted.predict(unforeseen)).all()
    with pytest.raises(ValueError, match="same order"):
        fitted.predict(FRAME[["plan", "size"]])


@pytest.mark.parametrize(("known", "new"), [(["1", "2", "3"], "4+"), (["0", "1"], "2"), (["true", "false"], "unsure")])
def test_a_new_category_is_no_error_where_the_known_ones_look_like_numbers_or_flags(known, new):
    frame = FRAME.assign(plan=np.resize(known, len(FRAME)))
    fitted = TabserveRegressor(recipe="linear").fit(frame, PRICE)
    assert np.isfinite(fitted.predict(frame.assign(plan=new))).all()


def test_a_pipeline_is_cross_validated(monkeypatch):
    learn_only_linear(monkeypatch)
    pipeline = make_pipeline(StandardScaler(), TabserveClassifier(recipe=TINY))
    labels = np.where(FRAME["size"] > 25, "large", "small")
    assert cross_val_score(pipeline, FRAME[["size"]], labels, cv=2, scoring="roc_auc").min() > 0.95


@pytest.mark.parametrize(("family", "message"), [("binary", "family must be one of"), ("gamma", "is for")])
def test_a_family_must_suit_the_target(family, message):
    with pytest.raises(ValueError, match=message):
        TabserveRegressor(family=family).fit(FRAME, -PRICE)


@pytest.mark.slow
@parametrize_with_checks([TabserveRegressor(), TabserveClassifier()])
def test_the_estimator_checks(estimator, check, monkeypatch):
    learn_only_linear(monkeypatch)
    check(estimator)


def test_a_row_of_nothing_but_gaps_keeps_the_others_beside_their_targets():
    frame = FRAME.astype({"size": float})
    frame.iloc[5] = np.nan
    assert TabserveRegressor(recipe="linear").fit(frame, PRICE).score(FRAME, PRICE) > 0.99
