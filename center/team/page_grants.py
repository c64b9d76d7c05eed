"""An approved request, used in the web app. Nobody ever sees its grant's token."""

from dataclasses import dataclass

from sqlalchemy import select, update

from center.access.changes import AccessService, Change
from center.access.grants import revoke_grants
from center.access.principal import Principal
from center.access.requests import Requests
from center.errors import Invalid
from center.store.tables import grants, members


@dataclass(frozen=True)
class PageGrants(AccessService):
    requests: Requests

    async def start(self, by: Principal, request_id: str) -> None:
        """Claim a request for the member's pages, in place of any that they use now."""
        await self.requests.sweep()
        async with self.change(by, issues=True) as change:
            if (await self.requests.seen(change.sql, by, request_id)).device:
                raise Invalid("A pairing is for its device to claim.")
            grant = await self.requests.redeem(change, by, request_id)
            await _end(change, by, "replaced by another")
            its_row = update(members).where(members.c.id == by.subject)
            await change.sql.execute(its_row.values(page_grant=grant.id))

    async def give_up(self, by: Principal) -> None:
        async with self.change(by) as change:
            await _end(change, by, "given up")


async def _end(change: Change, by: Principal, why: str) -> None:
    held = select(members.c.page_grant).where(members.c.id == by.subject)
    if grant_id := (await change.sql.execute(held)).scalar():
        await revoke_grants(change, grants.c.id == grant_id, why)
