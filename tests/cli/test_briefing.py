import html
import io
import json
from contextlib import redirect_stdout

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tabserve
from tabserve.cli.briefing import Briefing
from tabserve.common.notes import Concern, Note, Topic
from tabserve.common.summary_table import Cell, SummaryTable
from tests.helpers import lines_seen, run

WORDS = st.builds(lambda word, times: word * times, st.text("ab 面\n\t'", min_size=1, max_size=9), st.integers(1, 90))
CONCERNS = st.sampled_from([concern for concern in Concern if concern is not Concern.NEXT])
NOTES = st.builds(Note, WORDS, CONCERNS) | st.builds(
    lambda concern, name: Topic(concern, "Of").note(f"Of {name}.", name), CONCERNS, WORDS
)
ROWS = st.lists(st.lists(st.builds(Cell, WORDS), min_size=2, max_size=2), max_size=4)


def shown(notes, tables=(), most_lines=25):
    with redirect_stdout(io.StringIO()) as printed:
        Briefing(notes, tables).show(most_lines)
    return printed.getvalue()


@settings(max_examples=25)
@given(st.lists(NOTES, max_size=40), st.lists(ROWS, max_size=2))
def test_nothing_takes_it_over_its_lines(notes, tables):
    closing = Note("Its report is " + "folder/" * 30, Concern.NEXT)
    text = shown([*notes, closing], [SummaryTable("Table", "", ["a", "b"], rows) for rows in tables])
    assert lines_seen(text) <= 25 and text.endswith(f"{closing}\n")


def test_the_serious_come_first_and_the_rest_are_counted():
    lesser = [f"Remark {number}." for number in range(100)]
    text = shown([*lesser, Note("A leak.", Concern.CAUTION), Note("It won.", Concern.VERDICT)], most_lines=6)
    assert text.splitlines() == [
        *("It won.", "To check:", "- A leak.", "- Remark 0.", "- Remark 1."),
        "The report and --json have 98 more notes.",
    ]


def test_a_long_warning_does_not_crowd_out_the_next():
    warnings = [Note(f"Warning {number}: " + "word " * 200, Concern.CAUTION) for number in range(8)]
    text = shown([*warnings, Note("Rows are left out.", Concern.LEFT_OUT)], most_lines=12)
    assert text.count("Warning") == 8 and "Rows are left out." in text


def test_a_change_from_the_live_version_is_not_crowded_out_by_standing_notices():
    standing = [Note("word " * 70 + concern.name, concern) for concern in (Concern.FAIRNESS, Concern.QUESTION)]
    assert "The threshold moves." in shown([*standing, Note("The threshold moves.", Concern.CHANGE)], most_lines=8)


def test_what_holds_for_many_columns_is_said_once_and_keeps_its_advice():
    topic = Topic(Concern.READING, "Codes in", ". Label them.")
    (_, line) = shown([topic.note(f"Codes in x{number}.", f"x{number}") for number in range(300)]).splitlines()
    assert line.startswith("- Codes in x0, x1,") and line.endswith("x19 and 280 more. Label them.")


def test_a_report_has_the_lines_of_odd_cells_but_not_the_cells(tmp_path):
    generator = np.random.default_rng(0)
    risk = generator.integers(0, 2, 600)
    cost = generator.gamma(generator.poisson(0.3 + risk), 100).round(2)
    cost[0] = -77.13
    table = pl.DataFrame({"risk": risk, "cost": cost})
    model = tabserve.train(table, "cost", name="m", family="tweedie", recipe="rating", models=tmp_path, quiet=True)
    notes = model.report.decode().split('id="notes"')[1]
    assert "is negative in some rows: line" in notes and "77.13" not in notes and str(tmp_path) not in notes


def wide_table(seed, rows=900, columns=40):
    generator = np.random.default_rng(seed)
    values = generator.integers(0, 60, (rows, columns))
    sex = generator.choice(["f", "m"], rows)
    values[:, 0] += 40 * (sex == "f")
    bad = generator.logistic((values[:, :8].sum(axis=1) + values[:, 0] - 330) / 25) > 0
    values[generator.random(values.shape) < 0.04] = -999
    table = pl.DataFrame(values, [f"Bureau Attribute Number {number}" for number in range(columns)])
    constants = {f"Unused {number}": pl.lit(1) for number in range(260)}
    target = pl.when(pl.int_range(rows) >= 9).then(pl.Series(bad.astype(int)))
    return table.with_columns(**constants, Sex=pl.Series(sex), defaulted=target)


@pytest.mark.slow
def test_a_wide_table_is_told_briefly_and_nothing_is_lost(tmp_path):
    def told(*arguments, most):
        done = run(*arguments, cwd=tmp_path)
        assert lines_seen(done.stdout + done.stderr) <= most
        return done.stdout

    wide_table(0).write_csv(tmp_path / "wide.csv")
    wide_table(1).write_csv(tmp_path / "later.csv")
    first = told("train", "wide.csv", "--target", "defaulted", "--recipe", "rating", most=25)
    assert first.startswith("The model beats a constant") and first.count("Special codes") == 1
    for words in ("Protected 'Sex'", "under four fifths", "in a letter", "9 of 900 rows", "tabserve serve"):
        assert words in first

    second = told("train", "wide", "--data", "later.csv", "--toward", 1, most=25)
    assert "Decisions that change" in second and "tabserve promote wide 2" in second
    everything = json.loads(run("train", "wide", "--recipe", "rating", "--json", cwd=tmp_path).stdout)
    notes = [note["text"] for note in everything["notes"] if note["concern"] != "next"]
    report = html.unescape((tmp_path / everything["report"]).read_text("utf-8"))
    assert sum(note.startswith("Special codes") for note in notes) == 40
    assert [note for note in notes if note not in report] == []

    column = "Bureau Attribute Number 1"
    asked = ["evaluate", "wide", "later.csv", "--current", column, "--audit", column]
    asked += [word for version in "123" for word in ("--version", version)]
    evaluated = told(*asked, most=40)
    for words in ("training table of version 2", "under four fifths", "Rows left out", "--report PAGE.html or --json"):
        assert words in evaluated
    tables = json.loads(run(*asked, "--json", cwd=tmp_path).stdout)["versions"][-1]["tables"]
    assert sum(table["title"].startswith("Actual against expected by") for table in tables) == 40
