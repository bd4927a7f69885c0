import os
import sys

from tests.api.wire import CLAIMS
from tests.helpers import eventually, serving

PANICKING = """
import polars as pl
from tabserve.tables.scoring.files import FileScoring

def panic(*arguments, **options):
    raise pl.exceptions.PanicException("out of range")

FileScoring.write = panic
"""


def test_a_panic_in_a_library_gets_a_logged_500(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(PANICKING)
    paths = os.pathsep.join([str(tmp_path), *sys.path])
    with serving("--examples", env={"PYTHONPATH": paths}) as server:
        assert server.post(f"{CLAIMS}/batch", content=b"claims\n5\n").status_code == 500
        eventually(lambda: "PanicException" in str(server.log()))
        assert server.post(CLAIMS, json={"claims": 5}).status_code == 200
