"""How far the long operations are, and how to carry on one that was interrupted."""

import msgspec

from center.access.rights import Right
from center.vault.operation import Operation
from center.vault.unfinished import UnfinishedLog
from center.vault.vault import Vault

_SILENT_SECONDS = 5


class LongOperation(msgspec.Struct, frozen=True):
    id: str
    op: str
    request: dict[str, object]
    """Send this again to carry on."""
    done: int
    total: int
    """Behind a fence, both numbers are 0."""
    stepped_at: int
    stopped: bool
    """It has committed nothing for some seconds."""


class LongOperations(msgspec.Struct, frozen=True):
    operations: list[LongOperation]


class ShowProgress(Operation[LongOperations], tag="progress", frozen=True):
    """List your undos, redos and take-backs that are under way or were interrupted, with how far
    each is. A caller who sees the whole vault also gets its purges, renames and merges.
    """

    needs = Right.READ

    async def run(self, vault: Vault) -> LongOperations:
        log = UnfinishedLog(vault)
        found = [
            LongOperation(
                record_id,
                record.op,
                msgspec.json.decode(record.request),
                record.done,
                record.total,
                record.stepped_at,
                stopped=abs(vault.now - record.stepped_at) > _SILENT_SECONDS,
            )
            for record_id, record in sorted((await log.all()).items())
            if record_id == log.id_of(record.request, is_shared=record.is_shared)
            and (vault.sees_everything or not record.is_shared)
        ]
        return LongOperations(found)
