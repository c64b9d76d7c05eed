"""Saves that the vault already held. They add no revision, but an undo must know of them."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, insert, select, update

from center.access.caller import Author
from center.store.tables import duplicate_saves as saves
from center.vault.revision import RevisionStamp
from center.vault.storage import VaultStorage


@dataclass(frozen=True)
class DuplicateSave:
    id: str
    asset: str
    revision: str
    """The head at the time, whose text this writer saved too."""
    author: Author


async def record(ledger: VaultStorage, head: RevisionStamp, author: Author, now: int) -> None:
    """Record that this writer saved the head's text too.

    Only its first repeat is kept: an undo that reaches that one reaches the later ones too.
    """
    save = {
        "vault": ledger.vault,
        "asset": head.asset,
        "revision": head.id,
        "subject": author.subject,
        "connection": author.connection,
        "via_grant": author.grant,
    }
    if author == head.author or await in_effect(ledger, *(saves.c[k] == save[k] for k in save)):
        return
    when = {"created_at": now, "sequence": await ledger.sequence()}
    await ledger.sql.execute(insert(saves), {**save, **when, "id": secrets.token_hex(8)})


async def in_effect(ledger: VaultStorage, *which: ColumnElement[bool]) -> list[DuplicateSave]:
    query = select(saves).where(saves.c.vault == ledger.vault, saves.c.undone_by.is_(None), *which)
    return [
        DuplicateSave(
            row.id, row.asset, row.revision, Author(row.subject, row.connection, row.via_grant)
        )
        for row in await ledger.sql.execute(query)
    ]


async def mark_undone(
    ledger: VaultStorage, undo: str, which: Sequence[ColumnElement[bool]]
) -> None:
    chosen = update(saves).where(saves.c.vault == ledger.vault, saves.c.undone_by.is_(None), *which)
    await ledger.sql.execute(chosen.values(undone_by=undo))


async def reinstate(ledger: VaultStorage, undo: str) -> None:
    chosen = update(saves).where(saves.c.vault == ledger.vault, saves.c.undone_by == undo)
    await ledger.sql.execute(chosen.values(undone_by=None))
