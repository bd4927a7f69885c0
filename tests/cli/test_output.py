import os
import subprocess
from contextlib import redirect_stdout, suppress

import pytest

from tabserve.cli.output import say
from tests.helpers import MODELS, TABSERVE, run

pty = pytest.importorskip("pty")
RETITLE = "\x1b]0;title\x07\x9b2J"


@pytest.fixture
def table(tmp_path):
    rows = "".join(f"{number},{RETITLE}{number % 2}\n" for number in range(30))
    (tmp_path / "table.csv").write_text(f"claims,note{RETITLE}\n{rows}", "utf-8")
    return tmp_path / "table.csv"


def on_a_terminal(*arguments):
    screen, device = pty.openpty()
    shown = b""
    with subprocess.Popen([TABSERVE, *map(str, arguments)], stdout=device, stderr=device):
        os.close(device)
        with suppress(OSError):  # how Linux says that the other end has closed
            while part := os.read(screen, 65536):
                shown += part
    os.close(screen)
    return shown.decode()


@pytest.mark.parametrize("command", [["inspect"], ["predict", "auto-insurance"], ["predict", "auto-mpg"]])
def test_escape_codes_in_a_table_stay_text_on_a_terminal(table, command):
    shown = on_a_terminal(*command, table, *["--models", MODELS] * ("predict" in command))
    assert "]0;title" in shown
    assert "\x1b]0" not in shown and "\x07" not in shown and "\x9b" not in shown


def test_a_pipe_gets_the_cells_as_they_were(table):
    assert run("predict", "auto-insurance", table, "--models", MODELS).stdout.count(RETITLE) == 31


def test_a_command_goes_on_when_its_reader_has_gone():
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w", encoding="utf-8") as pipe, redirect_stdout(pipe):
        say("Nobody reads this,")
        say("or this.")
