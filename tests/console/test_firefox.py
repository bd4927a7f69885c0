import pytest
from playwright.sync_api import expect

from tests.helpers import program

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def browser(playwright):
    """A stock Firefox, driven through WebDriver BiDi. It may look up no host."""
    firefox = playwright.firefox.launch(
        channel="moz-firefox", executable_path=program("firefox-esr"), firefox_user_prefs={"network.dns.disabled": True}
    )
    yield firefox
    firefox.close()


def test_the_console_the_report_and_the_docs_work(page, server, tmp_path):
    page.goto(f"{server.url}/#loan-approval")
    expect(page.locator("#what-if polyline")).to_be_visible()
    page.locator("#field-income").fill("65,000")
    expect(page.locator("#message-income")).to_have_text("Read as 65000.")
    page.locator("#field-credit_score").select_option("false")
    expect(page.locator(".prediction")).to_have_text("denied")

    table = tmp_path / "applicants.csv"
    table.write_text("is_graduate,income,loan_amount,credit_score,investment\n1,65000,140000,1,30000\n")
    page.locator("#file").set_input_files(table)
    expect(page.locator("#file-result")).to_contain_text("Scored 1 of 1 rows")

    page.goto(f"{server.url}/models/tier/report")
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    page.goto(f"{server.url}/docs")
    expect(page.locator(".opblock-summary").first).to_contain_text("/predict/auto-insurance")
