"""The signed log of a vault's revisions, and the check of it."""

import asyncio
import base64
from collections.abc import Sequence
from typing import Annotated

import msgspec
from msgspec import Meta
from nacl.exceptions import CryptoError
from sqlalchemy import ColumnElement, func, select

from center.access.rights import Right
from center.store.tables import assets, revisions, vaults
from center.vault.content import Id
from center.vault.ledger import PAGE_BYTES, STAMPS, Ledger
from center.vault.listing import PageSize
from center.vault.operation import Operation
from center.vault.revision import RevisionStamp, StoredRow, digest_of
from center.vault.vault import Vault

_BATCH = 1000
_MAX_PROBLEMS = 1000
_SIGNED = STAMPS.add_columns(revisions.c.digest, revisions.c.signature)
_SIZE = func.coalesce(func.length(revisions.c.sealed), 0) + func.coalesce(
    func.length(revisions.c.sealed_bytes), 0
)


class Problem(msgspec.Struct, frozen=True):
    asset: str | None
    revision: str | None
    problem: str


class Verified(msgspec.Struct, frozen=True):
    ok: bool
    revisions: int
    erased: int
    problems: list[Problem]


class Verify(Operation[Verified], tag="verify", frozen=True):
    """Check every signature, of one asset or of the vault, and that no revision is missing."""

    needs = Right.READ | Right.SECRETS
    spans_projects = True
    asset: Id | None = None

    async def run(self, vault: Vault) -> Verified:
        ledger = vault.whole_ledger()
        if self.asset and not await ledger.head(self.asset):
            await vault.head(self.asset)
        return await verify(ledger, self.asset)


async def verify(ledger: Ledger, asset: str | None = None) -> Verified:
    sql, of_asset = ledger.sql, [revisions.c.asset == asset] if asset else []
    end = (await sql.execute(select(vaults.c.sequence).where(vaults.c.id == ledger.vault))).scalar()
    problems: list[Problem] = []
    latest: dict[str, RevisionStamp] = {}
    blank: set[int] = set()
    count = after = 0
    while rows := await _batch(
        ledger, revisions.c.sequence > after, revisions.c.sequence <= end, *of_asset
    ):
        problems += await asyncio.to_thread(_forged, ledger, rows)
        for stamp in map(RevisionStamp.of, rows):
            before = latest.get(stamp.asset)
            if stamp.position != (before.position if before else 0) + 1:
                problems.append(Problem(stamp.asset, stamp.id, "An earlier revision is missing."))
            latest[stamp.asset] = stamp
        blank |= {row.sequence for row in rows if row.sealed is None}
        count, after = count + len(rows), rows[-1].sequence
    if not asset and count != end:
        problems.append(Problem(None, None, f"The vault has {count} of its {end} revisions."))
    query = select(assets.c.id, assets.c.sequence).where(assets.c.vault == ledger.vault)
    heads = await sql.execute(query.where(assets.c.id == asset) if asset else query)
    pointed = {row.id: row.sequence for row in heads}
    for name in pointed.keys() | latest.keys():
        sequence, newest = pointed.get(name, 0), latest.get(name)
        # A head beyond `end` was written while this ran.
        if sequence <= (end or 0) and sequence != (newest and newest.sequence):
            problems.append(Problem(name, None, "Its head is not its latest revision."))
        elif newest and sequence in blank and not newest.deleted:
            problems.append(Problem(name, newest.id, "Its content is gone, but it was not purged."))
    return Verified(not problems, count, len(blank), problems[:_MAX_PROBLEMS])


async def _batch(ledger: Ledger, *which: ColumnElement[bool]) -> Sequence[StoredRow]:
    """The next rows with their ciphertexts, as many as fit in a bounded amount of memory."""
    in_vault, order = revisions.c.vault == ledger.vault, revisions.c.sequence
    sizes = select(order, _SIZE).where(in_vault, *which).order_by(order).limit(_BATCH)
    last = total = 0
    for sequence, size in await ledger.sql.execute(sizes):
        if total < PAGE_BYTES:
            last, total = sequence, total + size
    query = _SIGNED.add_columns(revisions.c.sealed, revisions.c.sealed_bytes)
    query = query.where(*which, order <= last).order_by(order)
    return (await ledger.sql.execute(query, {"vault": ledger.vault})).all()


def _forged(ledger: Ledger, rows: Sequence[StoredRow]) -> list[Problem]:
    problems = []
    for row in rows:
        try:
            signed = RevisionStamp.of(row).context("signature") + row.digest
            ledger.keys.signing.verify_key.verify(signed, row.signature)
        except CryptoError:
            problems.append(Problem(row.asset, row.id, "Its signature is not valid."))
        else:
            if digest_of(row.sealed, row.sealed_bytes) not in (row.digest, b""):
                problems.append(Problem(row.asset, row.id, "Its content is not what was signed."))
    return problems


class SignedStamp(RevisionStamp, frozen=True):
    digest: str
    signature: str


class ContentLog(msgspec.Struct, frozen=True):
    """A page of signed stamps. The key, digests and signatures are URL-safe base64."""

    public_key: str
    entries: list[SignedStamp]
    next: int | None


class ArchiveAudit(Operation[ContentLog], tag="archive_audit", frozen=True):
    """The vault's signed content log: who wrote which revision when, without any content."""

    needs = Right.READ | Right.SECRETS
    spans_projects = True
    after: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 0
    limit: PageSize = 1000

    async def run(self, vault: Vault) -> ContentLog:
        ledger = vault.whole_ledger()
        query = _SIGNED.where(revisions.c.sequence > self.after).order_by(revisions.c.sequence)
        rows = await ledger.sql.execute(query.limit(self.limit), {"vault": ledger.vault})
        entries = [
            SignedStamp(
                **msgspec.structs.asdict(RevisionStamp.of(row)),
                digest=_text(row.digest),
                signature=_text(row.signature),
            )
            for row in rows
        ]
        following = entries[-1].sequence if len(entries) == self.limit else None
        return ContentLog(_text(bytes(ledger.keys.signing.verify_key)), entries, following)


def _text(raw: bytes) -> str:
    return base64.urlsafe_b64encode(raw).decode()
