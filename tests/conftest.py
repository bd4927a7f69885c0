import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from tests.helpers import EXAMPLES, copy_examples, run, serving, shop_rows, to_csv

settings.register_profile("quick", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """The four examples, and `shop` and `tier`, trained from a file by the real command once for all workers."""
    base = tmp_path_factory.getbasetemp()
    base = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    folder, table = base / "models", base / "shop.csv"
    with FileLock(base / "models.lock"):
        if not folder.exists():
            copy_examples(folder, *EXAMPLES)
            table.write_text(to_csv(shop_rows()), "utf-8")
            common = ["train", table, "--protect", "Sex", "--models", folder]
            run(*common, "--target", "Price", "--ignore", "Tier")
            run(*common, "--target", "Tier", "--ignore", "Price", "--name", "tier")
    return folder


@pytest.fixture(scope="session")
def server(models):
    with serving("--models", models) as server:
        yield server


@pytest.fixture(scope="session")
def spark():
    from tests.tariffs import engines

    with engines.spark() as session:
        yield session
