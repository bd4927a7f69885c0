import json
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest
import safetensors.numpy

from tabserve import BundleError, NotFound, TabserveError
from tabserve.store import bundle
from tabserve.store.folder import Store
from tests.helpers import bundle_files, copy_examples

NAME = "auto-insurance"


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


def test_weights_that_answer_differently_fail_the_replay_and_are_never_stored(store):
    tensors = safetensors.numpy.load(bundle_files(NAME)["weights.safetensors"])
    tensors["network.dense0.bias"] = tensors["network.dense0.bias"] + 0.1
    with pytest.raises(BundleError, match="replay"):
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
