"""NumPy's and SciPy's wheels each bring a BLAS, whose idle threads spin.

A solver that calls the two in turn has them fight over the cores, and can run ten times slower.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  (loads the library that is looked for)
from threadpoolctl import ThreadpoolController


@cache
def _scipy_pools() -> list[Any]:
    pools = ThreadpoolController().select(user_api="blas").lib_controllers
    return [pool for pool in pools if "scipy.libs" in pool.filepath or "scipy/.dylibs" in pool.filepath]


@contextmanager
def one_thread_pool() -> Iterator[None]:
    """Leave the cores to NumPy, which does the large products."""
    busy = [(pool, count) for pool in _scipy_pools() if (count := pool.num_threads) > 1]
    for pool, _ in busy:
        pool.set_num_threads(1)
    try:
        yield
    finally:
        for pool, count in busy:
            pool.set_num_threads(count)
