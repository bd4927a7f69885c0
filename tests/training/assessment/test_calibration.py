"""Limits in closed form, against the spread of the figure over many simulated samples."""

import numpy as np
import pytest

from tabserve.families import family_of
from tabserve.families.target import Target
from tabserve.fields.field import Level
from tabserve_training.assessment.calibration import Bands

CLASSES = (Level(code="0", label="0"), Level(code="1", label="1"))
DRAWS = {
    "binary": lambda generator, means: (generator.random(len(means)) < means).astype(float),
    "poisson": lambda generator, means: generator.poisson(means).astype(float),
    "tweedie": lambda generator, means: generator.gamma(2 * generator.poisson(means), 0.5),
    "gaussian": lambda generator, means: generator.normal(means, 0.2),
}


@pytest.mark.parametrize("name", DRAWS)
def test_the_limits_of_the_level_the_gini_and_the_slope_hold_the_truth_about_95_times_in_100(name):
    family = family_of(Target(column="y", family=name, classes=CLASSES if name == "binary" else ()))
    generator = np.random.default_rng(0)
    held = []
    for _ in range(300):
        rates = np.sort(generator.beta(2, 8, 2000))
        exposure = np.ones(2000) if name == "binary" else generator.uniform(0.3, 1, 2000)
        y = DRAWS[name](generator, rates * exposure)
        bands = Bands.of_cases(family, y, rates * exposure, exposure, np.ones(2000))
        truths = 1, bands.gini(as_expected=True).value, 1
        found = bands.ratio(), bands.gini(), bands.line().slope
        held.append([each.lower <= truth <= each.upper for each, truth in zip(found, truths, strict=True)])
    assert np.mean(held, axis=0) == pytest.approx([0.95] * 3, abs=0.04)
