import pytest

from tabserve.common.names import snake_case


@pytest.mark.parametrize(
    ("column", "name"),
    [
        ("MedInc", "med_inc"),
        ("customerID", "customer_id"),
        ("Body Mass (g)", "body_mass_g"),
        ("IDpol", "id_pol"),
        ("GRIDSize", "grid_size"),
        ("MSZoning", "ms_zoning"),
        ("Größe", "größe"),
        ("面积（㎡）", "面积_m2"),
        ("क़ीमत", "क़ीमत"),
    ],
)
def test_field_names_are_snake_case_in_any_script(column, name):
    assert snake_case(column) == name == snake_case(name)
