"""Folders and files that only their owner can read."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from center.flushing import flush
from gateway.errors import CannotStart

FULL_FLUSH = "PRAGMA fullfsync = 1"
"""Makes SQLite on macOS flush a commit out of the drive's cache. Every connection needs it,
since the last to close writes the log into the file."""


def private_folder(path: Path) -> None:
    """Create it and any missing parents as 0700. One that exists is the operator's to set."""
    if not path.is_dir():
        private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)


def private_file(path: Path) -> Path:
    private_folder(path.parent)
    if not path.exists():
        path.touch(mode=0o600)
    return path


def sync(path: Path) -> None:
    """Flush a file, or a folder's list of names, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        flush(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def using(store: Path, *, alone: bool) -> Iterator[None]:
    """Hold the store's lock file: shared with other processes, or exclusive if `alone`."""
    descriptor = os.open(private_file(store.with_suffix(".lock")), os.O_RDWR)
    try:
        try:
            fcntl.flock(descriptor, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CannotStart(
                f"Another process is using the store in {store.parent}. Stop it first."
            ) from None
        yield
    finally:
        os.close(descriptor)
