"""How much more memory this process can allocate before it fails or is killed."""

import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from bayescompare.support.errors import TooLargeError
from bayescompare.support.quiet import quiet

_NEGLIGIBLE = 100e6  # bytes; below this the system is not asked, since that takes as long as a small fit
_FOR_LIBRARIES = 200e6  # BLAS's buffers, and modules that are imported late
_OWN_CGROUPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By controller, which has no name in version 2: the file with the limit, and the entry of memory.stat
# with the memory that cannot be reclaimed.
_CGROUP_NAMES = {"": ("memory.max", "anon"), "memory": ("memory.limit_in_bytes", "total_rss")}


def has_memory(needed: float) -> bool:
    """Whether this many more bytes can be used."""
    return needed < _NEGLIGIBLE or needed + _FOR_LIBRARIES <= available_memory()


def require_memory(needed: float, job: str, remedy: str) -> None:
    """Raise `TooLargeError` unless this many more bytes can be used."""
    if not has_memory(needed):
        raise TooLargeError(
            f"{job} needs about {(needed + _FOR_LIBRARIES) / 1e9:,.1f} GB of memory, and "
            f"{available_memory() / 1e9:,.1f} GB is available. {remedy}."
        )


@quiet()  # psutil warns of statistics that a sandbox lacks, though none is used here
def available_memory() -> int:
    """In bytes, the least of what the machine, a container's limit and `ulimit -v` leave."""
    import psutil

    left = [psutil.virtual_memory().available + psutil.swap_memory().free]
    if sys.platform == "linux":
        process = psutil.Process()
        if (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            left.append(limit - process.memory_info().vms)
        left += _left_in_cgroups()
    return max(min(left), 0)


def _left_in_cgroups() -> Iterator[int]:
    """Containers and batch schedulers set these limits, which psutil does not see."""
    for line in _read(_OWN_CGROUPS).splitlines():
        _, controller, own = line.split(":", 2)
        if controller not in _CGROUP_NAMES:
            continue
        limit_file, entry = _CGROUP_NAMES[controller]
        group = PurePosixPath(own.lstrip("/"))
        for folder in (_CGROUPS / controller / path for path in (group, *group.parents)):
            if (limit := _read(folder / limit_file).strip()).isdigit():
                used = dict(row.split() for row in _read(folder / "memory.stat").splitlines())
                yield int(limit) - int(used.get(entry, 0))


def _read(path: Path) -> str:
    """Empty where the system does not have the file, or hides it."""
    try:
        return path.read_text()
    except OSError:
        return ""
