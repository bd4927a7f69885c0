import tomllib

import pytest

from tabserve import TabserveError
from tabserve.store.folder import Store
from tabserve.tables.options import ReadOptions
from tabserve_training.project.opening import open_file, open_named
from tabserve_training.spec.overrides import Overrides
from tabserve_training.splits.folds import make_folds
from tests.helpers import MODELS, SCRIPT, shared, shop_rows, to_csv


@pytest.fixture
def infer(tmp_path):
    def infer(table, target="y", **overrides):
        if isinstance(table, list):
            (path := tmp_path / "t.csv").write_text(to_csv(table), "utf-8")
        else:
            path = shared(table)
        return open_file(Store(tmp_path / "models"), "t", path, ReadOptions(), Overrides(target, **overrides))

    return infer


def rows(count=60, **columns):
    base = {"x": lambda n: n * 7 % 23 + 0.5, "y": lambda n: n * 5 % 11 + 0.25}
    return [{name: make(n) for name, make in (base | columns).items()} for n in range(count)]


def ignored(project):
    return {field.column: field.description for field in project.dataset.fields if field.role == "ignored"}


def test_fields_are_inferred_from_whole_columns(infer, tmp_path):
    project = infer(shop_rows(), "price", ignore=["tier"])
    fields = {field.column: field for field in project.dataset.fields}
    assert {column: field.type for column, field in fields.items() if field.role == "input"} == {
        **dict.fromkeys(["面积", "Age", SCRIPT], "number"),
        **dict.fromkeys(["Plan", "Code", "City"], "category"),
        "가입일": "date",
        "Member": "flag",
    }
    assert [column for column, field in fields.items() if field.optional] == ["Age"]
    assert [column for column, field in fields.items() if field.open] == ["City", "Sex"]
    assert (fields["Age"].range, fields["Age"].min, fields["Age"].max) == ((20, 69), 0, 118)
    assert any("--protect Age" in note for note in project.notes)
    assert [path.name for path in (tmp_path / "models" / "t").glob("[!.]*")] == ["model.toml"]
    written = tomllib.loads((tmp_path / "models" / "t" / "model.toml").read_text("utf-8"))
    assert written["fields"]["age"] == {"column": "Age", "type": "number", "optional": True, "min": 0, "max": 118}


def test_useless_columns_are_ignored_with_their_reason(infer):
    table = rows(
        n=lambda n: n + 1,
        user_id=lambda n: n * 977 % 1009,
        IDpol=lambda n: n * 977 % 1009,
        price_index=lambda n: n * 977 % 1009,
        ticked=lambda n: n % 2 or "",
        amount_paid=lambda n: n * 977 % 1009,
        same=lambda n: "a",
        blank=lambda n: "",
        story=lambda n: f"the customer called {n} times about it",
    )
    assert ignored(infer(table)) == {
        "n": "a row number",
        "user_id": "an id",
        "IDpol": "an id",
        "same": "constant",
        "blank": "empty",
        "story": "free text",
    }


@pytest.mark.parametrize(("no", "yes"), [("N", "Y"), ("0", "1"), ("Rejected", "Approved"), ("FALSE", "TRUE")])
def test_labels_keep_the_tables_spelling(infer, no, yes):
    target = infer(rows(y=lambda n: f" {no.lower()}" if n == 0 else yes if n % 3 else no), adverse=no).dataset.target
    assert (target.family, {*target.labels}, target.adverse) == ("binary", {no, yes}, no)


def test_dates_that_look_like_numbers(infer):
    table = rows(start=lambda n: 20240101 + n % 28, end_date=lambda n: 45292 + n % 28, salary=lambda n: 45292 + n % 28)
    dataset = infer(table).dataset
    assert [field.type for field in dataset.inputs] == ["number", "date", "date", "number"]
    assert [dataset.inputs[i].show(dataset.values[0, i]) for i in (1, 2)] == ["2024-01-01"] * 2


def test_rare_levels_are_pooled_wherever_they_sort(infer):
    dataset = infer(rows(300, make=lambda n: f"a{n}" if n < 30 else f"z{n % 5}")).dataset
    assert [level.label for level in dataset.inputs[1].categories] == [f"z{n}" for n in range(5)]
    assert set(dataset.values[:30, 1]) == {5}


@pytest.mark.parametrize("classes", [["0", "1", "9"], ["No", "Yes", "NA"]])
def test_a_stray_value_does_not_change_a_binary_task(infer, classes):
    dataset = infer(rows(y=lambda n: classes[n % 2 if n else 2]), adverse=classes[1]).dataset
    assert (dataset.target.labels, dataset.rows) == (classes[:2], 59)


@pytest.mark.parametrize("id_column", [{"customer_id": lambda n: f"C{n // 4}"}, {}])
def test_a_customers_rows_and_copies_are_held_out_together(infer, id_column):
    columns = {
        name: lambda n, step=step: n // 4 * step % 101 + 0.5 for name, step in zip("xabc", (3, 7, 11, 13), strict=True)
    }
    dataset = infer(rows(240, **columns, **id_column)).dataset
    folds = make_folds(dataset, 0)
    assert all(set(train // 4).isdisjoint(test // 4) for train, test in zip(folds.train, folds.test, strict=True))


def test_rows_without_a_target_are_counted(infer):
    project = infer(rows(y=lambda n: ["", "NA", n][min(n, 2)]))
    assert project.dataset.rows == 58
    assert any("2 of 60 rows" in note for note in project.notes)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (rows(x=lambda n: "twelve" if n == 40 else n / 4), "'x' holds numbers, except for 'twelve' on line 42"),
        (rows(x=lambda n: "two" if n == 40 else n % 3), "'two' on line 42"),
        (rows(y=lambda n: "lots" if n == 9 else n), "'lots' on line 11"),
        (rows(x=lambda n: "soon" if n == 0 else f"2024-01-{n % 28 + 1:02}"), "dates, except for 'soon' on line 2"),
        (rows(x=lambda n: f"{n / 4} mm"), "numbers with a unit, such as '0.0 mm' on line 2"),
        (rows(x=lambda n: n if n % 2 else "(none)"), "'.none.' on line 2"),
        (rows(x=lambda n: "0.05" if n == 3 else f"{n}%"), "mixes units.*'0.05' on line 5"),
        (rows(y=lambda n: "yes"), "a single class"),
        (rows(8), "Too few rows: 8"),
        (rows(x=lambda n: 1), "no column to predict from"),
        ([{"x": n, "yy": n} for n in range(30)], "no target column 'y'. Did you mean 'yy'"),
    ],
)
def test_a_table_that_cannot_be_trained_gets_its_cause_and_leaves_nothing(infer, tmp_path, table, cause):
    with pytest.raises(TabserveError, match=cause):
        infer(table)
    assert not (tmp_path / "models").exists()


def test_edits_survive_and_new_choices_are_added(infer, tmp_path):
    table = rows(sex=lambda n: "fm"[n % 2], y=lambda n: n % 3)
    assert infer(table).dataset.family.task == "regression"
    path = tmp_path / "models" / "t" / "model.toml"
    edited = path.read_text().replace("[fields.x]\n", '[fields.x]\n# mine\nunit = "kg"\n')
    path.write_text(edited)
    assert infer(table).dataset.inputs[0].unit == "kg"
    assert path.read_text() == edited
    dataset = infer(table, protect=["Sex"], task="multiclass").dataset
    assert (list(dataset.protected), dataset.target.labels) == (["sex"], ["0", "1", "2"])
    assert '# mine\nunit = "kg"' in path.read_text()
    with pytest.raises(TabserveError, match="--name"):
        infer(table, "x")


def test_types_and_gaps_given_later_amend_the_spec(infer, tmp_path):
    table = rows(order_no=lambda n: n + 1, zone=lambda n: n % 4)
    assert list(ignored(infer(table))) == ["order_no"]
    _, order, zone = infer(table, number=["order_no"], category=["zone"], missing=["zone=0"]).dataset.inputs
    assert (order.type, zone.optional, [level.label for level in zone.categories]) == ("number", True, ["1", "2", "3"])
    written = tomllib.loads((tmp_path / "models" / "t" / "model.toml").read_text("utf-8"))
    assert written["fields"]["zone"] == {"column": "zone", "type": "category", "missing": [0]}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("min = 0\nmax", "mini = 0\nmax", "fields.x.mini: unknown key. Did you mean 'min'"),
        ('type = "number"', 'type = "category"\nmonotone = "increasing"', "cannot be monotone"),
        ('type = "number"', 'type = "integer"', "whole numbers, except for '0.5' on line 2"),
        ("[target]", "[target", "not valid TOML"),
        ('column = "x"', 'column = "Y"', "used twice"),
    ],
)
def test_a_bad_edit_is_explained(infer, tmp_path, old, new, cause):
    infer(rows())
    path = tmp_path / "models" / "t" / "model.toml"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(TabserveError, match=cause):
        open_named(Store(tmp_path / "models"), "t")


def test_another_table_does_not_claim_the_specs_credit(tmp_path):
    lines = (MODELS / "loan-approval" / "data.csv").read_text().splitlines()
    other = tmp_path / "other.csv"
    other.write_text("\n".join([lines[0] + ",Age", *(f"{line},{20 + n % 50}" for n, line in enumerate(lines[1:601]))]))
    project = open_named(Store(MODELS), "loan-approval", other)
    assert (project.table.credit, project.table.description, project.dataset.rows) == (None, None, 600)
    assert list(project.dataset.protected) == ["age", "sex"]
    assert "Boston" in open_named(Store(MODELS), "loan-approval", MODELS / "loan-approval" / "data.csv").table.credit


def test_a_product_of_columns_is_a_leak(infer):
    table = rows(count_sold=lambda n: n % 7 + 1, y=lambda n: (n * 7 % 23 + 0.5) * (n % 7 + 1))
    assert any("given away almost exactly by 'x', 'count_sold'" in note for note in infer(table).notes)


PUBLIC_TABLES = [
    ("tables/concrete.csv", "strength", "regression", []),
    ("tables/ENB2012_data.csv", "Y1", "regression", ["column_11", "column_12"]),
    ("tables/winequality-red.csv", "quality", "regression", []),
    ("tables/insurance.csv", "charges", "regression", []),
    ("tables/AmesHousing.csv", "SalePrice", "regression", ["Order", "PID"]),
    ("tables/diamonds.csv", "price", "regression", []),
    ("tables/bike-day.csv", "cnt", "regression", ["instant"]),
    ("tables/titanic.csv", "Survived", "binary", ["PassengerId", "Name", "Ticket", "Cabin"]),
    ("tables/Telco-Customer-Churn.csv", "Churn", "binary", ["customerID"]),
    ("tables/bank.csv", "y", "binary", []),
    ("tables/german-credit-labelled.csv", "default", "binary", []),
    ("tables/av-loan-prediction.csv", "Loan_Status", "binary", ["Loan_ID"]),
    ("tables/penguins.csv", "species", "multiclass", []),
    (
        "tables/penguins_raw.csv",
        "Species",
        "multiclass",
        ["Sample Number", "Region", "Stage", "Individual ID", "Comments"],
    ),
    ("tables/abalone.csv", "column_9", "regression", []),
    ("tables/adult-train.csv", "column_15", "binary", []),
    ("auto-mpg.data", "column_1", "regression", ["column_9"]),
]
ADVERSE = {"y": "no", "default": "2", "Loan_Status": "N", "column_15": "<=50K"}
"""Of the targets above whose words do not say."""


@pytest.mark.parametrize(("file", "target", "task", "left_out"), PUBLIC_TABLES, ids=[row[0] for row in PUBLIC_TABLES])
def test_public_tables(infer, file, target, task, left_out):
    project = infer(file, target, adverse=ADVERSE.get(target))
    assert (project.dataset.family.task, list(ignored(project))) == (task, left_out)
    for field, values in zip(project.dataset.inputs, project.dataset.values.T, strict=True):
        assert all((values == position).sum() >= 3 for position in range(len(field.categories)))
    leaks = [note for note in project.notes if "given away" in note]
    assert ["'casual', 'registered'" in note for note in leaks] == [True] * ("bike" in file)
