import os
import subprocess
import sys

import pytest

from tests.helpers import ROOT

FIT = """
from tests.training.made_up import ALL, SHORT, dataset
from tabserve_training.backend import tf
from tabserve_training.fitting.fit import fit
fit(dataset("gaussian"), SHORT, ALL, 0)
assert not tf.config.get_visible_devices("GPU")
"""


@pytest.mark.slow
def test_training_ignores_the_users_keras_settings(tmp_path):
    (tmp_path / "keras.json").write_text('{"floatx": "float64", "backend": "jax"}')
    subprocess.run([sys.executable, "-c", FIT], env=os.environ | {"KERAS_HOME": str(tmp_path)}, cwd=ROOT, check=True)
