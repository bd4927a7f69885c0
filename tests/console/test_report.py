import re
import subprocess

import pytest
from playwright.sync_api import expect

from tests.helpers import SCRIPT, program

CUT_OFF = """[...document.querySelectorAll("th, td, figure")]
    .filter((part) => part.getBoundingClientRect().right > innerWidth)
    .map((part) => part.textContent)"""


@pytest.mark.parametrize("name", ["shop", "tier"])
def test_the_report_fits_a_phone_and_a_tables_words_stay_text(page, server, name):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"{server.url}/#{name}")
    page.get_by_role("link", name="Open the report").click()
    expect(page.locator(".bars span", has_text=SCRIPT).first).to_be_visible()
    assert page.evaluate(CUT_OFF) == []
    assert page.evaluate("[window.hacked, document.documentElement.scrollWidth]") == [None, 360]


def test_the_layers_parameters_add_up(page, server):
    page.goto(f"{server.url}/models/california-housing/report")
    table = page.locator(".summary-table", has=page.get_by_role("heading", name="Layers"))
    lines = table.locator("tbody tr").all_inner_texts()
    *layers, (one,), (every,) = (
        [int(cell.replace(",", "")) for cell in line.split("\t")[1:] if cell] for line in lines
    )
    assert [inputs * units + biases for inputs, units, biases, _ in layers] == [layer[-1] for layer in layers]
    assert one == sum(layer[-1] for layer in layers)
    assert f"The mean of {every // one} networks, with {every:,} parameters in all." in page.inner_text("body")


def test_the_printed_report_has_every_figure_of_its_tables(page, server, tmp_path):
    page.goto(f"{server.url}/models/tier/report")
    figures = re.findall(r"\d[\d.,]*\d", " ".join(page.locator("td").all_inner_texts()))
    page.pdf(path=tmp_path / "report.pdf", format="A4")
    printed = subprocess.check_output([program("pdftotext"), "-raw", tmp_path / "report.pdf", "-"], text=True)
    assert len(figures) > 100
    assert [figure for figure in figures if figure not in printed] == []
    assert "Version 1, trained" in printed
