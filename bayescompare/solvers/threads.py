"""Keeping BLAS's threads out of each other's way.

NumPy's and SciPy's wheels each bring a BLAS, whose idle threads spin. Code that calls the two in
turn has them fight over the cores, and can run ten times slower than on one thread.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  (loads the library that is looked for)
from threadpoolctl import ThreadpoolController


def one_thread_pool() -> AbstractContextManager[None]:
    """Leave the cores to NumPy, which does a solver's large products."""
    return _single(
        [pool for pool in _pools() if "scipy.libs" in pool.filepath or "scipy/.dylibs" in pool.filepath]
    )


def one_blas_thread() -> AbstractContextManager[None]:
    """For work that has threads of its own, or products too thin for BLAS to share out."""
    return _single(_pools())


@cache
def _pools() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


@contextmanager
def _single(pools: list[Any]) -> Iterator[None]:
    busy = [(pool, count) for pool in pools if (count := pool.num_threads) > 1]
    for pool, _ in busy:
        pool.set_num_threads(1)
    try:
        yield
    finally:
        for pool, count in busy:
            pool.set_num_threads(count)
