import csv
import gzip
import json
import re
import shutil

import pytest

import tabserve
from tabserve.store import bundle
from tabserve.store.folder import Store
from tests.helpers import ROOT, run

FORMAT_1 = ROOT / "tests/store/format_1"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FORMAT_1 / "models", tmp_path / "models")


def decide(folder, name, version=1, explain=False):
    """Lines of a log, for the table's rows that the model accepts."""
    model = tabserve.load(name, version, models=folder)
    with (FORMAT_1 / "table.csv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table))[:60]
    lines = []
    for number, row in enumerate(rows):
        inputs = {key: cell for key, cell in row.items() if model.check.knows(key)}
        answer = model.predict(inputs, explain=explain)
        lines.append({"time": "", "request_id": f"r{number}", **model.identity, "inputs": inputs, "answer": answer})
    return lines


def replay(folder, lines, *options, tail="", status=0):
    log = folder.parent / "log"
    log.mkdir(exist_ok=True)
    (log / "day.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines) + tail)
    result = run("replay", log, "--models", folder, *options, status=status)
    return result.stdout + result.stderr


def test_each_decision_is_repeated_by_its_own_version_and_a_cut_line_is_passed_over(folder):
    lines = decide(folder, "cost") + decide(folder, "cost", 2, explain=True) + decide(folder, "late", explain=True)
    (folder.parent / "log").mkdir()
    (folder.parent / "log" / "old.jsonl.gz").write_bytes(gzip.compress(json.dumps(decide(folder, "band")[0]).encode()))
    said = replay(folder, lines, tail='{"time": "20')
    assert "181 decisions, with no difference" in said
    assert re.search(r"cut short.*\n.*day.jsonl, line 181", said)


def test_every_kind_of_difference_is_found_but_not_a_last_digit(folder):
    lines = decide(folder, "cost", explain=True)
    lines[0]["answer"]["prediction"] *= 1 + 1e-9
    lines[1]["answer"]["prediction"] *= 1 + 1e-5
    lines[2]["answer"]["reasons"][0]["effect"] += 0.01
    lines[3]["answer"]["warnings"].append({"field": "x", "code": "missing"})
    lines[4]["inputs"] = {}
    del lines[5]["answer"]["interval"]
    lines[6]["version"] = 9
    said = replay(folder, lines, status=1)
    assert re.findall(r"request (r\d+)", said) == ["r1", "r2", "r3", "r4", "r5"]
    assert "5 differ and 1 could not be replayed" in said
    assert "has no version 9" in said


def test_a_damaged_or_empty_log_is_no_success(folder):
    assert "line 61" in replay(folder, decide(folder, "cost"), tail='{"time": "20\n[]\n', status=1)
    assert "holds no decisions" in replay(folder, [], status=1)


def test_another_version_shows_how_far_the_numbers_move(folder):
    before, after = decide(folder, "cost", 1), decide(folder, "cost", 2)
    moves = [new["answer"]["prediction"] - old["answer"]["prediction"] for old, new in zip(before, after, strict=True)]
    said = replay(folder, before + decide(folder, "band"), "--version", 2)
    shown = re.search(r"prediction +(.*)", said)[1].split()
    expected = [sum(moves) / 60, sum(map(abs, moves)) / 60, max(moves, key=abs)]
    assert list(map(float, shown)) == pytest.approx(expected, rel=1e-3)
    assert "'band' has no version 2" in said


def test_another_version_shows_the_decisions_that_flip_and_the_rows_it_refuses(folder):
    old = Store(folder).load("late")
    strict = old.manifest.model_copy(update={"target": old.manifest.target.model_copy(update={"threshold": 0.999999})})
    Store(folder).add_version("late", bundle.pack(strict, old.bundle.tensors, ""))
    lines = decide(folder, "late")
    lines[0]["inputs"] = {"retired": 1}
    negative, positive = old.manifest.target.labels
    flips = sum(line["answer"]["prediction"] == positive for line in lines[1:])
    said = replay(folder, lines, "--version", 2)
    assert flips and f"{positive} to {negative}: {flips}\n" in said
    assert "would have refused: 1." in said
    assert "left out: retired" in said
