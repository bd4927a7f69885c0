import subprocess
import sys

import pytest

import tabserve
from tabserve.common.errors import InvalidInput
from tests.helpers import run

APPLICANT = {"income": 15000, "debt": 0.95, "home": "rent"}
WITHOUT_TRAINING_LIBRARIES = """
import sys
sys.modules.update(dict.fromkeys("scipy sklearn matplotlib catboost keras tensorflow joblib pooch".split()))
from tabserve.cli import main
main()
"""


def in_a_serving_install(card, *arguments):
    command = [sys.executable, "-c", WITHOUT_TRAINING_LIBRARIES, *arguments, "--promote", "--models", card.root]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def reword(card, **fields):
    spec = card.folder("card") / "model.toml"
    text = spec.read_text()
    for name, keys in fields.items():
        text = text.replace(f"[fields.{name}]\n", f"[fields.{name}]\n{keys}\n")
    spec.write_text(text.replace("max = 2\n", "max = 0.98\n"))


def test_a_revised_version_has_the_specs_words_and_limits_and_the_same_figures(card):
    reword(card, income='title = "Yearly <pay>"\nreason_code = "I1"', debt='reason = "Obligations are too high."')
    said = in_a_serving_install(card, "revise", "card")
    assert all(words in said for words in ("Yearly <pay>", "I1", "Obligations", "0.98"))
    assert "Another title, reason or code for: income, debt." in said

    old, new = (tabserve.load("card", version, models=card.root) for version in (1, 2))
    answer = new.predict(APPLICANT, explain=True)
    assert answer["probabilities"] == old.predict(APPLICANT)["probabilities"]
    reasons = {reason["code"]: reason["message"] for reason in answer["adverse_reasons"]}
    assert reasons.items() >= {"I1": "Yearly <pay> is too low.", "debt": "Obligations are too high."}.items()
    with pytest.raises(InvalidInput):
        new.predict(APPLICANT | {"debt": 0.99})

    page = card.load("card", 2).report.decode()
    assert page.count("<h1>") == 1
    assert "version 2" in page and "Version 1 has this threshold" not in page and "--version 1" not in page
    assert "Actual against expected by Yearly &lt;pay&gt;" in page and "from 0 to 0.98" in page
    assert "Income is too low" not in page and "Yearly &lt;pay&gt; is too low." in page
    assert "pay&gt; is too high" not in page and "Home is “…”." in page
    assert "Held-out Gini" in page

    in_a_serving_install(card, "threshold", "card", "--gain", "1", "--loss", "4")
    page = card.load("card", 3).report.decode()
    assert "Yearly &lt;pay&gt; is too low." in page and "other wording" not in page


def test_an_unchanged_spec_stores_nothing(card):
    assert "wording and limits already" in run("revise", "card", "--models", card.root, status=1).stderr
    assert card.versions("card") == [1]
