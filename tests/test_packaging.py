"""What the project declares about its dependencies and its wheel is true."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.helpers import ROOT

UV = [sys.executable, "-m", "uv", "-q"]
pytestmark = pytest.mark.slow


@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13", "3.14"])
def test_the_pins_resolve_to_wheels(python):
    options = f"--extra train --extra test --python-version {python} --only-binary :all: -c constraints.txt"
    pins = subprocess.check_output([*UV, "pip", "compile", "pyproject.toml", *options.split()], cwd=ROOT, text=True)
    assert "keras==" in pins


def test_a_wheel_holds_the_examples_that_are_left_and_no_other_model(tmp_path):
    for name in ("app", "training", "models"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "models" / "auto-mpg").rename(tmp_path / "models" / "private")
    subprocess.run([*UV, "build", "--wheel"], cwd=tmp_path, check=True)
    paths = [name.split("/") for name in zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))).namelist()]
    examples = {path[1] for path in paths if path[0] == "tabserve_examples"}
    assert examples == {"auto-insurance", "california-housing", "loan-approval", "loan-offer"}


def test_the_lowest_declared_versions_train_read_and_serve(tmp_path):
    python = tmp_path / "bin" / "python"
    subprocess.run([*UV, "venv", "--python", sys.executable, tmp_path], check=True)
    install = [*UV, "pip", "install", "--python", python]
    subprocess.run([*install, "--resolution", "lowest-direct", "-e", f"{ROOT}[train]"], check=True)
    subprocess.run([*install, "httpx", "hypothesis", "pytest", "pytest-timeout"], check=True)
    tests = ["tests/test_smoke.py", "tests/store/test_released_formats.py", "tests/families", "tests/test_examples.py"]
    command = [python, "-m", "pytest", "-q", "-m", "not slow", "-p", "no:cacheprovider", "--basetemp", tmp_path / "t"]
    own = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST")}
    result = subprocess.run([*command, *tests], cwd=ROOT, env=own, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-4000:]
