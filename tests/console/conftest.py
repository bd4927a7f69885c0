import pytest
from playwright.sync_api import expect, sync_playwright

from tests.helpers import program

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: while Playwright runs, no other test could start an event loop."""
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@pytest.fixture
def page(browser):
    """Fails the test on a script error, or on any request to another host."""
    faults = []

    def check_address(request):
        if not request.url.startswith(("http://127.0.0.1:", "data:", "blob:")):
            faults.append(request.url)

    context = browser.new_context(http_credentials={"username": "", "password": "key"})
    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", check_address)
    yield page
    context.close()
    assert faults == []
