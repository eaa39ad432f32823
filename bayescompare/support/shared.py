"""Changes to the process that blocks in several threads may need at once."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack

# PyTensor changes its process-wide settings while it infers a shape or links a function, and of two such
# calls that overlap, the later restores what the earlier had set. So one thread at a time works on graphs.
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
