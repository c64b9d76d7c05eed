"""Makes and verifies a backup whenever the last one is old enough.

`memories backup create` and `verify` do the work, each as a process of its own: it takes no turn
from a writer, gives its memory back, and can be stopped at once.
"""

import asyncio
import logging
import math
import os
import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE

from center.center import Center
from center.ports import Clock
from gateway.config.settings import Settings
from gateway.errors import BadSettings, CannotStart
from gateway.runtime.jobs import SWEEP_SECONDS, Job
from gateway.storage.backup_folder import BackupFolder
from gateway.storage.files import private_folder
from gateway.storage.stores import existing_files
from oauth.keying import derive_key

logger = logging.getLogger(__name__)

SPARE_BYTES = 256 * 2**20
_HOUR = 3600
_PATIENCE_SECONDS = 6 * _HOUR
_NICENESS = 10
_LOCKED = "The vaults are locked, so a backup could not be verified. One follows the unlock."


class BackupFailed(CannotStart):
    pass


class BackupSchedule:
    def __init__(self, settings: Settings, center: Center | None, clock: Clock) -> None:
        if settings.memories_backup_hours and settings.database_url:
            raise BadSettings(
                "MEMORIES_BACKUP_HOURS: works only on SQLite. Unset it, and schedule pg_dump."
            )
        self._settings, self._clock = settings, clock
        self._store = center.store if center else None
        self.hours = settings.memories_backup_hours
        """How often a backup is made. 0 if the schedule is off."""
        self.keep = settings.memories_backup_keep
        data = settings.memories_center_data or settings.database_path.parent
        secret = center.page_secret if center else settings.auth_secret
        self.folder = BackupFolder(
            (settings.memories_backup_folder or data / "backups").absolute(),
            derive_key(secret, "backup-names").hex()[:8],
        )
        self.last_at: int | None = None
        """When the newest verified backup in the folder was made, in this run or an earlier one."""
        self.failure: str | None = None
        """Why the backup that is due has not been made. It may name a path or a vault."""
        self._failed_at: int | None = None
        self._running: asyncio.subprocess.Process | None = None
        with suppress(OSError):  # The first run reports it.
            self._find_last()
        if self._store:
            self._store.on_lock.append(self._stop)

    @property
    def days_kept(self) -> int:
        """For how long a backup stays, rounded up, if the server keeps running."""
        return math.ceil(self.hours * self.keep / 24)

    @property
    def jobs(self) -> list[Job]:
        # It looks at the clock, since a long timer would stand still while a laptop sleeps.
        return [Job("backup", SWEEP_SECONDS, self.run_if_due)] if self.hours else []

    async def run_if_due(self) -> None:
        """Make a backup if one is due. After a failure, wait an hour before trying again."""
        now = int(self._clock())
        if self._failed_at is not None and 0 <= now - self._failed_at < _HOUR:
            return
        try:
            await asyncio.to_thread(self._find_last)
            if self.last_at is None or now - self.last_at >= self.hours * _HOUR:
                await self._back_up(now)
            self.failure = None
        except (CannotStart, OSError) as error:
            is_locked = self._store is not None and self._store.is_locked
            reason = _LOCKED if is_locked else str(error)
            if not is_locked or self.failure != reason:
                logger.error("backup failed", extra={"fields": {"reason": reason}})
            self.failure, self._failed_at = reason, None if is_locked else now

    def _find_last(self) -> None:
        now = int(self._clock())
        times = (each.made_at for each in self.folder.kept(now) if each.made_at <= now)
        self.last_at = next(times, None)

    async def _back_up(self, now: int) -> None:
        self._require_unlocked()
        if not self._settings.memories_backup_folder:
            private_folder(self.folder.path)
        elif not self.folder.path.is_dir():  # Creating it might fill the disk under a mount point.
            raise BackupFailed(
                f"MEMORIES_BACKUP_FOLDER ({self.folder.path}) is not a folder. "
                "Create it, or connect its disk."
            )
        with self.folder.workplace() as workplace:
            self._require_room()
            for command in ("create", "verify"):
                await self._run(command, workplace)
            await asyncio.to_thread(self.folder.add, workplace / "backup.zip", now, self.keep)
        self.last_at = now
        logger.info("backup made", extra={"fields": {"folder": str(self.folder.path)}})

    def _require_unlocked(self) -> None:
        if self._store and self._store.is_locked:
            raise BackupFailed(_LOCKED)

    def _require_room(self) -> None:
        """The work takes twice the stores' size, and must leave them room to grow."""
        stores = (file.path.resolve() for file in existing_files(self._settings))
        parts = (Path(f"{store}{suffix}") for store in stores for suffix in ("", "-wal"))
        needed = 2 * sum(part.stat().st_size for part in parts if part.exists()) + SPARE_BYTES
        if (free := shutil.disk_usage(self.folder.path).free) < needed:
            raise BackupFailed(
                f"{self.folder.path} has {free >> 20:,} MiB free, and a backup needs "
                f"{needed >> 20:,} MiB. Make room, or set MEMORIES_BACKUP_FOLDER."
            )

    async def _run(self, command: str, workplace: Path) -> None:
        self._running = process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "gateway.cli", "backup", command, "backup.zip"),
            stdin=DEVNULL,
            stdout=DEVNULL,
            stderr=PIPE,
            cwd=workplace,
            env={**os.environ, **self._variables(), "TMPDIR": str(workplace)},
            start_new_session=True,  # Ctrl+C is for the server, which then stops this.
        )
        try:
            self._require_unlocked()
            with suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, process.pid, _NICENESS)
            _, complaint = await asyncio.wait_for(process.communicate(), _PATIENCE_SECONDS)
        except TimeoutError:
            raise BackupFailed(f"`backup {command}` did not finish in six hours.") from None
        finally:
            self._stop()
            await process.wait()
        if process.returncode:
            cause = complaint.decode(errors="replace").strip() or f"status {process.returncode}"
            raise BackupFailed(f"`backup {command}` failed: {cause}")

    def _stop(self) -> None:
        """Also on a lock, since the process holds the keys."""
        process, self._running = self._running, None
        if process and process.returncode is None:
            with suppress(ProcessLookupError):
                process.kill()

    def _variables(self) -> Mapping[str, str]:
        settings, data = self._settings, self._settings.memories_center_data
        return {
            "DATABASE_URL": "",
            "DATABASE_PATH": str(settings.database_path.absolute()) if settings.auth_secret else "",
            "AUTH_SECRET": settings.auth_secret,
            "BETTER_AUTH_SECRET": "",
            "MEMORIES_CENTER_DATA": str(data.absolute()) if data else "",
            # The store's, since the setting is out of date after a `rekey`.
            "MEMORIES_CENTER_VAULT_PASSWORD": self._store.password if self._store else "",
        }
