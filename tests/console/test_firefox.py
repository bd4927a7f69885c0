import pytest

from tests.console.firefox import firefox
from tests.helpers import eventually


@pytest.mark.slow
def test_the_console_the_report_and_the_docs_work_in_firefox(server, tmp_path):
    table = tmp_path / "applicants.csv"
    table.write_text("is_graduate,income,loan_amount,credit_score,investment\n1,65000,140000,1,30000\n")
    with firefox(tmp_path) as tab:
        tab.goto(f"{server.url}/#loan-approval")
        tab.wait_for("#what-if polyline")
        tab.type("#field-income", "65,000")
        tab.wait_for("#message-income", "Read as 65000.")
        tab.type("#field-credit_score", "n")
        tab.wait_for(".prediction", "denied")
        tab.choose_file("#file", table)
        tab.wait_for("#file-result", "Scored 1 of 1 rows")
        eventually((tmp_path / "applicants-scored.csv").exists)

        tab.goto(f"{server.url}/models/tier/report")
        assert tab.value("document.images.length") > 0
        assert tab.value("[...document.images].every((image) => image.naturalWidth > 0)")
        tab.goto(f"{server.url}/docs")
        tab.wait_for(".opblock-summary", "/predict/auto-insurance")
