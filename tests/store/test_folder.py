import json
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import count
from multiprocessing import get_context

import pytest

from tabserve import BundleError, NotFound, TabserveError
from tabserve.store import bundle
from tabserve.store.folder import Store
from tests.helpers import bundle_files, copy_examples, run

NAME = "auto-insurance"
KILLED_AT_A_WRITE = """
import itertools, os, pathlib, signal, sys
from tabserve.store.folder import Store
writes = itertools.count()
os.fsync = lambda file: next(writes) == int(sys.argv[3]) and os.kill(os.getpid(), signal.SIGKILL)
store, name = Store(pathlib.Path(sys.argv[1])), sys.argv[2]
files = {path.name: path.read_bytes() for path in store.version_folder(name, 1).iterdir()}
store.promote(name, store.add_version(name, files))
"""


@pytest.fixture
def store(tmp_path):
    return copy_examples(tmp_path, NAME)


@pytest.mark.parametrize("file", ["manifest.json", "weights.safetensors", "report.html"])
@pytest.mark.parametrize("damage", ["truncate", "delete", "change"])
def test_any_damaged_file_is_named(store, file, damage):
    path = store.version_folder(NAME, 1) / file
    content = path.read_bytes()
    path.unlink()
    if damage != "delete":
        path.write_bytes(
            content[:200] if damage == "truncate" else content.replace(b"63", b"64").replace(b"F32", b"I32")
        )
    with pytest.raises(BundleError, match=file):
        store.load(NAME)


def test_an_unknown_format_is_refused_by_number(store):
    path = store.version_folder(NAME, 1) / "manifest.json"
    path.write_text(json.dumps({"format": 99}))
    with pytest.raises(BundleError, match="unknown bundle format 99"):
        store.load(NAME)


def test_weights_that_answer_differently_fail_the_self_check_and_are_never_stored(store):
    tensors = dict(store.load(NAME).bundle.tensors)
    tensors["network.dense0.bias"] = tensors["network.dense0.bias"] + 0.1
    with pytest.raises(BundleError, match="self-check"):
        store.add_version(NAME, bundle.pack(store.load(NAME).manifest, tensors, ""))
    assert [path.name for path in (store.folder(NAME) / "versions").iterdir()] == ["1"]


def test_rollback_walks_back_through_what_was_live(store):
    assert [store.add_version(NAME, bundle_files(NAME)) for _ in range(3)] == [2, 3, 4]
    assert store.current(NAME) == 1
    for version in (4, 2, 2):
        store.promote(NAME, version)
    assert [store.rollback(NAME), store.rollback(NAME)] == [4, 1]
    with pytest.raises(TabserveError, match="no earlier"):
        store.rollback(NAME)


def test_a_damaged_or_absent_version_cannot_be_promoted(store):
    (store.version_folder(NAME, store.add_version(NAME, bundle_files(NAME))) / "report.html").unlink()
    for version, error in ((2, BundleError), (3, NotFound)):
        with pytest.raises(error):
            store.promote(NAME, version)
    assert store.current(NAME) == 1


def test_publishing_from_several_processes_gives_whole_distinct_versions(store):
    with ProcessPoolExecutor(3, get_context("spawn")) as pool:
        versions = list(pool.map(store.add_version, [NAME] * 12, [bundle_files(NAME)] * 12))
    assert sorted(store.load(NAME, version).version for version in versions) == list(range(2, 14))


@pytest.mark.parametrize("name", ["../auto-insurance", "", ".hidden", "a/b"])
def test_a_name_cannot_leave_the_models_folder(store, name):
    with pytest.raises(NotFound):
        Store(store.root / "inner").add_version(name, bundle_files(NAME))


def test_rollback_passes_over_deleted_versions(store):
    for _ in range(3):
        store.promote(NAME, store.add_version(NAME, bundle_files(NAME)))
    for version in (3, 4):
        shutil.rmtree(store.version_folder(NAME, version))
    said = run("rollback", NAME, "--models", store.root).stdout
    assert "deleted versions: 3." in said
    assert [store.current(NAME), store.rollback(NAME)] == [2, 1]


@pytest.mark.parametrize("deleted", ["versions/2", "versions", "."])
def test_a_number_is_never_used_again(store, deleted):
    assert store.add_version(NAME, bundle_files(NAME)) == 2
    shutil.rmtree(store.folder(NAME) / deleted)
    assert store.add_version(NAME, bundle_files(NAME)) == 3


@pytest.mark.parametrize("change", [lambda store: store.promote(NAME, 4), lambda store: store.rollback(NAME)])
def test_going_live_notes_the_last_number_of_a_model_that_had_no_note(store, change):
    for version in (4, 6):
        shutil.copytree(store.version_folder(NAME, 1), store.version_folder(NAME, version))
    (store.folder(NAME) / "history").write_text("4\n")
    change(store)
    shutil.rmtree(store.folder(NAME))
    assert store.add_version(NAME, bundle_files(NAME)) == 7


def test_the_last_number_moves_with_the_model(store, tmp_path):
    shutil.rmtree(store.version_folder(NAME, store.add_version(NAME, bundle_files(NAME))))
    shutil.copytree(store.folder(NAME), tmp_path / "elsewhere" / NAME)
    assert Store(tmp_path / "elsewhere").add_version(NAME, bundle_files(NAME)) == 3


def test_a_number_known_only_from_an_old_history_is_not_used_again(store):
    (store.folder(NAME) / "history").write_text("5\n")
    assert store.add_version(NAME, bundle_files(NAME)) == 6


def test_a_command_killed_at_any_write_leaves_whole_versions_and_the_next_sweeps_up(store):
    for write in count():
        command = subprocess.run([sys.executable, "-c", KILLED_AT_A_WRITE, store.root, NAME, str(write)])
        assert store.history(NAME)[-1].version == store.load(NAME).version
        assert all(store.load(NAME, version) for version in store.versions(NAME))
        if command.returncode == 0:
            break
        assert command.returncode < 0
    assert write > 3
    assert [path.name for path in store.folder(NAME).rglob(".*")] in ([], [".lock"])


def test_a_folder_that_cannot_be_written_is_found_without_creating_anything(tmp_path):
    Store(tmp_path / "new" / "models").check_writable(NAME)
    assert list(tmp_path.iterdir()) == []
    (tmp_path / "file").touch()
    with pytest.raises(TabserveError, match="file' cannot be written"):
        Store(tmp_path / "file").check_writable(NAME)
