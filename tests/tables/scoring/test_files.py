import csv
import io

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tabserve
from tabserve.tables.options import ReadOptions, TableError
from tabserve.tables.parsing.cells import TypedCells
from tabserve.tables.readers.source import Source
from tabserve.tables.readers.text import TextGrid
from tabserve.tables.scoring.files import FileScoring
from tabserve.tables.scoring.writing import csv_rows, extended_lines
from tests.helpers import MODELS, from_csv, to_csv

INSURANCE, MPG = (tabserve.load(name, models=MODELS) for name in ("auto-insurance", "auto-mpg"))


def score(model, text, **options):
    out = io.BytesIO()
    tally = FileScoring(model, Source("t.csv", text.encode()), ReadOptions(), **options).write(out)
    return from_csv(out.getvalue().decode()), tally


def test_cells_come_back_as_they_were_and_formulas_stay_text():
    kept = ["007", "-122.23", "+5", "-1,5", "-", " padded ", "a\nb", 'say "hi"', "1.50", "None", "北京"]
    guarded = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "-cmd|' /C calc'!A0"]
    rows, _ = score(INSURANCE, to_csv([{"=id": cell, "Claims": 13} for cell in kept + guarded]))
    assert list(rows[0]) == ["'=id", "Claims", "prediction", "lower", "upper", "warnings", "error"]
    assert [row["'=id"] for row in rows] == kept + ["'" + cell for cell in guarded]
    assert {float(row["prediction"]) for row in rows} == {INSURANCE.predict({"claims": 13})["prediction"]}


def test_bad_rows_get_an_error_and_the_rest_are_scored():
    rows, tally = score(INSURANCE, "id,claims\na,abc\nb,13\nc,\nd,1,2\ne,-4\nf,200\ng,inf\n")
    assert [row["id"] for row in rows] == list("abcdefg")
    assert (
        [row["id"] for row in rows if row["prediction"]]
        == [row["id"] for row in rows if not row["error"]]
        == ["b", "f"]
    )
    assert "not 'abc'" in rows[0]["error"]
    assert "Line 5 has 3 cells" in rows[3]["error"]
    assert "outside the training range" in rows[5]["warnings"]
    assert (tally.rows, tally.failed) == (7, 5)


def test_columns_match_by_name_in_any_order_and_case():
    row = {name.upper().replace("_", " "): value for name, value in reversed(MPG.example.items())}
    rows, _ = score(MPG, "\ufeff" + to_csv([row], ";"), explain=True)
    answer = MPG.predict(MPG.example, explain=True)
    assert float(rows[0]["prediction"]) == answer["prediction"]
    assert all(float(rows[0][f"effect_{r['field']}"]) == r["effect"] for r in answer["reasons"])


def test_a_missing_optional_column_is_refused_with_the_nearest_header():
    with pytest.raises(tabserve.InvalidInput, match=r"no column 'horsepower'.*nearest header is 'horsepwr'"):
        score(MPG, to_csv([MPG.example]).replace("horsepower", "horsepwr"))


def test_the_columns_are_listed_once_however_many_are_missing():
    with pytest.raises(tabserve.InvalidInput) as refusal:
        score(MPG, "zzz,qqq\n1,2\n")
    assert str(refusal.value).count("has no column") > 1 == str(refusal.value).count("Its columns are zzz, qqq.")


def test_a_clash_offers_a_prefix():
    with pytest.raises(tabserve.InvalidInput, match="--prefix"):
        score(INSURANCE, "claims,Prediction\n1,2\n")
    assert score(INSURANCE, "claims,Prediction\n1,2\n", prefix="new_")[0][0]["new_prediction"]


def test_a_file_without_a_header_takes_the_specs_names():
    assert score(INSURANCE, "13,15.7\n19,46.2\n")[0] == score(INSURANCE, "claims,payment\n13,15.7\n19,46.2\n")[0]


@pytest.mark.parametrize("threads", [1, 3])
def test_order_holds_across_batches(threads):
    rows, _ = score(INSURANCE, "n,claims\n" + "".join(f"{n},{n % 100}\n" for n in range(45_000)), threads=threads)
    assert [int(row["n"]) for row in rows] == list(range(45_000))
    assert [row["prediction"] for row in rows[:100]] == [row["prediction"] for row in rows[-100:]]


def test_a_header_alone_gives_a_header():
    rows, tally = score(INSURANCE, "claims\n")
    assert (rows, tally.rows) == ([], 0)


def test_a_scorer_gets_the_cells_that_checking_does_not_keep():
    seen = {}

    def keep(rows, given):
        seen.update(given)
        return MPG.score(rows)

    rows = [MPG.example | {"name": "ford", "origin": "japan"}, MPG.example | {"name": "", "origin": "Mars"}]
    score(MPG, to_csv(rows), score=keep)
    assert seen == {"origin": ["japan", "Mars"], "name": ["ford", None]}


@given(
    st.lists(st.text("=+-@ \t\v\f1.e5A%＝\u00a0", max_size=4), min_size=1, max_size=3), st.text('a,"\n=', max_size=3)
)
def test_lines_that_are_copied_whole_come_out_as_their_cells_would(cells, message):
    added = [TypedCells.of(pl.Series([message or None] * 2, dtype=pl.String)), TypedCells.of(pl.Series([1e-7, None]))]
    copied = extended_lines("\n".join([",".join(cells)] * 2).encode(), added)
    assert copied in (None, csv_rows([*(TypedCells.of(pl.Series([cell] * 2)) for cell in cells), *added]))


@given(
    st.lists(st.text('=-@ \t1.a,"\u00a0', max_size=4), min_size=2, max_size=2),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_quoted_lines_come_out_as_their_cells_would(cells, quoting):
    def scored(delimiter):
        text, out = io.StringIO(), io.BytesIO()
        rows = [["first", "claims", "last"], ["a", 12, "b"], [cells[0], 13, cells[1]], ["c", 14, "d"]]
        text.write(f"sep={delimiter}\n")
        csv.writer(text, delimiter=delimiter, quoting=quoting).writerows(rows)
        FileScoring(INSURANCE, Source("t.csv", text.getvalue().encode()), ReadOptions()).write(out)
        return out.getvalue()

    assert scored(",") == scored("|")


def test_a_long_file_is_guarded_and_answered_throughout():
    lines = ["id,claims,change", *(f"{'x' * 200}{n},{n % 100},-1.5" for n in range(30_000))]
    lines[12_000] = "=1+1,-3,2"
    lines[25] = "a,-3,2"
    rows, tally = score(INSURANCE, "\n".join(lines))
    assert (tally.rows, tally.failed, rows[11_999]["id"], rows[0]["change"]) == (30_000, 2, "'=1+1", "-1.5")
    assert rows[24]["error"] == rows[11_999]["error"] != ""


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr("tabserve.tables.scoring.files._PIECE_ROWS", 3)
    monkeypatch.setattr("tabserve.tables.readers.text._BLOCK_CHARACTERS", 0)
    monkeypatch.setattr("tabserve.tables.readers.text._BLOCK_CHARACTERS_A_COLUMN", 50)


@pytest.mark.parametrize(
    ("first", "later", "readings"),
    [("1,5", "2,5", 1), ("222,222", "2,0", 2), ("1,0", "2.0", 2), ("12", "2,0", 2)],
)
def test_a_draft_is_read_once_unless_later_rows_change_how_cells_are_read(
    small_batches, monkeypatch, first, later, readings
):
    text = "id;claims\n" + f"a;{first}\n" * 30 + f"b;{later}\n" * 200
    expected = score(INSURANCE, text)
    started, batches = [], TextGrid.batches
    monkeypatch.setattr(TextGrid, "batches", lambda *given: started.append(1) or batches(*given))
    assert score(INSURANCE, text, is_draft=True, threads=2) == expected
    assert len(started) == readings


def test_a_draft_is_refused_for_what_comes_after_its_first_batch(small_batches):
    with pytest.raises(TableError, match=r"Line 32.*decimal mark"):
        score(INSURANCE, "id;claims\n" + "a;12\n" * 30 + "b;222,222\n" * 200, is_draft=True)


def test_a_batch_that_threads_share_comes_out_as_it_does_whole(small_batches):
    text = "id,claims\n" + "".join(f"r{row},{row - 2}\n" for row in range(30))
    assert score(INSURANCE, text, threads=4) == score(INSURANCE, text)
