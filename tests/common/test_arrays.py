import platform
import resource

import polars as pl
import pytest

from tests.helpers import MODELS, run


def page_faults(rows, folder):
    pl.read_csv(MODELS / "california-housing" / "data.csv.gz").head(rows).write_csv(folder / "homes.csv")
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt
    run("predict", "california-housing", folder / "homes.csv", "--explain", "--models", MODELS)
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt - before


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="other allocators have other habits")
def test_scratch_memory_is_not_faulted_in_again_for_each_row(tmp_path):
    assert page_faults(1000, tmp_path) - page_faults(500, tmp_path) < 20 * 500
