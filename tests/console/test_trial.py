import json
import re
import shlex
import subprocess

from playwright.sync_api import expect

from tests.helpers import SCRIPT

PHONE = {"width": 360, "height": 740}


def open_model(page, server, name):
    page.goto(f"{server.url}/#{name}")
    expect(page.locator("#what-if :is(svg, ul)")).to_be_visible()


def type_in(page, field, text):
    page.locator(f"#field-{field}").fill(text)
    page.keyboard.press("Enter")


def colour(locator):
    return [int(part) for part in re.findall(r"\d+", locator.evaluate("node => getComputedStyle(node).color"))]


def test_a_denial_is_not_green_and_has_its_reasons_in_words(page, server):
    page.goto(server.url)
    page.get_by_role("link", name="loan-approval").press("Enter")
    expect(page.locator(".prediction")).to_have_text("approved")
    expect(page.locator("#answer")).to_contain_text("“approved” when its probability is at least")
    expect(page.locator(".adverse-reasons")).to_have_count(0)

    page.locator("#field-credit_score").press("ArrowDown")
    expect(page.locator(".prediction")).to_have_text("denied")
    red, green, _ = colour(page.locator(".prediction b"))
    assert red > green
    row = server.get("/models/loan-approval").json()["example"] | {"credit_score": False}
    reasons = server.predict("loan-approval", row, explain=True, monitor=False)["adverse_reasons"]
    assert reasons[0]["field"] == "credit_score"
    expect(page.locator(".adverse-reasons li")).to_have_text([reason["message"] for reason in reasons])
    page.get_by_label("The field to vary").select_option("credit_score")
    expect(page.locator("#what-if li")).to_have_count(2)


def test_an_answer_is_marked_as_out_of_date_until_it_is_the_forms(page, server):
    open_model(page, server, "loan-approval")
    before = page.locator("#answer").inner_text()
    held = []
    page.route("**/predict/loan-approval?*", lambda route: held.append(route), times=1)
    with page.expect_request("**/predict/loan-approval?*"):
        page.locator("#field-loan_amount").fill("400000")
    expect(page.locator("#results .stale-mark")).to_be_visible()

    held[0].continue_()
    expect(page.locator("#results .stale-mark")).to_be_hidden()
    after = page.locator("#answer").inner_text()
    assert after != before
    with page.expect_response("**/predict/loan-approval?*"):
        page.locator("#field-sex").select_option("female")
    expect(page.locator("#results .stale-mark")).to_be_hidden()
    assert page.locator("#answer").inner_text() == after


def test_errors_and_warnings_stand_beside_their_field(page, server):
    open_model(page, server, "auto-insurance")
    type_in(page, "claims", "-3")
    expect(page.locator("#message-claims")).to_contain_text("whole number from 0 to")
    expect(page.locator("#field-claims")).to_have_attribute("aria-invalid", "true")
    expect(page.locator(".prediction")).to_have_count(0)

    type_in(page, "claims", "200")
    expect(page.locator("#message-claims")).to_contain_text("outside the training")
    expect(page.locator("#field-claims")).to_have_attribute("aria-invalid", "false")
    expect(page.locator("#answer")).to_contain_text("warning on claims")


def test_numbers_are_read_as_people_type_them_and_limits_are_short(page, server):
    open_model(page, server, "california-housing")
    for field, typed, message in [
        ("population", "1,500", "Read as 1500."),
        ("population", "12 500", "Read as 12500."),
        ("med_inc", "4,25", "Read as 4.25."),
        ("med_inc", "4,250", "Is this 4250 or 4.25? Type it without the comma."),
    ]:
        type_in(page, field, typed)
        expect(page.locator(f"#message-{field}")).to_have_text(message)
    expect(page.locator(".prediction")).to_have_count(0)

    page.get_by_role("button", name="Example").click()
    for typed, words in [("200", "outside the training"), ("9999", "must be a number")]:
        type_in(page, "ave_rooms", typed)
        expect(page.locator("#message-ave_rooms")).to_contain_text(words)
        assert not re.search(r"\.\d{4}", page.locator("#form").inner_html())
    shown_limit = re.search(r"to ([\d.]+\d)", page.locator("#message-ave_rooms").inner_text())[1]
    type_in(page, "ave_rooms", shown_limit)
    expect(page.locator(".prediction")).to_be_visible()


def test_a_typical_row_is_told_why_it_has_no_reasons_and_every_class_has_a_curve(page, server):
    open_model(page, server, "tier")
    expect(page.locator("#reasons")).to_contain_text("Reasons compare a row with the typical one")
    expect(page.locator("#reasons li")).to_have_count(0)
    expect(page.locator("#what-if polyline")).to_have_count(3)
    type_in(page, "面积", "20")
    expect(page.locator("#reasons li")).to_have_count(1)


def test_a_curve_follows_the_data_of_a_skewed_field(page, server):
    open_model(page, server, "california-housing")
    page.get_by_label("The field to vary").select_option("population")
    expect(page.locator("#what-if")).to_contain_text("all run from 3 to 35,682")
    assert 3000 <= int(page.locator("#what-if .across text").last.text_content()) <= 6000
    expect(page.locator("#what-if rect")).to_have_count(10)

    type_in(page, "population", "30000")
    expect(page.locator("#what-if .across text").last).to_have_text("30,000")


def test_the_answer_stays_in_view(page, server):
    page.set_viewport_size({"width": 1280, "height": 500})
    open_model(page, server, "shop")
    page.locator("#field-sex").focus()
    expect(page.locator(".prediction:visible, #peek:visible").last).to_be_in_viewport()

    page.set_viewport_size(PHONE)
    type_in(page, "面积", "20")
    expect(page.locator("#model")).to_have_attribute("data-answer", "current")
    expect(page.locator("#peek")).to_be_in_viewport()
    expect(page.locator("#peek b")).to_have_text(page.locator(".prediction b").inner_text())
    page.locator("#peek").click()
    expect(page.locator(".prediction")).to_be_in_viewport()
    expect(page.locator("#peek")).to_be_hidden()


def test_the_copied_curl_command_runs(page, server):
    open_model(page, server, "shop")
    type_in(page, "city", "l'$(echo city) 1")
    expect(page.locator("#message-city")).not_to_be_empty()
    page.get_by_role("button", name="Copy as curl").click()
    command = page.locator("#copy-text").inner_text()
    row = json.loads(shlex.split(command)[-1])
    assert row["city"] == "l'$(echo city) 1"
    answer = json.loads(subprocess.check_output(f"{command} -s --noproxy '*'", shell=True))
    assert answer == server.predict("shop", row, explain=True)


def test_a_tables_words_stay_text_and_the_page_fits_a_phone(page, server):
    page.set_viewport_size(PHONE)
    open_model(page, server, "shop")
    page.locator("#field-plan").select_option(label=SCRIPT)
    page.get_by_label("The field to vary").select_option("plan")
    expect(page.locator("#what-if")).to_contain_text(SCRIPT)
    page.get_by_label("The field to vary").select_option("가입일")
    expect(page.locator("#what-if svg")).to_contain_text("202")
    expect(page.locator("#what-if")).to_contain_text("on the same day of the week")
    assert page.evaluate("[window.hacked, document.documentElement.scrollWidth]") == [None, 360]
