"""Progress bars on standard error, for slow work. Quick work prints nothing and imports nothing."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

from bayescompare.support.shared import SharedContext

TERMINAL_DELAY = 0.7  # seconds before bars appear
LOG_DELAY = 5.0  # seconds before a task gets its one line in a log or a notebook


@dataclass(eq=False)
class Task:
    """One piece of running work."""

    description: str
    total: float | None
    done: float = 0
    started: float = field(default_factory=monotonic)
    thread: int = field(default_factory=threading.get_ident)
    logged: bool = False

    def advance(self, steps: float = 1) -> None:
        self.done += steps


_tasks: list[Task] = []  # of every thread


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Task]:
    """Show `description` while the block runs. Blocks may nest, and those of all threads share a display."""
    task = Task(description, total)
    with _display:
        _tasks.append(task)
        try:
            yield task
        finally:
            _tasks.remove(task)


def track[T](items: Iterable[T], description: str, total: float | None = None) -> Iterator[T]:
    """Yield `items`, counting each as one step."""
    with progress(description, len(items) if isinstance(items, Sized) else total) as task:
        for item in items:
            yield item
            task.advance()


@contextmanager
def _watching() -> Iterator[None]:
    finished = threading.Event()
    watcher = threading.Thread(target=_watch, args=[finished], daemon=True)
    try:
        watcher.start()
        yield
    finally:
        finished.set()
        if watcher.is_alive():
            watcher.join()


_display = SharedContext(_watching)


def _nested_tasks() -> Iterator[tuple[int, Task]]:
    """Each thread's tasks together, each with its depth in that thread."""
    tasks = list(_tasks)
    for thread in dict.fromkeys(task.thread for task in tasks):
        yield from enumerate(task for task in tasks if task.thread == thread)


def _watch(finished: threading.Event) -> None:
    if not finished.wait(TERMINAL_DELAY) and sys.stderr:
        (_draw_bars if sys.stderr.isatty() else _write_lines)(finished.wait)


def _write_lines(wait: Callable[[float], bool]) -> None:
    while not wait(LOG_DELAY / 10):
        for depth, task in _nested_tasks():
            if not task.logged and monotonic() - task.started > LOG_DELAY:
                task.logged = True
                print(f"{'  ' * depth}{task.description} ...", file=sys.stderr, flush=True)


def _draw_bars(wait: Callable[[float], bool]) -> None:
    from rich.console import Console
    from rich.live import Live

    with Live(
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    ) as live:
        while not wait(0.15):
            live.update(_bars(), refresh=True)


def _bars() -> Any:
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    grid = Table.grid(padding=(0, 2))
    for depth, task in _nested_tasks():
        seconds = monotonic() - task.started
        if seconds > TERMINAL_DELAY:
            label = Text("  " * depth + task.description, no_wrap=True, overflow="ellipsis")
            grid.add_row(label, ProgressBar(task.total, task.done, width=24), f"{seconds:.0f} s")
    return grid
