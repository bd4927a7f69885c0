import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import tabserve
from tabserve.store.folder import Store
from tests.helpers import run, serving
from tests.policy.frozen import published

POLICY = """
otherwise = "approve"
unscorable = "refer"
[models]
risk = "m"
[[rules]]
when = "risk.adverse >= 0.3"
decision = "decline"
reasons_from = "risk"
"""


@pytest.mark.slow
def test_a_reason_that_nobody_worded_is_marked_though_a_formula_gives_it(page, tmp_path):
    generator = np.random.default_rng(0)
    loan, value, debt = generator.uniform(1, 2, (3, 1500)).round(2)
    is_bad = generator.random(1500) < 1 / (1 + np.exp(9 - 4 * loan / value - 2.5 * debt))
    table = pl.DataFrame({"loan": loan, "value": value, "debt": debt, "bad": is_bad})
    options = {"recipe": "rating", "derive": "ltv=loan/value", "ignore": ["loan", "value"], "quiet": True}
    tabserve.train(table, "bad", name="m", models=tmp_path, **options)
    spec = tmp_path / "m/model.toml"
    spec.write_text(spec.read_text().replace("[fields.debt]", '[fields.debt]\nreason = "Too much is owed."'))
    run("revise", "m", "--promote", "--models", tmp_path)
    published(Store(tmp_path), POLICY, "offer")
    with serving("--models", tmp_path) as server:
        for name in ("m", "offer"):
            page.goto("about:blank")
            page.goto(f"{server.url}/#{name}")
            for field, typed in {"loan": "1.9", "value": "1.1", "debt": "1.9"}.items():
                page.locator(f"#field-{field}").fill(typed)
            reasons = page.locator(".adverse-reasons li")
            expect(reasons.filter(has_text="Ltv is too high.")).to_contain_text("draft wording")
            expect(reasons.filter(has_text="Too much is owed.")).not_to_contain_text("draft")
