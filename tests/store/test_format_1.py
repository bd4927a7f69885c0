"""What the first release stored. The files in `format_1` were written by commit 802dbd4, and are never regenerated."""

import json
import shutil
from pathlib import Path

import pytest

import tabserve
from tests.helpers import run

FROZEN = Path(__file__).with_name("format_1")
RECORDED = json.loads((FROZEN / "answers.json").read_text())


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FROZEN, tmp_path / "copy") / "models"


def assert_holds(answer, recorded):
    """Later releases may add keys to an answer, but not change these."""
    if isinstance(recorded, dict):
        for key, part in recorded.items():
            assert_holds(answer[key], part)
    elif isinstance(recorded, list):
        for found, part in zip(answer, recorded, strict=True):
            assert_holds(found, part)
    else:
        assert answer == (pytest.approx(recorded, rel=1e-7, abs=1e-8) if isinstance(recorded, float) else recorded)


@pytest.mark.parametrize("stored", RECORDED["answers"])
def test_a_bundle_answers_and_explains_as_it_did(stored):
    name, version = stored.split("/")
    model = tabserve.load(name, int(version), models=FROZEN / "models")
    assert_holds(model.predict(RECORDED["rows"], explain=True)["predictions"], RECORDED["answers"][stored])
    assert model.report == (FROZEN / "models" / name / "versions" / version / "report.html").read_bytes()


def test_a_history_rolls_back(folder):
    assert tabserve.load("cost", models=folder).version == 2
    run("rollback", "cost", "--models", folder)
    assert tabserve.load("cost", models=folder).version == 1
    assert "no earlier" in run("rollback", "cost", "--models", folder, status=1).stderr


@pytest.mark.parametrize(
    ("name", "recipe"),
    [
        ("late", "tiny"),
        pytest.param("cost", "power", marks=pytest.mark.slow),
        pytest.param("band", "tiny", marks=pytest.mark.slow),
    ],
)
def test_a_spec_trains_again_into_the_same_contract(folder, name, recipe):
    spec = (folder / name / "model.toml").read_bytes()
    old = tabserve.load(name, models=folder)
    assert "The fields are unchanged" in run("train", name, "--recipe", recipe, "--promote", "--models", folder).stdout
    new = tabserve.load(name, models=folder)
    assert new.version == old.version + 1
    assert (new.manifest.target.labels, new.manifest.target.threshold) == (
        old.manifest.target.labels,
        old.manifest.target.threshold,
    )
    assert len(new.predict(RECORDED["rows"])["predictions"]) == len(RECORDED["rows"])
    assert (folder / name / "model.toml").read_bytes() == spec
