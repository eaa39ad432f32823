"""Keeping BLAS's threads out of each other's way.

NumPy's and SciPy's wheels each bring a BLAS, whose idle threads spin. Code that calls the two in
turn has them fight over the cores, and can run ten times slower than on one thread.
"""

import threading
from contextlib import AbstractContextManager, ExitStack
from functools import cache

import scipy.linalg  # noqa: F401  (loads the library that is looked for)
from threadpoolctl import ThreadpoolController

_lock = threading.Lock()


def one_thread_pool() -> AbstractContextManager[object]:
    """Leave the cores to NumPy, which does a solver's large products."""
    return _OneThread(_libraries(only_scipy=True))


def one_blas_thread() -> AbstractContextManager[object]:
    """For work that has threads of its own, or products too thin for BLAS to share out."""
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
    """A limiter restores the count that it found, which is wrong if that was another thread's limit.

    So a limiter is kept only where it lowered the count. It does not where the count is 1 already, or
    where threadpoolctl ignores it because another thread holds a limit.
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
