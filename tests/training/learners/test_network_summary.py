import numpy as np
import pytest

from tabserve.learners.network import Architecture
from tabserve_training.learners.network.summary import NetworkSummary


@pytest.mark.parametrize(
    ("units", "ending"), [(2, "no biases."), (66, "64 of the output's units set those pieces' slopes.")]
)
def test_the_layers_say_where_monotone_fields_go(units, ending):
    architecture = Architecture(members=1, hidden=(), outputs=2, parameters=units)
    summary = NetworkSummary(architecture, {"dense0.kernel": np.ones((1, 1, units))}, history=None)
    assert summary._layers().about.endswith(ending)
