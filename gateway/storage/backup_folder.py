"""The files that a schedule keeps in a folder. It sees no file but those that it named."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from gateway.storage.files import sync, using

_STAMP = "%Y%m%dT%H%M%SZ"


@dataclass(frozen=True)
class KeptBackup:
    path: Path
    made_at: int


@dataclass(frozen=True)
class BackupFolder:
    path: Path
    store_id: str
    """In every name, so that another store's schedule, even a new empty one's, removes none."""

    def kept(self, now: int) -> list[KeptBackup]:
        """List the backups, newest first. One that a wrong clock dated after `now` comes last."""
        found = []
        for path in self.path.glob(f"{self._prefix}-*.zip"):
            named = re.fullmatch(rf"{self._prefix}-(\d{{8}}T\d{{6}}Z)\.zip", path.name)
            if named and path.is_file() and not path.is_symlink():
                with suppress(ValueError):
                    made = datetime.strptime(named[1], _STAMP).replace(tzinfo=UTC)
                    found.append(KeptBackup(path, int(made.timestamp())))
        return sorted(found, key=lambda each: (each.made_at <= now, each.made_at), reverse=True)

    @contextmanager
    def workplace(self) -> Iterator[Path]:
        """A temporary folder, for one process at a time. What a killed one left is removed."""
        with using(self.path / f".{self._prefix}.lock", alone=True):
            for leftover in self.path.glob(f".{self._prefix}-*"):
                shutil.rmtree(leftover, ignore_errors=True)
            with TemporaryDirectory(prefix=f".{self._prefix}-", dir=self.path) as folder:
                yield Path(folder)

    def add(self, verified: Path, now: int, keep: int) -> None:
        """Move a backup in, durably, and only then remove all but the newest `keep`."""
        verified.rename(
            self.path / f"{self._prefix}-{datetime.fromtimestamp(now, UTC):{_STAMP}}.zip"
        )
        sync(self.path)
        for old in self.kept(now)[keep:]:
            old.path.unlink()

    @property
    def _prefix(self) -> str:
        return f"scheduled-{self.store_id}"
