import polars as pl

from tests.helpers import MODELS, from_csv, run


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


def test_a_value_can_be_declared_a_gap(tmp_path):
    (file := tmp_path / "t.csv").write_text("notes\nzone,claims\na,99\nb,6\n")
    rows = from_csv(predict(file, "--missing", "claims=99", "--header-row", 2, status=1).stdout)
    assert ["is required" in row["error"] for row in rows] == [True, False]
