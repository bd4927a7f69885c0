import shutil
from datetime import UTC, datetime, timedelta

import pytest

from tabserve.store.folder import Store
from tests.helpers import ROOT, run


@pytest.fixture
def store(tmp_path):
    """Its model `cost` went from version 1 to 2 before there were journals."""
    return Store(shutil.copytree(ROOT / "tests/store/format_1/models", tmp_path / "models"))


def steps(store):
    return [(event.action, event.previous, event.version) for event in store.history("cost")]


def test_promotions_and_rollbacks_follow_an_old_history_with_their_time_and_user(store, monkeypatch):
    monkeypatch.setenv("LOGNAME", "analyst")
    old = [("unrecorded", None, 1), ("unrecorded", 1, 2)]
    assert steps(store) == old
    store.rollback("cost")
    store.promote("cost", 2)
    store.promote("cost", 2)
    assert steps(store) == [*old, ("rollback", 2, 1), ("promote", 1, 2)]
    events = store.history("cost")
    assert [event.user for event in events] == [None, None, "analyst", "analyst"]
    assert abs(datetime.now(UTC) - datetime.fromisoformat(events[-1].time)) < timedelta(hours=1)
    last_line = run("history", "cost", "--models", store.root).stdout.strip().splitlines()[-1]
    assert last_line.split() == [events[-1].time, "analyst", "promote", "2", "1"]


def test_a_hand_edit_shows_and_a_damaged_line_is_kept_but_stops_nothing(store):
    store.rollback("cost")
    (store.folder("cost") / "current").write_text("2")
    journal = store.folder("cost") / "journal.jsonl"
    journal.write_bytes(journal.read_bytes() + b"\xff{cut")
    store.promote("cost", 1)
    assert steps(store)[2:] == [("rollback", 2, 1), ("unrecorded", 1, 2), ("promote", 2, 1)]
    assert b"\xff{cut\n" in journal.read_bytes()


def test_an_unknown_model_is_named(store):
    assert "There is no model 'cots'" in run("history", "cots", "--models", store.root, status=1).stderr
