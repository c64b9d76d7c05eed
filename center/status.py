"""A server's status, as `GET /v1/admin/server` gives it. It holds no content."""

from typing import Literal

import msgspec

State = Literal["running", "locked", "restart_required", "not_ready"]
"""`not_ready` means that a database, or AgentMemory, does not answer."""


class VaultSize(msgspec.Struct, frozen=True):
    name: str
    memories: int
    stored_bytes: int


class Holdings(msgspec.Struct, frozen=True):
    """What the vaults hold, without the trash. Accounts' vaults are only in the last two fields."""

    vaults: int
    memories: int
    cards: int
    files: int
    credentials: int
    stored_bytes: int
    """With history and the trash."""
    largest: list[VaultSize]
    long_operations: dict[str, int]
    """By vault's name: the undos, purges and the like that are under way or were interrupted."""
    account_vaults: int
    account_bytes: int


class SearchStatus(msgspec.Struct, frozen=True):
    model: str | None
    """None while search is by keywords only."""
    backlog: int
    """About how many notes wait for their vectors."""
    index_bytes: int


class Disk(msgspec.Struct, frozen=True):
    free_bytes: int
    total_bytes: int

    @property
    def is_nearly_full(self) -> bool:
        return self.free_bytes < min(self.total_bytes // 10, 2**30)


class BackupStatus(msgspec.Struct, frozen=True):
    """The scheduled backups. One that was made by hand is not known to the server."""

    every_hours: int
    """0 if the schedule is off."""
    folder: str
    last_at: int | None
    failure: str | None
    """Why the backup that is due has not been made."""


class ServerStatus(msgspec.Struct, frozen=True):
    version: str
    state: State
    started_at: int
    database: Literal["sqlite", "postgresql"] | None
    """None in a Center that only signs tickets."""
    database_bytes: int | None
    disk: Disk | None
    """The fullest disk that holds a store. PostgreSQL's disk cannot be seen from the server."""
    erasure_pending: bool
    holdings: Holdings | None
    """None without vaults, or while their database does not answer."""
    search: SearchStatus | None
    backup: BackupStatus | None
    """None where the server cannot make one, as on PostgreSQL."""
