"""Writing files without ever leaving half of one."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bayescompare.support.errors import InputError


def check_writable(path: str | os.PathLike[str]) -> Path:
    """Return `path`, or raise if a file cannot be put there."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"Cannot write '{path}': it is a folder. Give a file name.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write '{path}': there is no folder '{path.parent}'. Create it first.")
    probe = _neighbour(path)
    try:
        probe.touch()
        probe.unlink()
    except OSError as error:
        raise InputError(f"Cannot write '{path}': {error.strerror}. Choose another place.") from None
    return path


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` only if the block finishes."""
    target = check_writable(path).resolve()
    draft = _neighbour(target)
    try:
        yield draft
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _neighbour(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex}.part")
