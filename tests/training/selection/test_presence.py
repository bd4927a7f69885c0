import polars as pl

from tests.training.inference.loans import loans, opened, planned


def with_gaps(**counts):
    row = pl.int_range(pl.len())
    return loans(1500).with_columns(pl.when(row >= count).then(name).alias(name) for name, count in counts.items())


def optional(project):
    return [name for name, field in planned(project).items() if field.optional]


def test_a_field_with_too_few_gaps_to_learn_from_is_required(tmp_path):
    project = opened(with_gaps(income=6, pet=9, debt=300), tmp_path)
    assert optional(project) == ["debt"]
    assert project.dataset.rows == 1500
    assert optional(opened(with_gaps(income=300), tmp_path)) == ["income"]  # the guess is made again


def test_require_overrules_many_gaps(tmp_path):
    assert optional(opened(with_gaps(debt=300, size=300), tmp_path, require=["debt"])) == ["size"]
    assert optional(opened(with_gaps(debt=300, size=300), tmp_path, require=["size"])) == []
