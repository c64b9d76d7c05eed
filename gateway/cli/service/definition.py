"""What a service runs, and the steps that systemd and launchd have in common."""

import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from unicodedata import category

from gateway.errors import CannotStart
from gateway.storage.files import private_file, sync

MARK = "Written by `memories service install`, which replaces it."
RESTART_SECONDS = 10
STOP_SECONDS = 30


@dataclass(frozen=True)
class Definition:
    command: Sequence[str]
    variables: Mapping[str, str]

    def __post_init__(self) -> None:
        for text in (*self.command, *self.variables.values()):
            if any(category(character) in ("Cc", "Cs") for character in text):
                raise CannotStart(f"A service cannot hold {text!r}: it is not one line of text.")


def require_ours(file: Path) -> None:
    if file.exists() and MARK.encode() not in file.read_bytes():
        raise CannotStart(f"{file} was not written by this command, and was left untouched.")


def write(file: Path, content: bytes) -> None:
    draft = private_file(file.with_name(f".{file.name}.new"))
    draft.write_bytes(content)
    sync(draft)
    draft.replace(file)


def run(*command: str) -> None:
    """Run one of the system's programs. If it fails, raise what it said."""
    if not shutil.which(command[0]):
        raise CannotStart(f"{command[0]} is not installed on this machine.")
    done = subprocess.run(  # noqa: S603 (no shell)
        command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", check=False
    )
    if done.returncode:
        cause = done.stderr.strip() or f"status {done.returncode}"
        raise CannotStart(f"`{shlex.join(command)}` failed: {cause}")
