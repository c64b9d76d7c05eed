"""A vault as one caller may see it, for the length of one operation."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar, cast

from msgspec import structs

from center.access.caller import Caller
from center.access.rights import Right
from center.errors import Conflict, Forbidden, Invalid, NotFound, TooLarge
from center.vault.content import MAX_BODY_BYTES, Content
from center.vault.ledger import Draft, Ledger
from center.vault.revision import Revision

Service = TypeVar("Service")


class Vault:
    """Every result and every write target passes through here, so no operation can skip a rule."""

    def __init__(
        self, ledger: Ledger, caller: Caller, now: int, services: Mapping[type, object]
    ) -> None:
        self.ledger = ledger
        self.caller = caller
        self.now = now
        self._services = services

    def service(self, kind: type[Service]) -> Service:
        """What a feature that plugs into the vault keeps between operations."""
        return cast(Service, self._services[kind])

    def may(self, rights: Right) -> bool:
        return rights in self.caller.rights

    async def head(self, asset: str, expected_revision: str | None = None) -> Revision:
        head = await self.ledger.head(asset)
        if head is None or not self._live([head]):
            raise NotFound(f"There is nothing with the id {asset}.")
        if expected_revision not in (None, head.stamp.id):
            raise Conflict(f"{asset} has changed since that revision. Read it again, then retry.")
        return head

    async def heads(self, ids: Sequence[str]) -> list[Revision]:
        return self._live(await self.ledger.heads(ids)) if ids else []

    async def twin(self, content: Content) -> Revision | None:
        return next(iter(self._live(await self.ledger.twins(content))), None)

    async def save(self, content: Content, head: Revision | None = None) -> Revision:
        before = head.content if head else Content(kind=content.kind, created_at=self.now)
        if not self._sees(content):
            raise Forbidden("This caller can write only ordinary memories and cards.")
        self._check_protection(before, content)
        if len(content.body.encode()) > MAX_BODY_BYTES:
            raise TooLarge("A body is at most 16 MiB.")
        await self._check_links(set(content.links) - set(before.links))
        dated = structs.replace(content, created_at=before.created_at, updated_at=self.now)
        return await self._append(Draft(dated, head.stamp if head else None))

    async def delete(self, head: Revision) -> Revision:
        content = structs.replace(head.content, updated_at=self.now)
        return await self._append(Draft(content, head.stamp, deleted=True))

    async def _append(self, draft: Draft) -> Revision:
        return await self.ledger.append(draft, self.caller.author, self.now)

    def _sees(self, content: Content) -> bool:
        return content.is_ordinary or self.may(Right.SECRETS)

    def _live(self, heads: Iterable[Revision]) -> list[Revision]:
        return [head for head in heads if not head.stamp.deleted and self._sees(head.content)]

    def _check_protection(self, before: Content, after: Content) -> None:
        if after.kind != before.kind:
            raise Invalid("An asset's kind never changes.")
        if before.private and not after.private and not self.may(Right.ALLOW_ALL):
            raise Forbidden("Clearing `private` needs allow_all.")

    async def _check_links(self, added: set[str]) -> None:
        if missing := added - {head.stamp.asset for head in await self.heads(sorted(added))}:
            raise Invalid(f"A link must name an asset in this vault, and {min(missing)} is none.")
