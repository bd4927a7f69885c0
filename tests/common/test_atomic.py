import os
import signal
import subprocess
import sys

import pytest

from tabserve.common import atomic

KILLED_WRITER = """
import os, pathlib, signal, sys
from tabserve.common import atomic
if sys.argv[2] == "named":
    vars(os).pop("O_TMPFILE", None)
with atomic.replacing(pathlib.Path(sys.argv[1])) as file:
    file.write(b"half")
    file.flush()
    os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture(params=["unnamed", "named"])
def kind(request, monkeypatch):
    if request.param == "named":
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    elif not hasattr(os, "O_TMPFILE"):
        pytest.skip("only Linux has unnamed files")
    return request.param


@pytest.fixture
def path(tmp_path):
    (tmp_path / "out").write_bytes(b"old")
    return tmp_path / "out"


def test_a_killed_writer_leaves_the_old_content_and_nothing_that_lasts(path, kind):
    assert subprocess.run([sys.executable, "-c", KILLED_WRITER, path, kind]).returncode == -signal.SIGKILL
    assert path.read_bytes() == b"old"
    assert len(list(path.parent.iterdir())) == {"unnamed": 1, "named": 2}[kind]
    atomic.replace(path, b"new")
    assert list(path.parent.iterdir()) == [path]


def test_a_writer_at_work_is_not_swept_and_permissions_stay(path, kind):
    path.chmod(0o600)
    with atomic.replacing(path) as file:
        file.write(b"slow")
        atomic.replace(path, b"quick")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"slow", 0o600)


def test_an_error_changes_nothing(path, kind):
    with pytest.raises(KeyboardInterrupt), atomic.replacing(path):
        raise KeyboardInterrupt
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], b"old")
