import numpy as np
import pytest

from tabserve.families.target import Target
from tabserve.fields.field import Field
from tabserve.store.folder import Store
from tabserve.tables.options import ReadOptions
from tabserve_training.data.dataset import Dataset, Timeline
from tabserve_training.project.opening import open_file
from tabserve_training.spec.overrides import Overrides
from tests.helpers import shared
from tests.training.made_up import selected

DAYS = np.sort(np.random.default_rng(0).uniform(18_000, 19_500, 2000))
EFFECTS = {
    "trend": DAYS / 300,
    "season": np.sin(2 * np.pi * DAYS / 365.25),
    "weekday": (DAYS.astype(int) + 3) % 7 >= 5,
    "hour": np.cos(2 * np.pi * DAYS),
}


def kept_parts(dataset):
    return next(field.date_parts for field in selected(dataset).dataset.inputs if field.is_event)


@pytest.mark.parametrize("part", EFFECTS)
def test_only_a_part_that_matters_is_kept(part):
    event = Field(name="at", column="at", type="date", has_time=True, is_event=True)
    y = EFFECTS[part] + np.random.default_rng(1).normal(size=len(DAYS))
    dataset = Dataset([event], Target(column="y", family="gaussian"), DAYS[:, None], y, timeline=Timeline(event, DAYS))
    assert kept_parts(dataset) == (part,)


def test_bicycle_hire_keeps_its_season(tmp_path):
    overrides = Overrides("cnt", ignore=["casual", "registered", "season", "mnth", "temp", "atemp"])
    project = open_file(Store(tmp_path), "bikes", shared("tables/bike-day.csv"), ReadOptions(), overrides)
    assert "season" in kept_parts(project.dataset)


def test_a_season_does_not_stand_in_for_a_few_months_growth():
    days = np.linspace(18_000, 18_200, 600).round()
    event = Field(name="at", column="at", type="date", is_event=True)
    y = days / 2 + np.random.default_rng(1).normal(size=600)
    dataset = Dataset([event], Target(column="y", family="gaussian"), days[:, None], y, timeline=Timeline(event, days))
    assert kept_parts(dataset) == ("trend",)
