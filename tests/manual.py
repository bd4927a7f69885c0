"""Running what a page of the docs shows."""

import re
import shlex

from tests.helpers import ROOT, run


def text_of(page):
    (path,) = (ROOT / "docs").rglob(page)
    return path.read_text("utf-8")


def blocks(page, heading, language):
    """Those under this second-level heading."""
    text = text_of(page)
    section = re.search(rf"^## {heading}\n(.*?)(^## |\Z)", text, re.DOTALL | re.MULTILINE)[1]
    return re.findall(rf"```{language}\n(.*?)```", section, re.DOTALL)


def run_shown(command, folder):
    program, *arguments = shlex.split(command.replace("\\\n", ""))
    assert program == "tabserve"
    return run(*arguments, cwd=folder).stdout
