import signal

import pytest
from playwright.sync_api import expect

from tests.helpers import bundle_files, copy_examples, serving

NAME = "auto-insurance"

HURRY = """{
    const wait = setTimeout;
    window.setTimeout = (task, ms) => wait(task, Math.min(ms, 200));
}"""


@pytest.fixture(autouse=True)
def hurried(page):
    """The page still finds each change by asking, but without three seconds between its questions."""
    page.add_init_script(HURRY)


@pytest.fixture
def store(tmp_path):
    return copy_examples(tmp_path, NAME)


def test_the_page_follows_a_promotion_a_rollback_and_drift(page, store):
    first = store.current(NAME)
    with serving("--models", store.root) as server:
        page.goto(server.url)
        page.locator("#field-claims").fill("40")
        second = store.add_version(NAME, bundle_files("auto-mpg"))
        store.promote(NAME, second)
        expect(page.locator("#news")).to_contain_text(f"Version {second} is now live in place of version {first}")
        expect(page.locator("#facts")).to_contain_text(f"Version {second}")
        expect(page.locator("#field-weight")).to_be_visible()
        expect(page.locator(".prediction")).to_contain_text("miles")
        expect(page.locator(".history li").first).to_contain_text(f"Version {second} promoted")
        expect(page.locator("#version .bars li").first).to_contain_text("%")

        store.rollback(NAME)
        expect(page.locator(".prediction")).to_contain_text("thousand SEK")
        expect(page.locator("#drift")).to_contain_text("too few rows")
        server.predict(NAME, [{"claims": 100}] * 300)
        expect(page.locator("#drift .badge")).to_have_text("drift")
        expect(page.locator("#drift")).to_contain_text("The change began at about")


def test_the_page_shows_a_canary_with_its_own_drift_and_refusals(page, store):
    second = store.add_version(NAME, bundle_files(NAME))
    with serving("--models", store.root) as server:
        page.goto(server.url)
        page.locator("#field-claims").fill("40")
        store.start_canary(NAME, second, 10)
        expect(page.locator("#models")).to_contain_text(f"Canary: version {second} at 10%")
        expect(page.locator(".history li").first).to_contain_text(f"Version {second} given 10% of the traffic")
        expect(page.locator("#field-claims")).to_have_value("40")
        expect(page.locator("#answer .canary")).to_contain_text(f"A canary, version {second}, answers 10% of requests")
        server.post(f"/predict/{NAME}/batch?version={second}", json=[{"claims": "many"}] * 300)
        expect(page.locator("#drift .badge")).to_have_text(["too few rows", "drift"])
        expect(page.locator("#drift")).to_contain_text("Refused: 300 of the latest rows (100%), for claims.")
        page.select_option("#versions", str(second))
        expect(page.locator("#answer .canary")).to_contain_text("This version is a canary: it answers 10% of requests")
        store.rollback(NAME)
        expect(page.locator("#answer .canary")).to_have_count(0)


def test_a_link_to_an_unknown_model_says_so_and_opens_no_other(page, server):
    page.goto(f"{server.url}/#loan-aproval")
    expect(page.locator("#notice")).to_contain_text("no model named “loan-aproval”")
    expect(page.locator("#model")).to_be_hidden()
    page.get_by_role("link", name="loan-approval").click()
    expect(page.locator(".prediction")).to_be_visible()
    expect(page.locator("#notice")).to_be_hidden()


def test_a_stopped_server_is_named_and_the_page_recovers(page, store):
    with serving("--models", store.root) as server:
        page.goto(server.url)
        before = page.locator(".prediction").inner_text()
    page.locator("#field-claims").fill("40")
    expect(page.locator("#answer")).to_contain_text("The server cannot be reached")
    expect(page.locator("#notice")).to_contain_text("The server cannot be reached")
    expect(page.locator("#form [aria-invalid=true], #form .error")).to_have_count(0)

    with serving("--models", store.root, "--port", server.port):
        expect(page.locator(".prediction")).not_to_have_text(before)
        expect(page.locator("#notice")).to_be_hidden()


@pytest.mark.slow
def test_a_stalled_server_is_named_and_the_page_recovers(page, store):
    with serving("--models", store.root) as server:
        page.goto(server.url)
        expect(page.locator(".prediction")).to_be_visible()
        server.process.send_signal(signal.SIGSTOP)
        try:
            page.locator("#field-claims").fill("40")
            expect(page.locator("#notice")).to_contain_text("The server is not answering")
            expect(page.locator("#model")).not_to_have_attribute("data-answer", "current")
        finally:
            server.process.send_signal(signal.SIGCONT)
        expect(page.locator("#model")).to_have_attribute("data-answer", "current")
        expect(page.locator("#notice")).to_be_hidden()
