"""Limits on BLAS threads, to avoid oversubscription.

NumPy's and SciPy's wheels each bundle a BLAS, whose idle threads busy-wait. In code that calls the two in
turn they compete for the cores, which can be ten times slower than using one thread.
"""

import threading
from contextlib import AbstractContextManager, ExitStack
from functools import cache

import scipy.linalg  # noqa: F401  (loads the library that is looked for)
from threadpoolctl import ThreadpoolController

_lock = threading.Lock()


def one_thread_pool() -> AbstractContextManager[object]:
    """Limit SciPy's BLAS to one thread, leaving the cores to NumPy, which does a solver's large products."""
    return _OneThread(_libraries(only_scipy=True))


def one_blas_thread() -> AbstractContextManager[object]:
    """Limit every BLAS to one thread, for work that has its own threads or only small products."""
    return _OneThread(_libraries(only_scipy=False))


@cache
def _libraries(only_scipy: bool) -> list[ThreadpoolController]:
    """One controller for each BLAS library."""
    blas = ThreadpoolController().select(user_api="blas")
    paths = [library["filepath"] for library in blas.info()]
    if only_scipy:
        paths = [path for path in paths if "scipy.libs" in path or "scipy/.dylibs" in path]
    return [blas.select(filepath=path) for path in paths]


class _OneThread(ExitStack):
    """Limits BLAS libraries to one thread, safely when several Python threads do so at once.

    A threadpoolctl limiter restores the count that it found, which is wrong if that was another thread's
    limit. So a limiter is kept only if it lowered the count. It does not if the count is already 1, or if
    threadpoolctl ignores it because another thread holds a limit.
    """

    def __init__(self, libraries: list[ThreadpoolController]) -> None:
        super().__init__()
        self._libraries = libraries

    def __enter__(self) -> "_OneThread":
        with _lock:
            for library in filter(_has_threads, self._libraries):
                self.enter_context(library.limit(limits=1))
                if _has_threads(library):
                    self.close()
                    break
        return self


def _has_threads(library: ThreadpoolController) -> bool:
    return bool(library.lib_controllers[0].num_threads > 1)
