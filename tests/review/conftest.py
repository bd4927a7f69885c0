import shutil

import pytest

from tests.console.conftest import browser, page  # noqa: F401
from tests.review.books import train_tariff
from tests.review.sessions import OPEN


@pytest.fixture(autouse=True)
def closed_sessions():
    """Or their background fits would go on through the next tests."""
    yield
    while OPEN:
        OPEN.pop().close()


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("review")
    train_tariff(folder)
    return folder


@pytest.fixture
def folder(trained, tmp_path):
    """A models folder of its own, with the rating table `tariff`."""
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)
    return tmp_path / "models"
