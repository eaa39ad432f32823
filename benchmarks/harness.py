"""Timing and tabulating, shared by the benchmark suites."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from threadpoolctl import threadpool_limits


@dataclass
class Row:
    """One case. `ours` and `theirs` are costs in seconds, so a ratio above 1 means we are faster."""

    group: str
    case: str
    peer: str
    ours: float
    theirs: float
    note: str = ""  # the accuracy that each side reached

    @property
    def kind(self) -> str:
        return self.case.partition(",")[0]

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


def best_time(work: Callable[[], object], budget: float = 0.3) -> float:
    """The shortest of as many runs as fit in `budget` seconds, and of at least one."""
    times: list[float] = []
    while sum(times) < budget:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def peer_time(work: Callable[[], object], budget: float = 0.3) -> float:
    """A peer's better time, on one thread or on all."""
    with threadpool_limits(1):
        single = best_time(work, budget)
    return min(single, best_time(work, budget))
