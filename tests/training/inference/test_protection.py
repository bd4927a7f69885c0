import pytest

from tabserve.common.errors import TabserveError
from tabserve.store.folder import Store
from tabserve.tables.options import ReadOptions
from tabserve_training.project.opening import open_file
from tabserve_training.spec.overrides import Overrides
from tests.tables.files import delimited, source
from tests.training.data.drafts import NOISE, ROWS


@pytest.fixture
def opened(tmp_path):
    def open_it(name, values, **overrides):
        rows = [[name, "other", "y"], *([values[n % len(values)], NOISE[1, n], NOISE[0, n]] for n in range(ROWS))]
        return open_file(Store(tmp_path), "t", source(delimited(rows)), ReadOptions(), Overrides("y", **overrides))

    return open_it


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *((name, "12") for name in ["drv_sex1", "SEX", "DrivGender", "DRVSEX", "Sexe", "is_female", "race", "性别"]),
        *((name, "pq") for name in ["MaritalStatus", "Ethnic group", "religion2", "Nationality", "estado_civil"]),
        ("column_9", ["Male", "Female"]),
        ("personal_status", ["single", "married", "divorced"]),
    ],
)
def test_a_column_that_plainly_says_who_a_person_is_is_protected(opened, name, values):
    project = opened(name, values)
    assert [field.role for field in project.dataset.fields] == ["protected", "input"]
    assert any(note.startswith("Protected by default") and "--use" in note for note in project.notes)


@pytest.mark.parametrize(
    ("name", "values"),
    [("in_essex", "01"), ("trace", "pq"), ("terrace", "01"), ("race_km", range(40)), ("share_female", range(40))],
)
def test_a_look_alike_is_an_input(opened, name, values):
    assert opened(name, values).dataset.fields[0].role == "input"


def test_use_overrules_it_in_a_new_spec_and_later_versions_keep_that(opened):
    assert opened("sex", "fm", use=["sex"]).dataset.fields[0].role == "input"
    assert opened("sex", "fm").dataset.fields[0].role == "input"


def test_use_amends_a_spec_that_exists(opened):
    assert opened("sex", "fm").dataset.fields[0].role == "protected"
    field = opened("sex", "fm", use=["Sex"]).dataset.fields[0]
    assert (field.role, [level.code for level in field.categories]) == ("input", ["f", "m"])


@pytest.mark.parametrize(
    ("overrides", "message"), [({"protect": ["sex"]}, "not both"), ({"ignore": ["sex"]}, "ignored, not protected")]
)
def test_a_use_that_cannot_hold_is_refused(opened, overrides, message):
    with pytest.raises(TabserveError, match=message):
        opened("sex", "fm", use=["sex"], **overrides)


@pytest.mark.parametrize(
    ("name", "is_noted"),
    [("age", True), ("drv_age1", True), ("OwnerAge", True), ("vh_age", False), ("VehAge", False), ("wage", False)],
)
def test_a_persons_age_stays_an_input_with_a_note_and_a_things_gets_none(opened, name, is_noted):
    project = opened(name, range(18, 70))
    assert project.dataset.fields[0].role == "input"
    assert any(f"--protect {name}" in note for note in project.notes) == is_noted
