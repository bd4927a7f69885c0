import polars as pl

from tests.training.inference.loans import loans, opened


def with_gaps(**counts):
    row = pl.int_range(pl.len())
    return loans(1500).with_columns(pl.when(row >= count).then(name).alias(name) for name, count in counts.items())


def optional(project):
    return [field.name for field in project.dataset.inputs if field.optional]


def test_a_field_with_too_few_gaps_to_learn_from_is_required(tmp_path):
    project = opened(with_gaps(income=6, pet=9, debt=300), tmp_path)
    assert optional(project) == ["debt"]
    assert project.dataset.rows == 1500
    assert any(note.startswith("Required") and "'income' (6), 'pet' (9)" in note for note in project.notes)


def test_require_overrules_many_gaps(tmp_path):
    assert optional(opened(with_gaps(debt=300, size=300), tmp_path, require=["debt"])) == ["size"]
    assert optional(opened(with_gaps(debt=300, size=300), tmp_path, require=["size"])) == []
