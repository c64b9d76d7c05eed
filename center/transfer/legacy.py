"""The one-time import of a plain `memories.json` from the data folder."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import msgspec

from center import wire
from center.access.caller import Author
from center.access.principal import SYSTEM_ID
from center.errors import CenterError, Conflict, Invalid
from center.ports import Sql
from center.store.store import Store
from center.store.vaults import DEFAULT, check_name_or_id, ensure_vault
from center.vault import writing
from center.vault.content import MAX_BODY_BYTES, Content, Id, Line
from center.vault.ledger import Ledger

logger = logging.getLogger(__name__)

FILE_NAME = "memories.json"
_BATCH = 500


class LegacyMemory(msgspec.Struct, frozen=True):
    id: Id
    title: Line = ""
    body: str = ""
    vault: str = DEFAULT

    def __post_init__(self) -> None:
        try:
            check_name_or_id(self.vault)
        except Invalid as error:
            raise ValueError(str(error).rstrip(".")) from None
        if not self.title.strip() and not self.body.strip():
            raise ValueError("A memory needs a title or a body")
        if len(self.body.encode()) > MAX_BODY_BYTES:
            raise ValueError("A body is at most 16 MiB")

    @property
    def digest(self) -> str:
        """Hash this record, so that it is recognised after its memory is edited or deleted."""
        return hashlib.sha256(msgspec.json.encode((self.title, self.body))).hexdigest()


class _Wrapped(msgspec.Struct, frozen=True):
    memories: list[LegacyMemory]


async def import_legacy_file(store: Store, folder: Path) -> None:
    """Import a legacy file whole, or raise `Invalid` and import none of it."""
    source, backup = folder / FILE_NAME, folder / f"{FILE_NAME}.bak"
    if not source.exists():
        return
    if store.is_locked:
        logger.warning("%s was not imported: the vaults are locked. Unlock, then restart.", source)
        return
    try:
        if backup.exists():
            raise Conflict(
                "{backup} is in the way. Move one of the two elsewhere.", backup=backup.name
            )
        by_vault = _by_vault(source.read_bytes())
        async with store.write() as transaction:
            counts = [await _add(store, transaction, *pair) for pair in by_vault.items()]
            source.chmod(0o600)  # Before the commit, since it fails for another user's file.
    except (CenterError, OSError) as error:
        raise Invalid(
            "{source} cannot be imported, and nothing was changed: {reason}",
            source=source,
            reason=error,
        ) from error
    try:
        source.rename(backup)
    except OSError as error:
        raise Invalid(
            "{source} was imported, but cannot be renamed: {reason}", source=source, reason=error
        ) from error
    logger.warning(
        "Imported %d memories. %s is plain text: delete it once you have checked them.",
        sum(counts),
        backup,
    )


def _by_vault(text: bytes) -> dict[str, list[LegacyMemory]]:
    text = text.removeprefix(b"\xef\xbb\xbf")
    is_bare = text.lstrip().startswith(b"[")
    records = (
        wire.decode(text, list[LegacyMemory]) if is_bare else wire.decode(text, _Wrapped).memories
    )
    vaults: defaultdict[str, dict[str, LegacyMemory]] = defaultdict(dict)
    for record in records:
        if vaults[record.vault.lower()].setdefault(record.id, record).digest != record.digest:
            raise Conflict(
                "The id {record_id} is given to two different memories.", record_id=record.id
            )
    return {name: list(by_id.values()) for name, by_id in vaults.items()}


async def _add(store: Store, transaction: Sql, name: str, records: Sequence[LegacyMemory]) -> int:
    vault, now, added = await ensure_vault(store, transaction, name), store.now(), 0
    ledger = Ledger(transaction, vault.id, await store.vault_keys(transaction, vault.id))
    for start in range(0, len(records), _BATCH):
        batch = records[start : start + _BATCH]
        heads = await ledger.heads([record.id for record in batch])
        drafts = []
        for record in batch:
            if (head := heads.get(record.id)) is None:
                content = Content(
                    record.title,
                    record.body,
                    imported=record.digest,
                    created_at=now,
                    updated_at=now,
                )
                drafts.append(writing.Draft(content, asset=record.id))
            elif not head.content or head.content.imported != record.digest:
                raise Conflict(
                    "The vault {vault} has another memory with the id {record_id}.",
                    vault=vault.name,
                    record_id=record.id,
                )
        if drafts:
            added += len(await writing.append(ledger, drafts, Author(SYSTEM_ID), now))
    return added
