"""Retakes the README's picture. From the repository's root: python -m scripts.console_picture"""

from __future__ import annotations

from playwright.sync_api import expect, sync_playwright

from tests.helpers import ROOT, program, serving


def main() -> None:
    with serving("--examples") as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page = browser.new_page(viewport={"width": 1560, "height": 1260})
        page.goto(f"{server.url}/#loan-approval")
        page.select_option("#what-if-field", "loan_amount")
        page.fill("#field-income", "42000")
        page.select_option("#field-credit_score", "false")
        page.locator("#field-income").blur()
        expect(page.locator(".adverse-reasons")).to_be_visible()
        expect(page.locator("#what-if")).to_have_attribute("aria-busy", "false")
        page.screenshot(path=ROOT / "docs" / "console.png")


if __name__ == "__main__":
    main()
