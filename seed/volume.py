"""Hands a volume that was mounted as root to the server's user, and becomes that user.

That user can write to the volume, so root trusts nothing in it: each step is taken from an open
folder, and none follows a link.
"""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

USER = GROUP = 10001
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


class RefusedPath(Exception):
    """Its message names the setting to mend."""


@dataclass(frozen=True)
class DataFolder:
    setting: str
    path: Path
    database: str | None = None
    """The name of the SQLite file in it."""

    @property
    def files(self) -> list[str]:
        if not (name := self.database):
            return []
        return [name, f"{name}-wal", f"{name}-shm", f"{Path(name).stem}.lock"]


def hand_over(folders: Sequence[DataFolder], volumes: Sequence[Path]) -> None:
    """Create each folder if need be, and give it and its database's files to the user."""
    places = [(folder, *_place(folder, volumes)) for folder in folders]
    for folder, volume, steps in places:
        try:
            with _open_folder(volume, steps) as opened:
                for name in folder.files:
                    _hand_over_file(folder, opened, name)
                _give(opened)
        except OSError as error:
            raise RefusedPath(
                f"{folder.setting}: {folder.path} cannot be given to user {USER}: {error.strerror}."
            ) from error


def drop_privileges() -> None:
    """The user id goes last, since the other two need root."""
    os.setgroups([])
    os.setgid(GROUP)
    os.setuid(USER)


def _place(folder: DataFolder, volumes: Sequence[Path]) -> tuple[Path, tuple[str, ...]]:
    """The volume that holds the folder, and the steps from there, with links resolved."""
    if not folder.path.is_absolute():
        raise RefusedPath(f"{folder.setting}: must be an absolute path.")
    resolved = Path(os.path.realpath(folder.path))
    for volume in volumes:
        root = Path(os.path.realpath(volume))
        if not volume.is_absolute() or root == root.parent:
            raise RefusedPath(f"The volume {volume} must be an absolute path other than /.")
        if resolved.is_relative_to(root):
            return root, resolved.relative_to(root).parts
    raise RefusedPath(
        f"{folder.setting}: must be under {' or '.join(map(str, volumes))} with links resolved, "
        f"but its folder is {resolved}. Data anywhere else is lost with the container."
    )


@contextmanager
def _open_folder(volume: Path, steps: Sequence[str]) -> Iterator[int]:
    with ExitStack() as descriptors:
        opened = os.open(volume, _FOLDER)
        descriptors.callback(os.close, opened)
        for step in steps:
            is_new = step not in os.listdir(opened)  # noqa: PTH208 (a descriptor, not a path)
            if is_new:
                os.mkdir(step, 0o700, dir_fd=opened)
            opened = os.open(step, _FOLDER, dir_fd=opened)
            descriptors.callback(os.close, opened)
            if is_new:
                _give(opened)
        yield opened


def _hand_over_file(folder: DataFolder, parent: int, name: str) -> None:
    refusal = RefusedPath(
        f"{folder.setting}: {folder.path / name} must be a plain file, and not a link or a folder."
    )
    try:
        if not stat.S_ISREG(os.lstat(name, dir_fd=parent).st_mode):
            raise refusal
        opened = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
    except FileNotFoundError:
        return
    try:
        # A hard link may be another name for a file that is not ours to give away.
        status = os.fstat(opened)
        if not stat.S_ISREG(status.st_mode) or (status.st_nlink > 1 and status.st_uid != USER):
            raise refusal
        _give(opened)
    finally:
        os.close(opened)


def _give(descriptor: int) -> None:
    status = os.fstat(descriptor)
    if (status.st_uid, status.st_gid) != (USER, GROUP):
        os.fchown(descriptor, USER, GROUP)
