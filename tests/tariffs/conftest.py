import pytest

from tests.tariffs import engines


@pytest.fixture(scope="session")
def in_postgres():
    with engines.postgres() as run:
        yield run


@pytest.fixture(params=["sqlite", "duckdb", pytest.param("postgres", marks=pytest.mark.slow)])
def engine(request):
    if request.param == "postgres":
        return request.getfixturevalue("in_postgres")
    return getattr(engines, f"in_{request.param}")
