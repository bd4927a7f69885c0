import numpy as np
import pytest

from tabserve.api.v2.tensors import Input, element_type, read_cells


@pytest.mark.parametrize(("datatype", "digits"), [("FP32", 6), ("FP16", 3)])
def test_a_narrow_number_is_the_decimal_that_it_stands_for(datatype, digits):
    decimals = [float(f"{number:.{digits}g}") for number in np.random.default_rng(0).lognormal(0, 2, 2000)]
    narrow = np.array(decimals, element_type(datatype))
    tensor = Input(name="x", shape=[len(narrow)], datatype=datatype, data=narrow.tolist())
    assert narrow.tolist() != decimals
    assert read_cells(tensor, None) == decimals
    assert read_cells(tensor, memoryview(narrow.tobytes())).tolist() == decimals


def test_what_single_precision_cannot_hold_is_left_as_it_is():
    data = [123456.789, 1e60, 16777217, None, "word", True]
    assert read_cells(Input(name="x", shape=[6], datatype="FP32", data=data), None) == data
    odd = np.array([np.nan, np.inf, -np.inf], "<f4")
    np.testing.assert_equal(read_cells(Input(name="x", shape=[3], datatype="FP32"), memoryview(odd.tobytes())), odd)


def test_every_single_precision_number_is_its_shortest_spelling():
    generator = np.random.default_rng(0)
    sizes = generator.choice([-1, 1], 3000) * 10 ** generator.uniform(-42, 38, 3000)
    typed = [float(f"{number:.{digits}g}") for number in sizes for digits in range(1, 10)]
    narrow = np.array([*typed, 0, *10.0 ** np.arange(-20, 20)], "<f4")
    read = read_cells(Input(name="x", shape=[len(narrow)], datatype="FP32"), memoryview(narrow.tobytes()))
    np.testing.assert_array_equal(read, narrow.astype(str).astype(float))
