import json
import os
import subprocess

import pytest
from playwright.sync_api import expect

from tests.deploy.proxy import nginx
from tests.helpers import serving


@pytest.mark.slow
def test_the_console_and_the_docs_work_behind_a_prefix_with_keys(page, tmp_path):
    with (
        serving("--examples", "--root-path", "/ml", env={"TABSERVE_API_KEYS": "key"}) as server,
        nginx(tmp_path, [server.port], "/ml/") as url,
    ):
        page.goto(f"{url}/ml/")
        expect(page.locator(".prediction")).to_contain_text("thousand SEK")
        page.get_by_role("button", name="Copy as curl").click()
        command = page.locator("#copy-text").inner_text() + " -s --noproxy '*'"
        answer = subprocess.check_output(command, shell=True, env=os.environ | {"TABSERVE_API_KEY": "key"})
        assert json.loads(answer)["model"] == "auto-insurance"
        page.locator("#file").set_input_files({"name": "z.csv", "mimeType": "text/csv", "buffer": b"claims\n13\n"})
        expect(page.locator("#file-result")).to_contain_text("Scored 1 of 1 rows")

        page.get_by_role("link", name="API docs").click()
        expect(page.locator(".opblock-summary-path", has_text="/v2/models/auto-insurance/infer")).to_be_visible()
        page.locator(".opblock-summary").first.click()
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table")).to_contain_text('"prediction"')
        expect(page.locator(".request-url")).to_contain_text(f"{url}/ml/predict/auto-insurance")
        expect(page.locator(".curl-command")).to_contain_text("Authorization: Bearer YOUR_API_KEY")
