import numpy as np
import pytest
from playwright.sync_api import expect

from tests.helpers import run, serving, to_csv

FIELDS = [f"x{number}" for number in range(80)]
SPEC = """
[table]
path = "data.csv"
[target]
column = "claims"
task = "regression"
family = "poisson"
exposure = "years"
[recipes.tiny]
extends = "network"
hidden = [4]
members = 2
steps = 150
[fields]
years = { type = "number" }
"""


def policies(count=600):
    generator = np.random.default_rng(0)
    for _ in range(count):
        factors = generator.normal(size=len(FIELDS)).round(2)
        years = round(generator.uniform(0.1, 1), 2)
        claims = generator.poisson(years * np.exp(factors[0]))
        yield dict(zip(FIELDS, factors, strict=True)) | {"years": years, "claims": claims}


@pytest.mark.slow
def test_a_model_with_exposure_and_eighty_fields_shows_its_rate_beside_the_last_field(page, tmp_path):
    folder = tmp_path / "claims"
    folder.mkdir()
    (folder / "data.csv").write_text(to_csv(list(policies())))
    (folder / "model.toml").write_text(SPEC + "".join(f'{name} = {{ type = "number" }}\n' for name in FIELDS))
    run("train", "claims", "--recipe", "tiny", "--models", tmp_path)

    with serving("--models", tmp_path) as server:
        page.goto(server.url)
        page.locator("#field-years").fill("")
        expect(page.locator("#model")).to_have_attribute("data-answer", "current")
        rate = page.locator(".rate b").inner_text()
        expect(page.locator(".prediction b")).to_have_text(rate)
        page.locator("#field-years").fill("0.5")
        expect(page.locator(".prediction b")).not_to_have_text(rate)
        expect(page.locator(".rate b")).to_have_text(rate)

        page.locator("#field-x79").focus()
        expect(page.locator("#field-x0")).not_to_be_in_viewport()
        expect(page.locator(".prediction")).to_be_in_viewport()
        page.get_by_role("link", name="Open the report").click()
        expect(page.locator("body")).to_contain_text("for one unit of exposure, among the table's own rows")
