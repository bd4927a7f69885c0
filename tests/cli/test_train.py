import hashlib
import os
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from tabserve.store.folder import Store
from tests.helpers import TABSERVE, run, to_csv

SPEC = """
[table]
path = "data.csv"
[target]
column = "y"
[fields.x]
[recipes.quick]
hidden = [8]
epochs = 20
learning_rate = 0.03
holdout = 0.2
[recipes.wild]
optimizer = "sgd"
learning_rate = 1000
holdout = 0.2
[recipes.endless]
steps = 2_000_000
holdout = 0.2
"""


def make_model(folder, slope):
    generator = np.random.default_rng(0)
    (folder / "m").mkdir()
    (folder / "m" / "model.toml").write_text(SPEC)
    table = [{"x": x, "y": slope * x + generator.normal()} for x in generator.normal(size=200)]
    (folder / "m" / "data.csv").write_text(to_csv(table))
    return Store(folder)


@pytest.fixture
def store(tmp_path):
    return make_model(tmp_path, 5)


def train(store, recipe, *options, status=0):
    return run("train", "m", "--recipe", recipe, "--models", store.root, *options, status=status)


@pytest.mark.slow
def test_versions_from_concurrent_trainings_to_promotion(store):
    with ThreadPoolExecutor(2) as pool:
        outputs = [result.stdout for result in pool.map(train, [store] * 2, ["quick"] * 2)]
    assert sorted("is live." in output for output in outputs) == [False, True]
    (live,) = [output for output in outputs if "is live." in output]
    assert all(word in live for word in ("MAE", "RMSE", "R²", "constant", "linear model", "histogram boosting"))
    assert any("tabserve promote m" in output and "The fields are unchanged" in output for output in outputs)

    (store.folder("m") / "model.toml").write_text(SPEC.replace("[fields.x]", "[fields.x]\nmax = 50"))
    assert "to 50; was" in train(store, "quick", "--seed", 1, "--promote").stdout
    assert store.current("m") == 3
    first, second, third = ((store.version_folder("m", n) / "weights.safetensors").read_bytes() for n in (1, 2, 3))
    assert first == second != third


@pytest.mark.slow
def test_a_model_of_noise_is_stored_but_never_goes_live(tmp_path):
    store = make_model(tmp_path, 0)
    assert "does not beat a constant" in train(store, "default", "--promote", status=1).stderr
    assert (store.versions("m"), store.current("m")) == ([1], None)
    assert "--force" in run("promote", "m", 1, "--models", tmp_path, status=1).stderr


@pytest.mark.slow
def test_a_diverged_run_publishes_nothing(store):
    assert "diverged" in train(store, "wild", status=1).stderr
    assert store.versions("m") == []


@pytest.mark.slow
def test_an_interrupted_run_publishes_nothing(store):
    command = [TABSERVE, "train", "m", "--recipe", "endless", "--models", store.root]
    env = os.environ | {"TERM": "xterm", "TTY_COMPATIBLE": "1", "TTY_INTERACTIVE": "1"}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=env) as process:
        shown = b""
        while b"Evaluating" not in shown and process.poll() is None:
            shown += process.stderr.read1()
        process.send_signal(signal.SIGINT)
        try:
            assert b"Traceback" not in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert (process.returncode, store.versions("m")) == (130, [])


@pytest.mark.slow
def test_compare_tabulates_recipes_on_a_downloaded_table(store):
    table = store.folder("m") / "data.csv"
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=table.parent)) as web:
        threading.Thread(target=web.serve_forever, daemon=True).start()
        env = os.environ | {"XDG_CACHE_HOME": str(store.root / "cache"), "NO_PROXY": "127.0.0.1"}

        def compare(digest, status):
            source = f'url = "http://127.0.0.1:{web.server_port}/data.csv"\nsha256 = "{digest}"'
            (store.folder("m") / "model.toml").write_text(SPEC.replace('path = "data.csv"', source))
            return run(
                "compare", "m", "--recipe", "quick", "--recipe", "wild", "--models", store.root, env=env, status=status
            )

        assert "sha256" in compare("0" * 64, 1).stderr
        output = compare(hashlib.sha256(table.read_bytes()).hexdigest(), 0).stdout
        web.shutdown()
    assert all(words in output for words in ("histogram boosting", "'wild' diverged", "The best recipe is 'quick'"))
    assert store.versions("m") == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["m", "--recipe", "quik"], "Did you mean 'quick'"),
        (["auto-mpgg"], "Did you mean 'auto-mpg'"),
        (["m/data.csv"], "--target"),
        (["absent.csv", "--target", "y"], "does not exist"),
    ],
)
def test_mistakes_are_explained(store, arguments, cause):
    assert cause in run("train", *arguments, "--models", ".", cwd=store.root, status=1).stderr
