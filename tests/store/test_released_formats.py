"""What releases stored: 802dbd4 wrote `format_1`, faab0e0 `format_2` and 5c83e98 `format_3`. Never regenerate them."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest

import tabserve
from tests.helpers import run, serving

FROZEN = {number: Path(__file__).with_name(f"format_{number}") for number in (1, 2, 3)}
RECORDED = {number: json.loads((folder / "answers.json").read_text()) for number, folder in FROZEN.items()}
BUNDLES = [(number, stored) for number in FROZEN for stored in RECORDED[number]["answers"]]


def copied(number, tmp_path):
    return shutil.copytree(FROZEN[number], tmp_path / "copy") / "models"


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


@pytest.mark.parametrize(("number", "stored"), BUNDLES)
def test_a_bundle_answers_as_it_did_and_its_reasons_add_up(number, stored):
    name, version = stored.split("/")
    models, recorded = FROZEN[number] / "models", RECORDED[number]
    model = tabserve.load(name, int(version), models=models)
    answers = model.predict(recorded["rows"], explain=True)["predictions"]
    for answer, frozen in zip(answers, recorded["answers"][stored], strict=True):
        assert_holds(answer, {key: part for key, part in frozen.items() if key not in ("reasons", "adverse_reasons")})
        totals = [sum(reason["effect"] for reason in each["reasons"]) for each in (answer, frozen)]
        assert totals[0] == pytest.approx(totals[1], abs=1e-5 * abs(frozen["baseline"]) + 1e-8)
    assert model.report == (models / name / "versions" / version / "report.html").read_bytes()


@pytest.mark.parametrize(("number", "name"), [(1, "cost"), (2, "defaulted"), (3, "tariff")])
def test_a_history_rolls_back(tmp_path, number, name):
    folder = copied(number, tmp_path)
    assert tabserve.load(name, models=folder).version == 2
    run("rollback", name, "--models", folder)
    assert tabserve.load(name, models=folder).version == 1
    assert "no earlier" in run("rollback", name, "--models", folder, status=1).stderr


def test_a_journal_is_shown_whole():
    shown = run("history", "defaulted", "--models", FROZEN[2] / "models").stdout
    assert (shown.count("promote"), shown.count("rollback")) == (3, 1)


def test_a_decision_log_with_reasons_replays():
    shown = run("replay", FROZEN[2] / "decisions", "--models", FROZEN[2] / "models").stdout
    assert "Replayed 32 decisions, with no difference." in shown
    assert "were not compared, since a release before 0.3.0 had another method: 26." in shown


@pytest.mark.slow
@pytest.mark.parametrize(
    ("number", "name", "recipe"),
    [
        (1, "late", "tiny"),
        pytest.param(1, "cost", "power", marks=pytest.mark.slow),
        pytest.param(1, "band", "tiny", marks=pytest.mark.slow),
        pytest.param(2, "defaulted", "plain", marks=pytest.mark.slow),
        pytest.param(2, "loss", "small", marks=pytest.mark.slow),
    ],
)
def test_a_spec_trains_again_into_the_same_contract(tmp_path, number, name, recipe):
    folder, rows = copied(number, tmp_path), RECORDED[number]["rows"]
    spec = (folder / name / "model.toml").read_bytes()
    old = tabserve.load(name, models=folder)
    assert "The fields are unchanged" in run("train", name, "--recipe", recipe, "--promote", "--models", folder).stdout
    new = tabserve.load(name, models=folder)
    assert new.version == old.version + 1
    assert (new.manifest.target.labels, new.manifest.target.threshold) == (
        old.manifest.target.labels,
        old.manifest.target.threshold,
    )
    assert len(new.predict(rows)["predictions"]) == len(rows)
    assert (folder / name / "model.toml").read_bytes() == spec


def answers_of(name, version=None, models=FROZEN[3] / "models", rows=RECORDED[3]["rows"]):
    return tabserve.load(name, version, models=models).predict(rows, explain=True)["predictions"]


@pytest.mark.parametrize("stored", RECORDED[3]["answers"])
def test_a_bundle_gives_the_reasons_that_it_gave(stored):
    name, version = stored.split("/")
    assert_holds(answers_of(name, int(version)), RECORDED[3]["answers"][stored])


def test_a_policy_decides_as_it_did():
    recorded = RECORDED[3]["policy"]
    assert_holds(answers_of("offer", rows=recorded["rows"]), recorded["answers"])


def test_a_log_of_a_canary_and_a_policy_replays_with_its_reasons():
    shown = run("replay", FROZEN[3] / "decisions", "--models", FROZEN[3] / "models").stdout
    assert "Replayed 32 decisions, with no difference." in shown
    assert "not compared" not in shown


def test_a_canary_keeps_its_customers(tmp_path):
    recorded = RECORDED[3]
    with serving("--models", copied(3, tmp_path)) as server:
        for position, (key, version) in enumerate(recorded["routes"].items()):
            answer = server.post("/predict/risk", json=recorded["rows"][position], headers={"X-Routing-Key": key})
            assert answer.json()["version"] == version
            assert_holds(
                answer.json()["probabilities"], recorded["answers"][f"risk/{version}"][position]["probabilities"]
            )


@pytest.mark.parametrize(
    ("file", "changes", "stored"),
    [("tariff.xlsx", 0, "tariff/1"), ("tariff.csv", 0, "tariff/1"), ("edited.xlsx", 2, "tariff/2")],
)
def test_an_exported_tariff_imports(tmp_path, file, changes, stored):
    folder = copied(3, tmp_path)
    shown = run("import", "tariff", FROZEN[3] / file, "--version", 1, "--models", folder).stdout
    assert f"Cells that differ from version 1: {changes}." in shown
    for answer, frozen in zip(answers_of("tariff", 3, folder), RECORDED[3]["answers"][stored], strict=True):
        assert_holds(answer, {key: frozen[key] for key in ("prediction", "rate", "interval", "reasons")})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "recipe"),
    [
        ("tariff", "rating"),
        ("card", "rating"),
        pytest.param("risk", "small", marks=pytest.mark.slow),
        pytest.param("loss", "small", marks=pytest.mark.slow),
    ],
)
def test_a_spec_with_guesses_trains_again_and_keeps_them(tmp_path, name, recipe):
    folder = copied(3, tmp_path)
    spec = (folder / name / "model.toml").read_bytes()
    old = tabserve.load(name, models=folder)
    run("train", name, "--recipe", recipe, "--promote", "--models", folder)
    new = tabserve.load(name, models=folder)
    assert new.version > old.version
    assert (folder / name / "model.toml").read_bytes() == spec
    fields = {field.name: field for field in new.manifest.fields}
    for field, keys in tomllib.loads(spec.decode())["fields"].items():
        for key in keys.keys() & {"monotone", "flat", "ordered", "gap_effect", "optional", "many_levels", "formula"}:
            assert getattr(fields[field], key) == keys[key], (field, key)
    assert len(new.predict(RECORDED[3]["rows"])["predictions"]) == len(RECORDED[3]["rows"])
