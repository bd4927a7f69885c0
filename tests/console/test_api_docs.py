"""`/docs`, as someone reads it who has nothing else."""

import json

import pytest
from playwright.sync_api import expect

from tabserve.api.openapi.meanings import KEYS, WARNINGS
from tests.helpers import EXAMPLES, bundle_files, copy_examples, from_csv, serving

pytestmark = pytest.mark.slow

NAMES = [*EXAMPLES, "loan-offer"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The live versions differ, so that one model's example cannot pass for another's."""
    store = copy_examples(tmp_path_factory.mktemp("docs"), *NAMES)
    store.promote("auto-mpg", store.add_version("auto-mpg", bundle_files("auto-mpg")))
    with serving("--models", store.root, "--max-rows", 1234) as server:
        yield server


@pytest.fixture
def docs(page, server):
    page.goto(f"{server.url}/docs")
    return page


def opened(docs, path):
    operation = docs.locator(".opblock").filter(has=docs.locator(f'[data-path="{path}"]'))
    operation.locator(".opblock-summary-control").click()
    return operation


def success(operation):
    return operation.locator('.response[data-code="200"]')


def executed(operation):
    """The body of the answer, which must be a 200."""
    operation.get_by_role("button", name="Try it out").click()
    operation.get_by_role("button", name="Execute").click()
    answer = operation.locator(".live-responses-table .response")
    expect(answer.locator(".response-col_status")).to_have_text("200")
    return answer.locator("pre").first.inner_text()


def unfolded(docs, title):
    part = docs.locator(".info details").filter(has=docs.get_by_text(title, exact=True))
    part.locator("summary").click()
    return part


def lines(part):
    """Each line of its tables, by the first cell."""
    expect(part.locator("td").first).to_be_visible()
    rows = (row.locator("td").all_inner_texts() for row in part.locator("tr:has(td)").all())
    return {name: rest for name, *rest in rows}


def test_the_introduction_gives_the_warnings_the_headers_and_the_limits_in_force_on_a_phone(docs):
    docs.set_viewport_size({"width": 360, "height": 740})
    expect(docs.locator(".info .renderedMarkdown pre")).to_contain_text('curl "$SERVER/predict/auto-insurance"')
    assert lines(unfolded(docs, "Warnings")) == {code: [meaning] for code, meaning in WARNINGS.items()}
    assert {"Authorization", "X-Request-ID", "X-Routing-Key", "Retry-After"} <= set(lines(unfolded(docs, "Headers")))
    assert lines(unfolded(docs, "Limits on this server"))["Rows in a batch or a file"] == ["1,234", "413"]
    assert docs.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.parametrize("name", ["auto-insurance", "loan-approval", "loan-offer"])
def test_each_key_of_an_answer_is_described(docs, server, name):
    answer = success(opened(docs, f"/predict/{name}"))
    answer.get_by_role("tab", name="Schema").click()
    row = server.get(f"/models/{name}").json()["example"]
    for key in server.predict(name, row, explain=True):
        expect(answer.get_by_text(KEYS[key]).first).to_be_visible()


@pytest.mark.parametrize("name", ["loan-approval", "loan-offer"])
@pytest.mark.parametrize(
    ("title", "key"), [("A decline, with explain=true", "adverse_reasons"), ("A row with a warning", "warnings")]
)
def test_a_decline_and_a_warning_are_shown_as_they_are_answered(docs, server, name, title, key):
    operation = opened(docs, f"/predict/{name}")
    examples = []
    for part in (operation.locator(".opblock-section-request-body"), success(operation)):
        part.locator(".examples-select select").select_option(label=title)
        examples.append(json.loads(part.locator("pre").inner_text()))
    row, shown = examples
    assert shown[key]
    assert shown == server.predict(name, row, explain="explain" in title)


@pytest.mark.parametrize("name", ["loan-approval", "loan-offer"])
def test_the_file_route_gives_its_rules_and_the_meaning_of_each_column_that_it_adds(docs, server, name):
    operation = opened(docs, f"/predict/{name}/file")
    rules = operation.locator(".opblock-description").first
    expect(rules).to_contain_text("The file needs is_graduate, income, loan_amount")
    expect(rules).to_contain_text("A bad row gets an error while the rest are scored")
    meanings = {column: meaning for names, (meaning,) in lines(rules).items() for column in names.split(", ")}

    (scored,) = from_csv(executed(operation))
    added = scored.keys() - server.get(f"/models/{name}").json()["example"].keys()
    assert scored["error"] == ""
    assert [column for column in added if not meanings.get(column)] == []


def test_v2_is_explained_and_its_versioned_example_runs_for_every_model(docs, server):
    guide = docs.locator('.opblock-tag[data-tag="Open Inference Protocol"]')
    assert lines(guide)["category"] == ["BYTES"]
    for words in ("[rows, 1]", "Gaps.", "Inference-Header-Content-Length"):
        expect(guide).to_contain_text(words)

    for name in NAMES:
        answer = json.loads(executed(opened(docs, f"/v2/models/{name}/versions/{{version}}/infer")))
        live = server.get(f"/models/{name}").json()["version"]
        assert (answer["model_name"], answer["model_version"]) == (name, str(live))
