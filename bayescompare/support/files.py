"""Atomic writing of files, so that a failure never leaves a partly written one."""

import errno
import os
import uuid
from collections.abc import Buffer, Callable, Iterable, Iterator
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
    probe = _temporary_beside(path)
    try:
        with _naming(path):
            probe.touch()
            probe.unlink()
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):  # the path is not at fault
            raise
        raise InputError(f"Cannot write '{path}': {error.strerror}. Choose another place.") from None
    return path


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` only if the block finishes."""
    target = check_writable(path).resolve()
    draft = _temporary_beside(target)
    try:
        with _naming(path):
            yield draft
        _keep_permissions(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def replacing_together(earlier: Iterable[Path]) -> Iterator[Callable[[Path, Buffer], None]]:
    """Yield a function that writes a file. The files replace `earlier` only if the block finishes.

    Every earlier file is deleted before the first new one appears, so even a killed process leaves no mix of
    old and new files.
    """
    drafts: dict[Path, Path] = {}

    def write(path: Path, content: Buffer) -> None:
        drafts[path] = draft = _temporary_beside(check_writable(path))
        with _naming(path):
            draft.write_bytes(content)
        _keep_permissions(path, draft)

    try:
        yield write
        outdated = list(earlier)
        try:
            _swap(outdated, drafts)
        except KeyboardInterrupt:  # finishing is quick, and stopping here would leave both sets incomplete
            _swap(outdated, drafts)
            raise
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def _swap(outdated: list[Path], drafts: dict[Path, Path]) -> None:
    while outdated:
        outdated[-1].unlink(missing_ok=True)
        outdated.pop()
    for path, draft in drafts.items():
        if draft.exists():
            draft.replace(path)


@contextmanager
def _naming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Name `path` in an `OSError` that names no file (as for a full disk) or names the temporary file."""
    try:
        yield
    except OSError as error:
        if error.errno and (error.filename is None or str(error.filename).endswith(".part")):
            error.filename = os.fspath(path)
        raise


def _keep_permissions(target: Path, draft: Path) -> None:
    if target.exists():
        draft.chmod(target.stat().st_mode)


def _temporary_beside(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex}.part")
