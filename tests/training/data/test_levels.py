import numpy as np
import pytest

from tabserve_training.data.fields import read_field
from tabserve_training.spec.fields import FieldSpec
from tests.tables.files import read
from tests.training.data.drafts import NOISE, ROWS, inferred

SECOND = np.arange(ROWS) % 3 == 1


@pytest.mark.parametrize("names", [("Bb", "BB", "C"), ("4.1", "4.10", "5b")])
@pytest.mark.parametrize(
    "y",
    [NOISE[0] + 2 * SECOND, np.where(SECOND, "late", "paid"), 3 * SECOND + 10 * NOISE[1].clip(-1, 1) + NOISE[0] / 3],
    ids=["numbers", "classes", "masked by another column"],
)
def test_look_alikes_stay_apart_where_their_targets_differ(names, y):
    _, _, shown = inferred("x", lambda n: names[n % 3], y)
    assert shown[:3] == list(names)


def test_look_alikes_merge_where_their_targets_do_not():
    spec, _, _ = inferred("x", lambda n: ["Male", "male", "Male ", "Female"][n % 4])
    assert [name.lower() for name in spec.categories] == ["female", "male"]
    assert inferred("x", lambda n: ["Male", "male"][n % 2])[1].description == "constant"


@pytest.mark.parametrize("protect", [[], ["x"]])
def test_a_category_of_under_three_rows_is_never_named(protect):
    spec, field, _ = inferred("x", lambda n: "Rare Name" if n < 2 else "web" if n < 5 else "desk", protect=protect)
    assert ([level.label for level in field.categories], field.open) == (["desk", "web"], True)
    assert "Rare" not in spec.model_dump_json() + field.model_dump_json()


def test_a_spec_that_lists_a_rare_category_keeps_it():
    column = read("x,n\na,1\na,2\na,3\nb,4\n").columns[0]
    field, values = read_field("x", FieldSpec(type="category", categories=["a", "b"]), column)
    assert (field.open, values.tolist()) == (False, [0, 0, 0, 1])
