import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import polars as pl
import pytest

from tests.helpers import MODELS, TABSERVE, eventually, from_csv, run
from tests.tables.files import parquet, xlsx


def predict(*arguments, **options):
    return run("predict", "auto-insurance", *arguments, "--models", MODELS, **options)


def test_a_folder_of_parts_is_scored_into_parquet(tmp_path):
    (parts := tmp_path / "parts").mkdir()
    frame = pl.select(n=pl.int_range(50_000, dtype=pl.UInt32)).with_columns(claims=pl.col("n") % 100)
    for number, part in enumerate(frame.iter_slices(30_000)):
        part.write_parquet(parts / f"{number}.parquet")
    predict(parts, "-o", tmp_path / "scored.parquet")
    scored = pl.read_parquet(tmp_path / "scored.parquet")
    assert scored.select(frame.columns).equals(frame)
    assert scored.n_unique(["claims", "prediction"]) == 100
    assert "outside" in predict(parts, "-o", parts / "scored.parquet", status=1).stderr


def test_a_file_is_replaced_only_if_nothing_of_it_is_lost(tmp_path):
    file = tmp_path / "t.csv"
    file.write_text(titled := "Claims by zone\n\nzone,claims\na,5\nb,6\n")
    assert "would lose" in predict(file, "-o", file, status=1).stderr
    assert (file.read_text(), list(tmp_path.iterdir())) == (titled, [file])
    file.write_text("zone,claims\na,5\nb,6\n")
    predict(file, "-o", file)
    assert [row["zone"] for row in from_csv(file.read_text()) if row["prediction"]] == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "content"),
    [("t.xlsm", xlsx([["claims"], [5]])), ("t.parq", parquet({"claims": [5]}))],
    ids=["workbook", "parquet"],
)
def test_a_file_is_not_replaced_by_another_format(tmp_path, name, content):
    (file := tmp_path / name).write_bytes(content)
    assert "Name another output" in predict(file, "-o", file, status=1).stderr
    assert file.read_bytes() == content


def test_a_value_can_be_declared_a_gap(tmp_path):
    (file := tmp_path / "t.csv").write_text("notes\nzone,claims\na,99\nb,6\n")
    rows = from_csv(predict(file, "--missing", "claims=99", "--header-row", 2, status=1).stdout)
    assert ["is required" in row["error"] for row in rows] == [True, False]


@pytest.mark.slow
@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="open files are listed in /proc")
@pytest.mark.parametrize(("ending", "output"), [("SIGTERM", "scored.parquet"), ("SIGKILL", "scored.csv")])
def test_a_killed_command_stops_and_leaves_nothing(tmp_path, ending, output):
    table = tmp_path / "t.csv"
    pl.concat([pl.read_csv(MODELS / "california-housing" / "data.csv.gz")] * 5).write_csv(table)
    command = [TABSERVE, "predict", "california-housing", table, "--explain", "-o", tmp_path / output]
    with subprocess.Popen([*command, "--models", MODELS], stderr=subprocess.PIPE) as process:
        try:
            eventually(lambda: is_scoring(process.pid, table), seconds=60)
            process.send_signal(getattr(signal, ending))
            assert b"Traceback" not in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode != 0
    assert list(tmp_path.iterdir()) == [table]


def is_scoring(pid, table):
    """Whether the process has both the table and an output beside it open."""
    with suppress(OSError):
        opened = {descriptor.readlink() for descriptor in Path(f"/proc/{pid}/fd").iterdir()}
        return sum(path.parent == table.parent for path in opened) == 2
    return False
