import re

import pytest

from tabserve_training.learners import TRAINERS
from tabserve_training.spec.claims import ClaimsSpec
from tabserve_training.spec.fields import FieldSpec
from tabserve_training.spec.reading import parse_spec
from tabserve_training.spec.recipes import Recipe
from tabserve_training.spec.spec import TableSpec, TargetSpec
from tests.helpers import ROOT
from tests.manual import text_of

DOCS = ROOT / "docs"


def block(page, language):
    return re.search(rf"```{language}\n(.*?)```", text_of(page), re.DOTALL)[1]


def test_the_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(block("python.md", "python"), names := {})
    assert names["answer"]["reasons"][0]["field"] == "claims"


def test_the_example_spec_is_valid_and_every_key_is_documented():
    assert parse_spec(block("spec.md", "toml"), DOCS).recipes["larger"].learners["network"]["members"] == 16
    pages = {
        ClaimsSpec: "spec.md",
        TableSpec: "spec.md",
        TargetSpec: "spec.md",
        FieldSpec: "spec.md",
        Recipe: "recipes.md",
    }
    pages |= {trainer.settings: "recipes.md" for trainer in TRAINERS.values()}
    for section, page in pages.items():
        assert [key for key in section.model_fields if f"`{key}`" not in text_of(page)] == []


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
