from playwright.sync_api import expect

from tests.helpers import serving
from tests.policy.frozen import LENDING, applicants, copy_frozen, published


def test_the_page_shows_the_decision_the_outputs_and_the_rules_that_held(page, tmp_path):
    store = copy_frozen(tmp_path)
    published(store, LENDING.replace("0.45", "0.999"))
    published(store, '[models]\nfrequency = "claims"\n[outputs]\npremium = "round(900 * frequency, 2)"', "tariff")
    with serving("--models", tmp_path) as server:
        page.goto(f"{server.url}/#lending")
        expect(page.locator("#answer .prediction")).to_have_text("approve")
        expect(page.locator("#answer .figures li").first).to_contain_text("frequency * 100 + risk * size")

        page.get_by_label("size").fill("31")
        page.get_by_label("arrears").fill("3")
        expect(page.locator("#reasons [data-state=holds]").last).to_contain_text("arrears > 2")
        expect(page.locator("#reasons [data-state=decides]")).to_contain_text("size > 30")
        expect(page.locator("#answer .prediction")).to_have_text("decline")
        expect(page.locator(".adverse-reasons li").first).to_have_text("It is too large. K1")
        for field in ("arrears", "grade", "signed"):
            page.select_option("#what-if-field", field)
            expect(page.locator("#what-if")).to_contain_text(f"The decision and premium as {field} changes")

        expect(page.locator(".knock-out")).to_have_text(
            "At every signed tried, rule 1 gives “decline”, since size > 30. It is too large."
        )
        page.select_option("#what-if-field", "size")
        expect(page.locator(".knock-out").last).to_contain_text("where size is from 3")

        page.get_by_label("size").fill("5000")
        expect(page.locator("#answer .warning")).to_contain_text("'size' must be a number")
        expect(page.locator("#reasons [data-state=decides]")).to_contain_text("size > 30")
        page.get_by_label("size").fill("-5000")
        page.get_by_label("arrears").fill("0")
        expect(page.locator("#answer .prediction")).to_have_text("refer")
        expect(page.locator("#answer .warning")).to_contain_text("'size' must be a number")

        applicants().head(2).write_csv(tmp_path / "two.csv")
        page.set_input_files("#file", tmp_path / "two.csv")
        expect(page.locator("#file-result")).to_contain_text("Scored 1 of 2 rows")

        page.locator("#models a[href='#tariff']").click()
        expect(page.locator("#answer .prediction small")).to_have_text("premium")
        expect(page.locator("#reasons")).to_contain_text("no rules")
