import subprocess
import sys
import tomllib

import numpy as np
import pytest

import tabserve
from tests.helpers import run, to_csv

# The command, held until both processes have found that there is no spec.
HELD = """
import sys

from tabserve.cli import main
from tabserve_training.project import opening

def new_spec(spec, write=opening.new_spec):
    print("drafted", flush=True)
    sys.stdin.read()
    return write(spec)

opening.new_spec = new_spec
main()
"""


@pytest.mark.slow
def test_of_two_first_trainings_at_once_the_second_fails_as_it_does_alone(tmp_path):
    rows = [{"x": x, "a": x + a, "b": b - x} for x, a, b in np.random.default_rng(0).normal(size=(300, 3))]
    (tmp_path / "t.csv").write_text(to_csv(rows))
    commands = {target: ["train", "t.csv", "--target", target, "--recipe", "rating"] for target in "ab"}
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with (
        subprocess.Popen([sys.executable, "-c", HELD, *commands["a"]], cwd=tmp_path, text=True, **pipes) as first,
        subprocess.Popen([sys.executable, "-c", HELD, *commands["b"]], cwd=tmp_path, text=True, **pipes) as second,
    ):
        assert first.stdout.readline() == second.stdout.readline() == "drafted\n"
        first.communicate()
        _, refusal = second.communicate()
    assert (first.returncode, second.returncode) == (0, 1)
    assert "predicts 'a'. For another target" in refusal
    assert refusal == run(*commands["b"], cwd=tmp_path, status=1).stderr
    spec = tomllib.loads((tmp_path / "models" / "t" / "model.toml").read_text())
    assert spec["target"]["column"] == tabserve.load("t", models=tmp_path / "models").manifest.target.column == "a"
