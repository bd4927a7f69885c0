import json

from playwright.sync_api import expect

from tests.helpers import from_csv, serving, shop_rows, to_csv


def choose(page, text):
    page.locator("#file").set_input_files({"name": "z.csv", "mimeType": "text/csv", "buffer": text.encode()})


def scored(page, text):
    with page.expect_download() as download:
        choose(page, text)
    assert download.value.suggested_filename == "z-scored.csv"
    return from_csv(download.value.path().read_text())


def test_a_file_comes_back_scored_and_hidden_options_do_not_count(page, server):
    page.goto(f"{server.url}/#auto-insurance")
    page.get_by_text("File options").click()
    page.get_by_label("Prefix for new columns").fill("our_")
    assert [bool(row["our_prediction"]) for row in scored(page, "claims\n13\nx\n")] == [True, False]
    expect(page.locator("#file-result")).to_contain_text("Scored 1 of 2 rows with version")

    page.get_by_text("File options").click()
    assert "prediction" in scored(page, "claims\n13\n")[0]
    expect(page.get_by_label("Prefix for new columns")).to_have_value("")


def test_an_error_points_at_the_control_that_settles_it(page, server):
    page.goto(f"{server.url}/#shop")
    expect(page.locator(".prediction")).to_be_visible()
    choose(page, to_csv([row | {"가입일": "03/04/2023"} for row in shop_rows(3)]))
    result = page.locator("#file-result")
    expect(result).to_contain_text("Set “Date order” in the file options.")
    expect(result).not_to_contain_text("--")
    expect(page.get_by_label("Date order")).to_be_focused()

    page.get_by_label("Date order").select_option("dmy")
    page.get_by_role("button", name="Try z.csv again").click()
    expect(result).to_contain_text("Scored 3 of 3 rows")

    choose(page, to_csv([row | {"prediction": 1} for row in shop_rows(3)]))
    expect(result).to_contain_text("Set “Prefix for new columns” in the file options.")


def test_a_file_is_a_trial_unless_it_is_said_to_hold_decisions(page, tmp_path):
    with serving("--examples", "--decision-log", tmp_path) as server:
        page.goto(f"{server.url}/#auto-insurance")
        expect(page.locator(".prediction")).to_be_visible()
        scored(page, "claims\n17\n")
        page.get_by_label("These are real decisions").check()
        scored(page, "claims\n19\n")
    lines = [json.loads(line) for file in tmp_path.glob("*.jsonl") for line in file.read_text().splitlines()]
    assert [line["inputs"]["claims"] for line in lines if not line["trial"]] == [19]
    assert 17 in [line["inputs"]["claims"] for line in lines]
