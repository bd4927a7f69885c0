"""A small table with every kind of field, for the learners' tests."""

import numpy as np

from tabserve.families.target import Target
from tabserve.fields.field import Field, Level
from tabserve_training.data.dataset import Dataset
from tabserve_training.families import objective_of
from tabserve_training.learners import settings_of
from tabserve_training.recipes import resolve_recipe
from tabserve_training.samples.sample import prepare_sample
from tabserve_training.selection.plan import select
from tabserve_training.spec.recipes import Recipe

LEVELS = tuple(Level(code=code, label=code) for code in "abc")
FIELDS = [
    Field(name="up", column="up", type="number", monotone="increasing"),
    Field(name="down", column="down", type="flag", monotone="decreasing"),
    Field(name="gappy", column="gappy", type="number", optional=True),
    Field(name="kind", column="kind", type="category", categories=LEVELS, optional=True),
    Field(name="day", column="day", type="date", has_time=True),
]
ALL = [np.arange(300)]


def short(network=None, trees=40, linear=True, rows=300, **shared):
    """The default recipe, cut short. `network` holds changes to its settings, or is False."""
    learners = {"trees": {"count": trees}, "linear": {} if linear else False}
    learners["network"] = False if network is False else {"steps": 60, "members": 4, **(network or {})}
    return resolve_recipe("own", {"own": Recipe(extends="default", learners=learners, **shared)}, rows)


SHORT = short()


def dataset(family):
    generator = np.random.default_rng(0)
    columns = [
        generator.lognormal(size=300),
        generator.integers(2, size=300),
        np.where(generator.random(300) < 0.1, np.nan, generator.normal(size=300) * 3),
        generator.choice([0, 1, 2, np.nan], 300),
        generator.uniform(19_000, 20_000, 300),
    ]
    y = 2 * columns[0] - columns[1] + np.nan_to_num(columns[2]) + 3 * (columns[3] == 1) + generator.normal(size=300)
    classes = {"binary": 2, "multiclass": 3}.get(family, 0)
    fields = FIELDS
    if classes:
        y = np.digitize(y, [1, 4][: classes - 1]).astype(float)
    if family == "poisson":
        y = generator.poisson(np.exp(np.tanh(y / 5))).astype(float)
    if family == "multiclass":
        fields = [field.model_copy(update={"monotone": None}) for field in FIELDS]
    target = Target(column="y", family=family, classes=LEVELS[:classes])
    return Dataset(fields, target, np.column_stack(columns), y)


def numbers(values, y, family="gaussian", **settings):
    """A table of numbers alone. `settings` go to the first field."""
    fields = [Field(name=f"x{n}", column=f"x{n}", type="number") for n in range(values.shape[1])]
    fields[0] = fields[0].model_copy(update=settings)
    classes = {"binary": 2, "multiclass": 3}.get(family, 0)
    return Dataset(fields, Target(column="y", family=family, classes=LEVELS[:classes]), values, y)


def selected(data):
    return select(data, np.arange(data.rows))


def sampled(data, recipe=SHORT):
    objective = objective_of(data.family)
    most_parts = min(settings.most_parts for settings in settings_of(recipe).values())
    return prepare_sample(selected(data), objective, recipe, 0, recipe.holdout, most_parts), objective
