import json
import shutil
import subprocess
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
from playwright.sync_api import expect

from tabserve.store.folder import Store
from tests.helpers import ROOT, SCRIPT, bundle_files, copy_examples, serving


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """`defaulted` has two versions of the same fields, and the second `auto-insurance` has other fields."""
    folder = tmp_path_factory.mktemp("links")
    copy_examples(folder, "loan-approval", "auto-insurance")
    shutil.copytree(ROOT / "tests/store/format_2/models/defaulted", folder / "defaulted")
    Store(folder).add_version("auto-insurance", bundle_files("auto-mpg"))
    return Store(folder)


@pytest.fixture(scope="module")
def server(store):
    with serving("--models", store.root) as server:
        yield server


def copied(page, button):
    page.get_by_role("button", name=button).click()
    return page.locator("#copy-text").inner_text()


def expect_the_denied_loan(page):
    expect(page.locator(".prediction")).to_have_text("denied")
    expect(page.locator("#field-income")).to_have_value("31,000")
    expect(page.get_by_label("The field to vary")).to_have_value("investment")
    expect(page.locator("#differences")).to_be_hidden()


def test_a_case_outlasts_another_tab_a_reload_and_the_report(page, server):
    page.goto(f"{server.url}/#loan-approval")
    page.locator("#field-income").fill("31,000")
    page.locator("#field-credit_score").select_option("false")
    page.get_by_label("The field to vary").select_option("investment")
    expect_the_denied_loan(page)
    assert urlsplit(page.url).query == ""

    other = page.context.new_page()
    other.goto(page.url)
    expect_the_denied_loan(other)
    other.close()  # a tab in the background takes two seconds a click
    page.reload()
    expect_the_denied_loan(page)
    page.get_by_role("link", name="Open the report").click()
    page.wait_for_url("**/report?*")
    page.go_back()
    expect_the_denied_loan(page)

    link = copied(page, "Copy link")
    assert f"version={server.get('/models/loan-approval').json()['version']}" in link
    page.get_by_role("button", name="Example").click()
    expect(page.locator(".prediction")).to_have_text("approved")
    assert "row." not in page.url
    page.goto(link)  # only the fragment changes, as when a link is pasted into an open tab
    expect_the_denied_loan(page)


def test_another_version_is_tried_beside_the_live_one_and_curl_gives_what_is_shown(page, server, store):
    page.goto(f"{server.url}/#defaulted")
    page.locator("#field-size").fill("55")
    page.get_by_label("The version to show").select_option("1")
    expect(page.locator("#facts")).to_contain_text("Version 1, not the live one")
    expect(page.locator("#field-size")).to_have_value("55")

    command = copied(page, "Copy as curl")
    url, row = command.split("'")[1], json.loads(command.split("'")[-2])
    assert parse_qs(urlsplit(url).query) == {"version": ["1"], "monitor": ["false"], "explain": ["true"]}
    tried = json.loads(subprocess.check_output(f"{command} -s --noproxy '*'", shell=True))
    live = server.predict("defaulted", row)
    assert (tried["version"], live["version"], row["size"]) == (1, store.current("defaulted"), 55)
    label = tried["explains"].removeprefix("probability_")
    shares = [f"{answer['probabilities'][label]:.1%}" for answer in (tried, live)]
    expect(page.locator(".beside-live .hint")).to_contain_text(shares)

    page.get_by_label("The version to show").select_option("")
    expect(page.locator("#facts")).to_contain_text("Version 2")
    expect(page.locator(".beside-live")).to_have_count(0)


def test_a_link_that_does_not_fit_its_version_says_so(page, server):
    cells = {"version": 2, "row.claims": 13, "row.origin": SCRIPT, "row.weight": 3000}
    page.goto(f"{server.url}/#auto-insurance?{urlencode(cells)}")
    expect(page.locator("#differences")).to_contain_text("does not take the link's claims, origin.")
    expect(page.locator("#differences")).to_contain_text("The link has no cylinders")
    page.locator("#field-origin").select_option("USA")
    expect(page.locator(".beside-live")).to_contain_text("It refuses this row")

    for version in ("9", SCRIPT):
        page.goto(f"{server.url}/#auto-insurance?{urlencode({'version': version})}")
        expect(page.locator("#notice")).to_contain_text("no version")
        expect(page.locator("#model")).to_be_hidden()
        page.locator("#models [aria-current]").click()
        expect(page.locator(".prediction")).to_contain_text("thousand SEK")
