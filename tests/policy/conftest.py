import pytest

from tests.policy.frozen import copy_frozen


@pytest.fixture
def store(tmp_path):
    return copy_frozen(tmp_path / "models")
