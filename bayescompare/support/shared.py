"""Locks and contexts for process-wide settings that several threads may change at once."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack

# PyTensor changes and restores its process-wide settings while it infers a shape or links a function. If two
# such calls overlap, the later one restores the earlier one's temporary values. So only one thread at a time
# may work on graphs.
pytensor_lock = threading.RLock()


class SharedContext:
    """Enters `context()` when the first block starts, and leaves it when the last block ends.

    If each block saved and restored the state itself, one that started second and ended last would
    restore the change that the first had made.
    """

    def __init__(self, context: Callable[[], AbstractContextManager[object]]) -> None:
        self._context, self._entered = context, ExitStack()
        self._blocks, self._lock = 0, threading.RLock()

    def __enter__(self) -> None:
        with self._lock:
            if not self._blocks:
                self._entered.enter_context(self._context())
            self._blocks += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._blocks -= 1
            if not self._blocks:
                self._entered.close()
