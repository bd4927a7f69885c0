import os

from tests.helpers import EXAMPLES, MODELS, from_csv, run, shop_rows, to_csv


def test_predict_writes_every_row_and_fails_if_any_is_bad(tmp_path):
    (tmp_path / "in.csv").write_text("claims\n13\nmany\n")
    result = run("predict", "auto-insurance", "in.csv", "-o", "out.csv", cwd=tmp_path, status=1)
    assert "line 3" in result.stderr
    assert [bool(row["prediction"]) for row in from_csv((tmp_path / "out.csv").read_text())] == [True, False]


def test_a_refused_file_leaves_the_output_as_it_was(tmp_path):
    (tmp_path / "in.csv").write_text("claims,note\n" + "1,a\n" * 50_000 + '2,"unclosed\n')
    (tmp_path / "out.csv").write_text("precious")
    assert "line 50002" in run("predict", "auto-insurance", "in.csv", "-o", "out.csv", cwd=tmp_path, status=1).stderr
    assert (tmp_path / "out.csv").read_text() == "precious"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "out.csv"]


def test_a_model_scores_its_own_file(models):
    rows = from_csv(run("predict", "shop", models.parent / "shop.csv", "--models", models).stdout)
    assert [row["Order ID"] for row in rows] == [f"{n:03}" for n in range(400)]
    assert sum(abs(float(row["prediction"]) - float(row["Price"])) for row in rows) / 400 < 15


def test_inspect_shows_fields_and_writes_nothing(tmp_path):
    (tmp_path / "shop.csv").write_text(to_csv(shop_rows()), "utf-8")
    output = run("inspect", "shop.csv", cwd=tmp_path).stdout
    assert all(
        words in output for words in ("400 rows", "面积", "optional number", "█", "Ignored 'Order ID'", "median")
    )
    assert [path.name for path in tmp_path.iterdir()] == ["shop.csv"]


def test_models_lists_the_folder_named_by_the_environment(tmp_path):
    output = run("models", cwd=tmp_path, env=os.environ | {"TABSERVE_MODELS": str(MODELS)}).stdout
    assert all(name in output for name in EXAMPLES)
    assert "does not exist" in run("models", "--models", tmp_path / "absent", status=1).stderr
