from functools import partial

import pytest

from tabserve.tariffs.export.sql.dialects import find_dialect
from tests.tariffs import engines

_QUICK = ["sqlite", "duckdb", "sqlite portable", "duckdb portable"]
_SLOW = ["postgres", "postgres portable", "spark"]


@pytest.fixture(scope="session")
def run_postgres():
    with engines.postgres() as run:
        yield run


@pytest.fixture(scope="session")
def run_spark(spark):
    return partial(engines.run_spark, spark)


@pytest.fixture(params=[*_QUICK, *(pytest.param(name, marks=pytest.mark.slow) for name in _SLOW)])
def engine(request):
    """Each database, with its own dialect and with the one that three of them share."""
    name, _, portable = request.param.partition(" ")
    run = getattr(engines, f"run_{name}") if request.param in _QUICK else request.getfixturevalue(f"run_{name}")
    return engines.Engine(run, find_dialect(None if portable else name))
