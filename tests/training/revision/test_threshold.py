import shutil

import pytest

from tabserve.common.errors import TabserveError
from tabserve.store.folder import Store
from tabserve_training.revision.threshold import store_with_threshold
from tests.helpers import ROOT


@pytest.fixture
def store(tmp_path):
    return Store(shutil.copytree(ROOT / "tests/store/format_1/models", tmp_path / "models"))


def test_a_version_of_an_old_format_takes_a_threshold_and_its_report_says_what_no_longer_holds(store):
    base = store.load("late")
    first = store.load("late", store_with_threshold(store, base, 0.999))
    second = store.load("late", store_with_threshold(store, first, 0.03))
    assert store.current("late") == base.version

    rows = base.check.rows([base.example])
    answers = [model.score(rows).columns for model in (first, second, base)]
    assert [each["prediction"][0] for each in answers[:2]] == base.manifest.target.labels
    assert len({each[base.family.probability_columns[1]][0] for each in answers}) == 1
    assert "accuracy" not in second.manifest.evaluation.scores
    page = " ".join(second.report.decode().split())
    assert page.count("written for another threshold") == 1
    assert "with a threshold of 0.03 in place of 0.999" in page


@pytest.mark.parametrize(
    ("name", "threshold", "cause"),
    [
        ("cost", 0.2, "two classes"),
        ("late", 0.01, "could get no reason"),
        ("late", 20, "between 0 and 1"),
        ("late", float("nan"), "between 0 and 1"),
    ],
)
def test_a_threshold_that_cannot_be_stores_nothing(store, name, threshold, cause):
    before = store.versions(name)
    with pytest.raises(TabserveError, match=cause):
        store_with_threshold(store, store.load(name), threshold)
    assert store.versions(name) == before
