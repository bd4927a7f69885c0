import pytest

from tests.helpers import serving


@pytest.fixture(scope="session")
def examples():
    """A server of the shipped examples, which need no training."""
    with serving("--examples") as server:
        yield server
