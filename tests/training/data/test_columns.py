import pandas as pd
import pyreadstat
import pytest

from tests.training.data.drafts import NOISE, ROWS, drafted

LABELS = {"cover": {1: "Third party", 2: "None", 3: "Full"}, "children": {0: "None"}}


@pytest.fixture
def survey(tmp_path):
    columns = {"cover": [n % 3 + 1 for n in range(ROWS)], "children": [n * 7 % 5 for n in range(ROWS)], "y": NOISE[0]}
    pyreadstat.write_sav(pd.DataFrame(columns), tmp_path / "t.sav", variable_value_labels=LABELS)
    return (tmp_path / "t.sav").read_bytes()


def shown(dataset):
    return [list(map(field.show, column[:3])) for field, column in zip(dataset.inputs, dataset.values.T, strict=True)]


def test_a_column_whose_values_all_have_labels_is_a_category(survey):
    assert shown(drafted(survey)[1]) == [["Third party", "None", "Full"], [0, 2, 4]]


def test_a_stated_type_chooses_between_labels_and_codes(survey):
    assert shown(drafted(survey, number=["cover"], category=["children"])[1]) == [[1, 2, 3], ["None", "2", "4"]]
