"""Appends to one vault's rows, and erases from them."""

import asyncio
import secrets
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, bindparam, case, delete, func, insert, select, update

from center.access.caller import Author
from center.errors import TooLarge
from center.store.tables import assets, index_parts, revisions, vaults, vectors
from center.vault.content import Content
from center.vault.labels import blinded, labels_of
from center.vault.ledger import Ledger
from center.vault.revision import Revision, RevisionStamp, sealed_row

_WORTH_A_THREAD = 256 * 1024
_COST_OF_A_ROW = 2048
# What the database spends besides the ciphertext, indexes included.
_REVISION_ROW_BYTES, _HEAD_ROW_BYTES = 500, 400
_REVISION_BYTES = (
    func.length(revisions.c.sealed)
    + func.coalesce(func.length(revisions.c.sealed_bytes), 0)
    + _REVISION_ROW_BYTES
)
_AT_ONCE = 500
# A purge gives back all that was counted, but its signed rows stay. This bounds them.
_LIFETIME_QUOTAS = 4
_ADVANCE = (
    update(vaults)
    .where(vaults.c.id == bindparam("vault"))
    .values(
        sequence=vaults.c.sequence + bindparam("count"),
        stored_bytes=vaults.c.stored_bytes + bindparam("added"),
    )
)
_STATE = select(vaults.c.sequence, vaults.c.stored_bytes, vaults.c.max_bytes).where(
    vaults.c.id == bindparam("vault")
)
_MOVE_HEAD = update(assets).where(
    assets.c.vault == bindparam("of_vault"), assets.c.id == bindparam("of_asset")
)
_DROP_VECTORS = delete(vectors).where(
    vectors.c.vault == bindparam("of_vault"), vectors.c.asset == bindparam("of_asset")
)
_INSERT_REVISION, _INSERT_HEAD = insert(revisions), insert(assets)


@dataclass(frozen=True)
class Draft:
    """A revision that is about to be appended."""

    content: Content
    head: RevisionStamp | None = None
    data: bytes | None = None
    """A file's or a credential's bytes."""
    asset: str | None = None
    """The id for a new asset, if it is not to be random."""
    restores: str | None = None
    deleted: bool = False
    is_purge: bool = False


async def append(
    ledger: Ledger, drafts: Sequence[Draft], author: Author, now: int
) -> list[Revision]:
    """Write drafts, at most one for each asset. The cost does not depend on the vault's size."""
    sql, vault = ledger.sql, ledger.vault
    last, stored, quota = (await sql.execute(_STATE, {"vault": vault})).one()
    appended = [
        Revision(_stamp(draft, vault, sequence, author, now), draft.content)
        for sequence, draft in enumerate(drafts, last + 1)
    ]

    def prepare() -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
        pairs = zip(appended, drafts, strict=True)
        rows = [sealed_row(ledger.keys, revision, draft.data) for revision, draft in pairs]
        return rows, [_head_row(ledger, revision) for revision in appended]

    work = sum(len(each.content.body) + len(each.data or b"") + _COST_OF_A_ROW for each in drafts)
    rows, heads = await asyncio.to_thread(prepare) if work > _WORTH_A_THREAD else prepare()
    added = sum(len(row["sealed"]) + len(row["sealed_bytes"] or b"") for row in rows)
    added += sum(_REVISION_ROW_BYTES + _HEAD_ROW_BYTES * (not each.head) for each in drafts)
    if quota is not None and not all(map(_makes_room, drafts)):
        _check_quota(quota, stored + added, last + len(drafts))
    await sql.execute(_ADVANCE, {"vault": vault, "count": len(rows), "added": added})
    await sql.execute(_INSERT_REVISION, rows)
    new, moved = [], []
    for revision, head in zip(appended, heads, strict=True):
        if revision.stamp.position == 1:
            new.append({"vault": vault, "id": revision.stamp.asset, **head})
        else:
            moved.append({"of_vault": vault, "of_asset": revision.stamp.asset, **head})
    for statement, parameters in ((_INSERT_HEAD, new), (_MOVE_HEAD, moved), (_DROP_VECTORS, moved)):
        if parameters:
            await sql.execute(statement, parameters)
    return appended


async def require_room_to_revise(ledger: Ledger, ids: Sequence[str], growth: int) -> None:
    """Refuse now if the quota would stop a new revision of each, that many bytes larger."""
    last, stored, quota = (await ledger.sql.execute(_STATE, {"vault": ledger.vault})).one()
    if quota is None or not ids:
        return
    for start in range(0, len(ids), _AT_ONCE):
        some = assets.c.vault == ledger.vault, assets.c.id.in_(ids[start : start + _AT_ONCE])
        heads = revisions.c.sequence.in_(select(assets.c.sequence).where(*some))
        sizes = select(func.sum(_REVISION_BYTES + growth)).where(revisions.c.vault == ledger.vault)
        stored += int((await ledger.sql.execute(sizes.where(heads))).scalar() or 0)
    _check_quota(quota, stored, last + len(ids))


async def erase(ledger: Ledger, which: ColumnElement[bool]) -> int:
    """Remove those revisions' content for good, and count them. Their signatures still verify."""
    chosen = (revisions.c.vault == ledger.vault, revisions.c.sealed.is_not(None), which)
    size = _REVISION_BYTES + case((revisions.c.position == 1, _HEAD_ROW_BYTES), else_=0)
    freed = (await ledger.sql.execute(select(func.sum(size)).where(*chosen))).scalar() or 0
    await ledger.sql.execute(_ADVANCE, {"vault": ledger.vault, "count": 0, "added": -int(freed)})
    await _drop_index_parts(ledger, chosen)
    blanking = update(revisions).where(*chosen).values(sealed=None, sealed_bytes=None)
    return (await ledger.sql.execute(blanking)).rowcount


async def _drop_index_parts(ledger: Ledger, chosen: Sequence[ColumnElement[bool]]) -> None:
    """Delete each part of the search index that covers one of these revisions."""
    sql, its = ledger.sql, index_parts.c.vault == ledger.vault
    erased = sorted((await sql.execute(select(revisions.c.sequence).where(*chosen))).scalars())
    spans = select(index_parts.c.series, index_parts.c.after_sequence, index_parts.c.until_sequence)
    for series, after, until in (await sql.execute(spans.where(its))).all():
        if bisect(erased, after) < bisect(erased, until):
            which = index_parts.c.series == series, index_parts.c.until_sequence == until
            await sql.execute(delete(index_parts).where(its, *which))


def _check_quota(quota: int, stored: int, revision_count: int) -> None:
    if stored > quota:
        raise TooLarge(
            "This would take the vault past its {mib} MiB, history and trash included. Purge what "
            "you no longer need.",
            mib=quota // 2**20,
        )
    if revision_count * _REVISION_ROW_BYTES > _LIFETIME_QUOTAS * quota:
        raise TooLarge("This vault has had all the revisions that its size allows. Ask for more.")


def _makes_room(draft: Draft) -> bool:
    """Say whether the write only deletes or purges, which a full quota does not stop.

    That cannot be abused, since each live revision can be deleted only once.
    """
    return draft.deleted and (draft.is_purge or not (draft.head and draft.head.deleted))


def _stamp(draft: Draft, vault: str, sequence: int, author: Author, now: int) -> RevisionStamp:
    head = draft.head
    parents = (head and head.id, draft.restores)
    return RevisionStamp(
        vault=vault,
        asset=head.asset if head else draft.asset or secrets.token_hex(10),
        position=head.position + 1 if head else 1,
        sequence=sequence,
        id=secrets.token_hex(8),
        parents=tuple(dict.fromkeys(parent for parent in parents if isinstance(parent, str))),
        created_at=now,
        author=author,
        deleted=draft.deleted,
    )


def _head_row(ledger: Ledger, revision: Revision) -> dict[str, Any]:
    content = revision.content
    return {
        "sequence": revision.stamp.sequence,
        "kind": content.kind,
        "ordinary": content.is_ordinary,
        "deleted": revision.stamp.deleted,
        "updated_at": content.updated_at,
        "written_at": content.text_time,
        # Superseded is outdated even for a clock that has since been put back.
        "outdated_at": 1 if content.superseded_by else content.expires,
        "holder": content.holder,
        "shelf": content.shelf,
        "fingerprint": ledger.fingerprint(content),
        "labels": "".join(sorted(blinded(ledger.keys, label) for label in labels_of(revision))),
    }
