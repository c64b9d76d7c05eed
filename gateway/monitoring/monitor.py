"""Reads a server's state. The status command, the Status page and /metrics all ask here."""

import shutil
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from sqlalchemy import func, select

from center.center import Center
from center.errors import Unavailable
from center.ports import Clock, Database
from center.status import BackupStatus, Disk, SearchStatus, ServerStatus, State
from center.store.counting import holdings
from center.store.store import storage_failures
from gateway.config.settings import Settings
from gateway.models.files import DEFAULT_MODEL
from gateway.storage.backup_schedule import BackupSchedule
from gateway.storage.schema import CENTER, OAUTH
from gateway.storage.stores import StoreFile


class Monitor:
    """Only `status` asks a database, so the rest answers while one is down."""

    def __init__(
        self,
        settings: Settings,
        clock: Clock,
        center: Center | None,
        backups: BackupSchedule | None,
        oauth_database: Database | None = None,
        is_ready: Callable[[], Awaitable[bool]] | None = None,
    ) -> None:
        """The last two are the gateway's. A Center that runs alone has neither."""
        self.clock, self.center = clock, center
        self.started_at = int(clock())
        self._settings, self._backups, self._is_ready = settings, backups, is_ready
        self._database = center.store.database if center else oauth_database
        schemas = [schema for schema, has in ((CENTER, center), (OAUTH, oauth_database)) if has]
        self._files: Sequence[Path] = [
            StoreFile.of(settings, schema).path for schema in schemas if not settings.database_url
        ]

    @cached_property
    def version(self) -> str:
        return version("memories-gateway")

    @property
    def search(self) -> SearchStatus | None:
        if not (center := self.center):
            return None
        if not center.embedder:
            return SearchStatus(None, 0, center.index_budget.bytes_held)
        # Quickstart's settings name no model while it is fetched in the background.
        name = self._settings.memories_embedding_model or DEFAULT_MODEL
        return SearchStatus(name, center.embedder.backlog, center.index_budget.bytes_held)

    @property
    def disk(self) -> Disk | None:
        """The fullest disk that holds a store."""
        disks = []
        for file in self._files:
            with suppress(OSError):  # Its volume is gone, and the rest is wanted all the more.
                usage = shutil.disk_usage(file)
                disks.append(Disk(usage.free, usage.total))
        return min(disks, key=lambda disk: disk.free_bytes, default=None)

    @property
    def backup(self) -> BackupStatus | None:
        if not (self._files and (backups := self._backups)):
            return None
        folder = str(backups.folder.path)
        return BackupStatus(backups.hours, folder, backups.last_at, backups.failure)

    async def status(self) -> ServerStatus:
        store = self.center.store if self.center else None
        held = size = None
        answers = False
        with suppress(Unavailable), storage_failures():
            if store:
                await store.follow_lock()
                held = await holdings(store)
            size, answers = await self._database_bytes(), True
        return ServerStatus(
            version=self.version,
            state=await self._state(answers),
            started_at=self.started_at,
            database="sqlite" if self._files else "postgresql" if self._database else None,
            database_bytes=size,
            disk=self.disk,
            erasure_pending=bool(store and store.erasure_pending),
            holdings=held,
            search=self.search,
            backup=self.backup,
        )

    async def _state(self, database_answers: bool) -> State:
        if self.center and self.center.store.restart_required:
            return "restart_required"
        if not database_answers:
            return "not_ready"
        if self.center and self.center.store.is_locked:
            return "locked"
        return "not_ready" if self._is_ready and not await self._is_ready() else "running"

    async def _database_bytes(self) -> int | None:
        if self._files:
            return sum(map(_bytes_with_log, self._files))
        if self._database is None:
            return None
        size = select(func.pg_database_size(func.current_database()))
        return int((await self._database.execute(size)).scalar_one())


def _bytes_with_log(file: Path) -> int:
    size = file.stat().st_size
    with suppress(FileNotFoundError):
        size += Path(f"{file.resolve()}-wal").stat().st_size
    return size
