from threadpoolctl import ThreadpoolController

from tabserve.common import blas


def test_overlapping_calls_leave_the_callers_threads_as_they_were():
    blas._libraries.cache_clear()  # other tests may have loaded further libraries since
    libraries = ThreadpoolController().select(user_api="blas")

    def counts():
        return {library.num_threads for library in libraries.lib_controllers}

    first, second = blas.one_blas_thread(), blas.one_blas_thread()
    with libraries.limit(limits=2):
        before = counts()
        first.__enter__()
        second.__enter__()
        assert counts() <= {1}
        first.__exit__(None, None, None)
        second.__exit__(None, None, None)
        assert counts() == before
