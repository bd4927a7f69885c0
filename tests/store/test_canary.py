import pytest

from tabserve.common.errors import TabserveError
from tabserve.store.canary import Canary
from tests.helpers import bundle_files, copy_examples, run

NAME = "auto-insurance"
KEYS = [b"customer %d" % number for number in range(5000)]


@pytest.fixture
def store(tmp_path):
    store = copy_examples(tmp_path, NAME)
    for _ in range(2):
        store.add_version(NAME, bundle_files(NAME))
    return store


def taken(share, version=2):
    canary = Canary(version=version, share=share, beside=1)
    return {key for key in KEYS if canary.takes(NAME, key)}


def test_a_share_takes_that_many_keys_and_a_larger_one_keeps_them():
    assert 430 < len(taken(10)) < 570
    assert taken(0.5) < taken(10) < taken(50) < taken(100) == set(KEYS)
    assert len(taken(10) & taken(10, version=3)) < 100


def test_a_keys_draw_never_changes_between_processes_or_releases():
    chosen = taken(10)
    assert [number for number, key in enumerate(KEYS[:40]) if key in chosen] == [0, 29]


def test_rollback_ends_a_canary_and_only_then_goes_further_back(store):
    store.promote(NAME, 2)
    store.start_canary(NAME, 3, 10)
    assert store.in_service(NAME) == (2, Canary(version=3, share=10, beside=2))
    assert (store.rollback(NAME), store.canary(NAME)) == (2, None)
    assert store.rollback(NAME) == 1
    events = [(event.action, event.version, event.previous, event.share) for event in store.history(NAME)]
    assert events[-3:] == [("canary", 3, 2, 10), ("rollback", 2, 3, None), ("rollback", 1, 2, None)]


@pytest.mark.parametrize("promoted", [1, 2, 3])
def test_any_plain_promotion_leaves_no_canary(store, promoted):
    before = len(store.history(NAME))
    store.start_canary(NAME, 2, 10)
    store.promote(NAME, promoted)
    assert store.in_service(NAME) == (promoted, None)
    assert len(store.history(NAME)) == before + 2
    if promoted != 1:
        assert (store.rollback(NAME), store.canary(NAME)) == (1, None)


def test_a_canary_counts_only_beside_the_version_that_it_was_checked_against(store):
    store.start_canary(NAME, 2, 10)
    (store.folder(NAME) / "current").write_text("3")
    assert store.in_service(NAME) == (3, None)


def test_a_damaged_canary_file_is_named_and_rollback_removes_it(store):
    (store.folder(NAME) / "canary.json").write_text("{")
    with pytest.raises(TabserveError, match="is damaged"):
        store.in_service(NAME)
    store.rollback(NAME)
    assert store.in_service(NAME) == (1, None)


@pytest.mark.parametrize(
    ("version", "share", "words"),
    [(2, 0, "percent"), (2, 101, "percent"), (2, float("nan"), "percent"), (1, 10, "another"), (9, 10, "no version")],
)
def test_what_cannot_be_a_canary_is_refused(store, version, share, words):
    with pytest.raises(TabserveError, match=words):
        store.start_canary(NAME, version, share)
    assert store.canary(NAME) is None


def test_a_version_with_other_fields_is_refused_with_the_cause(store):
    version = store.add_version(NAME, bundle_files("auto-mpg"))
    refusal = run("promote", NAME, version, "--share", 10, "--models", store.root, status=1).stderr
    assert "'claims' is not a field" in refusal and "is required" in refusal
    assert store.canary(NAME) is None
