import json
import shlex
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.deploy.proxy import nginx
from tests.helpers import SCRIPT, from_csv, program, serving

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@pytest.fixture
def page(browser):
    """Fails the test on a script error, or on any request to another host."""
    context = browser.new_context(http_credentials={"username": "", "password": "key"})
    page, faults = context.new_page(), []
    page.on("pageerror", faults.append)
    page.on("request", lambda r: r.url.startswith(("http://127.0.0.1:", "data:", "blob:")) or faults.append(r.url))
    yield page
    context.close()
    assert faults == []


def test_the_form_answers_explains_and_works_by_keyboard(page, server):
    page.goto(server.url)
    page.get_by_role("link", name="Loan approval").press("Enter")
    expect(page.locator(".prediction")).to_have_text("approved")
    expect(page.locator("#what-if polyline")).to_be_visible()
    page.locator("#field-credit_score").press("ArrowDown")
    expect(page.locator(".prediction")).to_have_text("denied")
    expect(page.locator("#reasons li").first).to_contain_text("credit_score")
    page.get_by_label("The field to vary").select_option("credit_score")
    expect(page.locator("#what-if li")).to_have_count(2)
    expect(page.locator("#drift")).to_contain_text("rows since the server started")


def test_errors_and_warnings_stand_beside_their_field(page, server):
    page.goto(f"{server.url}/#auto-insurance")
    for typed, message, invalid in (
        ("-3", "whole number from 0 to 248", "true"),
        ("200", "outside the training", "false"),
    ):
        page.locator("#field-claims").fill(typed)
        page.keyboard.press("Enter")
        expect(page.locator("#message-claims")).to_contain_text(message)
        expect(page.locator("#field-claims")).to_have_attribute("aria-invalid", invalid)
        expect(page.locator(".prediction")).to_have_count(int(invalid == "false"))


def test_a_file_comes_back_scored(page, server):
    page.goto(f"{server.url}/#auto-insurance")
    expect(page.locator(".prediction")).to_be_visible()
    with page.expect_download() as download:
        page.locator("#file").set_input_files({"name": "z.csv", "mimeType": "text/csv", "buffer": b"claims\n13\nx\n"})
    assert download.value.suggested_filename == "z-scored.csv"
    assert [bool(row["prediction"]) for row in from_csv(download.value.path().read_text())] == [True, False]
    expect(page.locator("#file-result")).to_contain_text("Scored 1 of 2 rows")


def test_the_copied_curl_command_runs(page, server):
    page.goto(f"{server.url}/#shop")
    page.locator("#field-city").fill("l'$(echo city) 1")
    page.get_by_role("button", name="Copy as curl").click()
    command = page.locator("#curl").inner_text()
    row = json.loads(shlex.split(command)[-1])
    assert row["city"] == "l'$(echo city) 1"
    assert json.loads(subprocess.check_output(f"{command} -s --noproxy '*'", shell=True)) == server.predict("shop", row)


def test_a_tables_words_stay_text_and_the_page_fits_a_phone(page, server):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"{server.url}/#shop")
    page.locator("#field-plan").select_option(label=SCRIPT)
    expect(page.locator("#reasons")).to_contain_text(SCRIPT)
    page.get_by_label("The field to vary").select_option("가입일")
    expect(page.locator("#what-if svg")).to_contain_text("202")
    assert page.evaluate("[window.hacked, document.documentElement.scrollWidth]") == [None, 360]
    page.get_by_role("link", name="Open the report").click()
    expect(page.locator("figcaption", has_text=SCRIPT).first).to_be_visible()
    expect(page.locator(".bars span", has_text=SCRIPT).first).to_be_visible()
    assert page.evaluate("[window.hacked, document.documentElement.scrollWidth]") == [None, 360]


def test_the_console_and_try_it_out_work_behind_a_prefix_with_keys(page, tmp_path):
    with (
        serving("--examples", "--root-path", "/ml", env={"TABSERVE_API_KEYS": "key"}) as server,
        nginx(tmp_path, [server.port], "/ml/") as url,
    ):
        page.goto(f"{url}/ml/")
        expect(page.locator(".prediction")).to_contain_text("thousand SEK")
        page.get_by_role("link", name="API docs").click()
        page.locator(".opblock-summary").first.click()
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table")).to_contain_text('"prediction"')
        expect(page.locator(".request-url")).to_contain_text(f"{url}/ml/predict/auto-insurance")
