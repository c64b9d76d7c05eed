"""One vault's rows. It knows no caller: operations reach it only through a `Vault`."""

import asyncio
import logging
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import msgspec
from sqlalchemy import bindparam, insert, not_, select, update

from center.access.caller import Author
from center.errors import Corrupt
from center.ports import Sql
from center.store.keys import VaultKeys
from center.store.tables import assets, revisions, vaults
from center.vault.content import Content, project_key
from center.vault.revision import Revision, Stamp, StoredRow, opened, sealed_row

logger = logging.getLogger(__name__)

_WORTH_A_THREAD = 256 * 1024
_COLUMNS = [column for column in revisions.c if column.name not in ("asset", "sealed_bytes")]
# The asset's id comes from the head, so a head that points at another asset's row does not open.
_HEADS = (
    select(assets.c.id.label("asset"), *_COLUMNS)
    .join_from(
        assets,
        revisions,
        (revisions.c.vault == assets.c.vault) & (revisions.c.sequence == assets.c.sequence),
    )
    .where(assets.c.vault == bindparam("vault"))
)
_HEAD = _HEADS.where(assets.c.id == bindparam("asset"))
_SOME_HEADS = _HEADS.where(assets.c.id.in_(bindparam("assets", expanding=True)))
_TWINS = _HEADS.where(assets.c.fingerprint == bindparam("fingerprint"), not_(assets.c.deleted))
_CHANGES = (
    _HEADS.where(assets.c.sequence > bindparam("after"))
    .order_by(assets.c.sequence)
    .limit(bindparam("limit"))
)
_NEXT_SEQUENCE = (
    update(vaults)
    .where(vaults.c.id == bindparam("vault"))
    .values(sequence=vaults.c.sequence + 1)
    .returning(vaults.c.sequence)
)


@dataclass(frozen=True)
class Draft:
    """A revision that is about to be appended."""

    content: Content
    head: Stamp | None = None
    deleted: bool = False


@dataclass(frozen=True)
class Change:
    asset: str
    sequence: int
    head: Revision | None
    """None if the asset is deleted or unreadable."""


@dataclass(frozen=True)
class Ledger:
    sql: Sql
    vault: str
    keys: VaultKeys

    async def head(self, asset: str) -> Revision | None:
        row = (await self.sql.execute(_HEAD, {"vault": self.vault, "asset": asset})).first()
        if row and len(row.sealed or b"") > _WORTH_A_THREAD:
            return await asyncio.to_thread(opened, self.keys, row)
        return opened(self.keys, row) if row else None

    async def heads(self, ids: Sequence[str]) -> list[Revision]:
        """In the order given, without those that are missing or unreadable."""
        rows = await self.sql.execute(_SOME_HEADS, {"vault": self.vault, "assets": ids})
        found = {head.stamp.asset: head for head in self._readable(rows)}
        return [found[asset] for asset in ids if asset in found]

    async def twins(self, content: Content) -> list[Revision]:
        """Live assets with the same kind, project, title and body."""
        parameters = {"vault": self.vault, "fingerprint": self._fingerprint(content)}
        return self._readable(await self.sql.execute(_TWINS, parameters))

    async def changes(self, after: int, limit: int) -> list[Change]:
        """The assets whose heads have moved since that point in the vault's sequence."""
        parameters = {"vault": self.vault, "after": after, "limit": limit}
        rows = (await self.sql.execute(_CHANGES, parameters)).all()
        live = {head.stamp.asset: head for head in self._readable(r for r in rows if not r.deleted)}
        return [Change(row.asset, row.sequence, live.get(row.asset)) for row in rows]

    async def append(self, draft: Draft, author: Author, now: int) -> Revision:
        head, content = draft.head, draft.content
        stamp = Stamp(
            vault=self.vault,
            asset=head.asset if head else secrets.token_hex(10),
            position=head.position + 1 if head else 1,
            sequence=(await self.sql.execute(_NEXT_SEQUENCE, {"vault": self.vault})).scalar_one(),
            id=secrets.token_hex(8),
            parents=(head.id,) if head else (),
            created_at=now,
            author=author,
            deleted=draft.deleted,
        )
        revision = Revision(stamp, content)
        if len(content.body) > _WORTH_A_THREAD:
            row = await asyncio.to_thread(sealed_row, self.keys, revision, None)
        else:
            row = sealed_row(self.keys, revision, None)
        await self.sql.execute(insert(revisions), row)
        summary = {
            "sequence": stamp.sequence,
            "kind": content.kind,
            "ordinary": content.is_ordinary,
            "deleted": stamp.deleted,
            "updated_at": content.updated_at,
            "fingerprint": self._fingerprint(content),
        }
        if head:
            same = (assets.c.vault == self.vault) & (assets.c.id == head.asset)
            await self.sql.execute(update(assets).where(same), summary)
        else:
            await self.sql.execute(
                insert(assets), {"vault": self.vault, "id": stamp.asset, **summary}
            )
        return revision

    def _fingerprint(self, content: Content) -> bytes:
        parts = (content.kind, project_key(content.project), content.title, content.body.strip())
        return self.keys.fingerprint(msgspec.json.encode(parts))

    def _readable(self, rows: Iterable[StoredRow]) -> list[Revision]:
        """One damaged row must not hide the rest. Reading that asset by id reports it."""
        readable = []
        for row in rows:
            try:
                readable.append(opened(self.keys, row))
            except Corrupt as error:
                logger.error("%s", error)
        return readable
