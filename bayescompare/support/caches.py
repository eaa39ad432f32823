"""Compiling where the installation and the home directory cannot be written to, or the disk is full."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

_CACHE_BYTES = 20_000_000  # more than all that Numba keeps for this package


def cached_njit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Numba's `njit`, with a cache on disk if there is a writable folder with enough free space."""
    from numba import njit  # slow to import

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            cached = njit(cache=True, **options)(function)
        # Numba's "cannot cache function"; compilation is lazy, so it can be no other error
        except RuntimeError:
            return njit(**options)(function)
        # If Numba cannot write to the cache, it raises from the call that triggered compilation.
        return cached if _has_free_space(cached.stats.cache_path) else njit(**options)(function)

    return decorate


@cache
def _has_free_space(folder: str) -> bool:
    limits = [shutil.disk_usage(folder).free]
    if sys.platform != "win32":
        import resource

        if (limit := resource.getrlimit(resource.RLIMIT_FSIZE)[0]) != resource.RLIM_INFINITY:
            limits.append(limit)
    return min(limits) > _CACHE_BYTES


@contextmanager
def writable_compile_directory() -> Iterator[None]:
    """If PyTensor is imported in the block, make sure that it gets a writable directory.

    It cannot compile without one, and the choice is fixed when it is imported.
    """
    if "pytensor" in sys.modules or _can_write(os.path.expanduser("~/.pytensor")):
        yield
        return
    given = os.environ.get("PYTENSORRC")
    ours = os.path.join(_temporary_settings().name, "pytensorrc")
    # Later files take precedence, so a directory that the user has chosen is kept.
    os.environ["PYTENSORRC"] = os.pathsep.join([ours, "~/.pytensorrc" if given is None else given])
    try:
        yield
    finally:
        if given is None:
            del os.environ["PYTENSORRC"]
        else:
            os.environ["PYTENSORRC"] = given


def _can_write(folder: str) -> bool:
    return os.access(folder if os.path.exists(folder) else os.path.dirname(folder), os.W_OK)


@cache
def _temporary_settings() -> TemporaryDirectory[str]:
    """A directory that lasts as long as the process, with a settings file that sends PyTensor there."""
    folder = TemporaryDirectory(prefix="bayescompare-", ignore_cleanup_errors=True)
    Path(folder.name, "pytensorrc").write_text(f"[global]\nbase_compiledir = {folder.name}\n")
    return folder
