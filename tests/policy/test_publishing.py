import random
import re
import shutil

import pytest

import tabserve
from tabserve.policy.file import PolicyError
from tabserve.policy.spec import OwnField, PolicySpec, Rule
from tabserve.store.publishing import publish
from tests.helpers import ROOT, SCRIPT, run
from tests.policy.frozen import LENDING, ROW, published, write_policy


@pytest.mark.parametrize(
    ("right", "wrong", "line", "message"),
    [
        ("size > 30", "sise > 30", 18, "Did you mean 'size'?"),
        ('"claims"', '"clams"', 6, "Did you mean 'claims'?"),
        ("defaulted:1", "defaulted:9", 5, "no version 9"),
        ("defaulted:1", "defaulted:one", 5, "Name a model as"),
        ("risk * size", "risk * grade", 13, "grade is a category"),
        ("risk * size", "premium", 13, "further down"),
        ("size > 30", "size", 18, "must be true or false"),
        ('"size > 30"', '"""size > 30\nand sex == "f"\n"""', 18, "'sex' is protected"),
        ("size > 30", "price > 30", 18, "[fields]"),
        ('reason = "There are arrears."', "", 33, "needs a 'reason'"),
        ('reasons_from = "risk"', 'reasons_from = "rsk"', 26, "Did you mean 'risk'?"),
        ('reasons_from = "risk"', 'reasons_from = "frequency"', 26, "no adverse reasons"),
        ('when = "size', 'wen = "size', 18, "Did you mean 'when'?"),
        ('reason_code = "K1"', 'otherwise = "refer"', 21, "top of the file"),
        ('unscorable = "refer"', 'unscorable = "Approved"', 2, "must not be approved"),
        ('decision = "refer"', 'decision = "Refer"', 30, "Spell a decision one way"),
        ("[fields.arrears]", "[fields.sex]", 8, "a field of a model already"),
        ("optional = true", 'column = "SEX"', 8, "would both be the column"),
        ("optional = true", "min = 1\nexample = 0", 8, "'example'"),
        ("tier =", "Size =", 15, "taken by 'size'"),
        ("tier =", "decision =", 15, "cannot be a name"),
        ("[outputs]", "[outputs", 12, "not valid TOML"),
    ],
)
def test_a_mistake_is_refused_with_its_line(store, right, wrong, line, message):
    write_policy(store, "\ufeff" + LENDING.replace(right, wrong).replace("\n", "\r\n"))
    with pytest.raises(PolicyError, match=rf"line {line}\b") as caught:
        publish(store, "lending")
    assert message in str(caught.value)
    assert "lending" not in store.names()


def test_no_edit_of_the_file_ends_in_a_traceback(store):
    rng = random.Random(0)
    values = ["1", "true", "[]", "{}", '""', '"size"', "nan", "2024-01-31", '["a", 1]', "{ a = 1 }", "1" * 5000]
    refused = 0
    for _ in range(60):
        lines = LENDING.splitlines()
        position = rng.randrange(len(lines))
        key = lines[position].partition("=")[0].strip("[] ").partition(".")[0] or "models"
        lines[position] = rng.choice(["", f"{key} = {rng.choice(values)}", rng.choice(lines)])
        write_policy(store, "\n".join(lines))
        try:
            publish(store, "lending")
        except PolicyError:
            refused += 1
    assert 20 < refused < 60


def test_a_version_pins_its_models(store):
    store.promote("defaulted", 1)
    write_policy(store, LENDING.replace("defaulted:1", "defaulted"))
    said = run("publish", "lending", "--models", store.root).stdout
    assert "risk is the probability_1 of defaulted, version 1" in said and "Version 1 is live" in said
    before = tabserve.load("lending", models=store.root).predict(ROW)

    assert "lending still uses version 1" in run("promote", "defaulted", 2, "--models", store.root).stdout
    assert tabserve.load("lending", models=store.root).predict(ROW) == before
    said = run("publish", "lending", "--models", store.root).stdout
    assert "risk is defaulted:2; was defaulted:1" in said and "not live yet" in said
    assert "uses defaulted:2, claims:1" in run("models", "--models", store.root).stdout


def test_a_policy_fails_without_the_very_model_that_it_pinned(store):
    published(store, LENDING)
    pinned = store.version_folder("defaulted", 1)
    shutil.rmtree(pinned)
    with pytest.raises(tabserve.BundleError, match=r"Version 1 of 'lending' cannot be used.*version 1 of 'defaulted'"):
        tabserve.load("lending", models=store.root)
    shutil.copytree(store.version_folder("defaulted", 2), pinned)
    with pytest.raises(tabserve.BundleError, match="replaced"):
        tabserve.load("lending", models=store.root)


def test_a_stored_policy_cannot_be_edited(store):
    published(store, LENDING)
    (store.version_folder("lending", 1) / "policy.toml").write_text(LENDING.replace("30", "40"))
    with pytest.raises(tabserve.BundleError, match="checksum"):
        tabserve.load("lending", models=store.root)


def test_a_name_is_a_models_or_a_policys(store):
    published(store, LENDING)
    with pytest.raises(PolicyError, match="'lending' is a policy"):
        published(store, LENDING.replace('"claims"', '"lending"'), "outer")
    with pytest.raises(tabserve.TabserveError, match="'price' is a model"):
        published(store, LENDING, "price")
    with pytest.raises(tabserve.TabserveError, match="'lending' is a policy"):
        store.check_writable("lending")


def test_the_report_shows_the_rules_as_text(store):
    report = published(store, LENDING.replace("It is too large.", SCRIPT)).report.decode()
    assert "size &gt; 30" in report and "&lt;script&gt;" in report and SCRIPT not in report


def test_the_report_has_the_description_a_plain_time_and_limits_with_separators(store):
    text = f'description = "Who gets a loan."\n{LENDING}\n[fields.savings]\nmax = 2500000\n'
    report = published(store, text).report.decode()
    assert "<p>Who gets a loan.</p>" in report and "at most 2,500,000" in report
    assert re.search(r"published on \d+ [A-Z][a-z]+ \d{4} at \d\d:\d\d UTC\.", report)


def test_every_key_is_documented():
    page = (ROOT / "docs" / "serving" / "policies.md").read_text("utf-8")
    keys = {*PolicySpec.model_fields, *OwnField.model_fields, *Rule.model_fields}
    assert [key for key in keys if f"`{key}`" not in page and f"[{key}" not in page] == []
