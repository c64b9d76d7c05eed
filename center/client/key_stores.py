"""What a client keeps on its own machine: secrets in a key store, and the rest in files."""

import os
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Generic, Protocol, TypeVar

import msgspec

from center.client.identity import Identity
from center.errors import Corrupt
from center.flushing import flush

State = TypeVar("State")


class KeyStore(Protocol):
    def get(self, name: str) -> str | None: ...

    def set(self, name: str, secret: str) -> None: ...

    def delete(self, name: str) -> None:
        """Delete a secret, if it exists."""


def stored_identity(keys: KeyStore, name: str) -> Identity | None:
    if (text := keys.get(name)) is None:
        return None
    try:
        seed = bytes.fromhex(text)
    except ValueError:
        seed = b""
    if len(seed) != 32:
        raise Corrupt("The key store's {name} is damaged.", name=name)
    return Identity(seed)


def write_privately(path: Path, content: bytes) -> None:
    """Write a file atomically and durably, readable by its owner alone."""
    with NamedTemporaryFile(dir=path.parent, prefix=".draft-", delete=False) as draft:
        draft.write(content)
        draft.flush()
        flush(draft.fileno())
    Path(draft.name).replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        flush(folder)
    finally:
        os.close(folder)


@dataclass(frozen=True)
class StateFile(Generic[State]):
    path: Path
    shape: type[State]

    def read(self) -> State:
        """Read the state, or its defaults if there is no file.

        A damaged file is an error, since starting afresh would trust whatever comes next.
        """
        try:
            return msgspec.json.decode(self.path.read_text("utf-8-sig"), type=self.shape)
        except FileNotFoundError:
            return self.shape()
        except ValueError:
            raise Corrupt("{path} is damaged. Restore it from a backup.", path=self.path) from None

    def write(self, state: State) -> None:
        content = msgspec.json.format(msgspec.json.encode(state)) + b"\n"
        if not self.path.exists() or self.path.read_bytes() != content:
            write_privately(self.path, content)
