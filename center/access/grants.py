"""Grants: bearers that last minutes, and end with whatever they descend from."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass

from msgspec import structs
from sqlalchemy import ColumnElement, delete, func, insert, or_, select, update

from center.access.bearers import GRANT_PREFIX, GRANTS, StoredRow, bearer_hash, new_bearer
from center.access.chain import Event
from center.access.changes import AccessService, Change
from center.access.fence import Fence, covers, from_column, narrowed, tightest, to_column
from center.access.messages import Grant as Grant
from center.access.messages import GrantList as GrantList
from center.access.messages import IssuedGrant as IssuedGrant
from center.access.messages import Minutes as Minutes
from center.access.messages import NewGrant as NewGrant
from center.access.messages import Revoked as Revoked
from center.access.principal import OPERATOR_ID, SYSTEM_ID, Principal
from center.access.scopes import Role, Scope, lower_role
from center.errors import Forbidden, LimitReached, NotFound
from center.messages import Phrase
from center.store import vaults
from center.store.tables import accounts, grants, requests
from center.store.vaults import VaultName

MAX_ACTIVE = 10_000
MAX_ACTIVE_PER_ACCOUNT = 100
MAX_ACTIVE_OF_ALL_ACCOUNTS = 5_000
"""Anyone may register, so the rest is kept for the owner and members."""
MAX_DEPTH = 2


@dataclass(frozen=True)
class Terms:
    """What a grant is to be, once its issuer's limits have been checked."""

    issuer: Principal
    grantee: Principal | None
    vault: VaultName
    scope: Scope
    expiry: int
    request_id: str | None = None
    device: str | None = None
    fence: Fence | None = None
    """The one that was asked for. The issuer's and the grantee's bind the grant in any case."""


def check_may_give(issuer: Principal, scope: Scope, expiry: int) -> None:
    issuer.require_delegator()
    if not issuer.delegable:
        raise Forbidden("A grant that was claimed from a request cannot be passed on.")
    if issuer.depth >= MAX_DEPTH:
        raise Forbidden("A grant can be delegated only {limit} levels deep.", limit=MAX_DEPTH)
    if not (issuer.scope.covers(scope) and issuer.role.cap.covers(scope)):
        raise Forbidden("{scope} is more than your own scope and role allow.", scope=scope)
    if issuer.expiry is not None and expiry > issuer.expiry:
        raise Forbidden("A grant cannot outlive the one that it comes from.")


async def _check_room(change: Change, vault: VaultName) -> None:
    async def check(holder: Phrase, most: int, *which: ColumnElement[bool]) -> None:
        active = select(func.count()).where(grants.c.expiry > change.now, *which)
        if (await change.sql.execute(active)).scalar_one() >= most:
            raise LimitReached(
                "{holder} at most {limit} active grants. Revoke some, or wait.",
                holder=holder,
                limit=most,
            )

    await check(Phrase("This server holds"), MAX_ACTIVE)
    if await vaults.is_an_accounts(change.sql, vault.id):
        await check(Phrase("An account holds"), MAX_ACTIVE_PER_ACCOUNT, grants.c.vault == vault.id)
        theirs = grants.c.vault.in_(select(accounts.c.vault))
        await check(Phrase("Together, accounts hold"), MAX_ACTIVE_OF_ALL_ACCOUNTS, theirs)


async def create_grant(change: Change, terms: Terms) -> IssuedGrant:
    issuer, grantee, vault = terms.issuer, terms.grantee, terms.vault
    await _check_room(change, vault)
    if (
        grantee
        and grantee.fence
        and not (issuer.fence is None or (issuer.fence & grantee.fence).projects)
    ):
        raise Forbidden("You and the grantee have no project in common.")
    fence = narrowed(tightest(issuer.fence, grantee.fence if grantee else None), terms.fence)
    grant_id, token = f"g.{secrets.token_hex(16)}", new_bearer(GRANT_PREFIX)
    role = lower_role(issuer.role, grantee.role if grantee else terms.scope.default_role)
    grant = Grant(
        id=grant_id,
        parent=issuer.grant,
        issued_by=issuer.true_issuer,
        grantee=grantee.subject if grantee else grant_id,
        scope=terms.scope,
        # Whoever its member is, a device has none of an admin's or an owner's powers.
        role=lower_role(role, Role.EDITOR) if terms.device else role,
        vault=vault.name,
        vault_id=vault.id,
        expiry=terms.expiry,
        generation=grantee.generation if grantee else 0,
        depth=issuer.depth + 1,
        created=change.now,
    ).behind(fence)
    row = structs.asdict(grant) | {
        "vault": vault.id,
        "subject": grant.grantee,
        "token_hash": bearer_hash(token),
        # Inherited, so that naming the true issuer as grantee does not launder a borrowed bearer.
        "borrowed": issuer.borrowed or grant.grantee != grant.issued_by,
        "delegable": terms.request_id is None,
        "device": terms.device,
        "fence": to_column(fence),
    }
    await change.sql.execute(insert(grants), {column.name: row[column.name] for column in grants.c})
    limit = f"limited to {fence}" if fence else None
    await change.record(_event("grant.issue", grant, grant.issued_by, limit, terms.request_id))
    return IssuedGrant(**structs.asdict(grant), subject=grant.grantee, token=token)


async def revoke_grants(change: Change, which: ColumnElement[bool], why: str | None) -> list[str]:
    """End the matching grants and their descendants, with an audit entry for each."""
    # No grant is deeper than two, so descendants are children.
    doomed = or_(which, grants.c.parent.in_(select(grants.c.id).where(which).correlate(None)))
    query = GRANTS.where(doomed).order_by(grants.c.depth, grants.c.created)
    ended = [_grant(row) for row in await change.sql.execute(query, {"now": change.now})]
    await change.sql.execute(delete(grants).where(doomed))
    for grant in ended:
        actor = None if change.by else SYSTEM_ID
        await change.record(_event("grant.revoke", grant, actor=actor, reason=why))
    for follow in change.on_revoke:
        await follow(change, why)
    return [grant.id for grant in ended]


def involving(subject: str) -> ColumnElement[bool]:
    return or_(grants.c.subject == subject, grants.c.issued_by == subject)


class Grants(AccessService):
    async def issue(self, by: Principal, wanted: NewGrant) -> IssuedGrant:
        scope = Scope.parse(wanted.scope, wanted.write)
        async with self.change(by, issues=True) as change:
            expiry = change.now + wanted.minutes * 60
            check_may_give(by, scope, expiry)
            if by.vault:
                vault = by.content_vault(wanted.vault)
            else:
                named = vaults.DEFAULT if wanted.vault is None else wanted.vault
                vault = await vaults.ensure_vault(self.store, change.sql, named)
            grantee = await self._grantee(change, by, vault, wanted.grantee)
            terms = Terms(by, grantee, vault, scope, expiry, fence=wanted.fence)
            return await create_grant(change, terms)

    async def find(self, by: Principal, named_vault: str | None = None) -> GrantList:
        query = GRANTS.order_by(grants.c.created, grants.c.depth, grants.c.id)
        if vault := await self.vault_in_view(by, named_vault):
            query = query.where(grants.c.vault == vault.id)
        if not by.manages_vault:
            query = query.where(grants.c.issued_by == by.subject)
        rows = await self.store.execute(query, {"now": self.store.now()})
        return GrantList([grant for grant in map(_grant, rows) if covers(by.fence, grant.fence)])

    async def revoke(self, by: Principal, grant_id: str) -> Revoked:
        async with self.change(by) as change:
            if (ended := await self._revoke(change, by, grant_id)) is None:
                raise NotFound("There is no such active grant.")
            return Revoked(ended)

    async def revoke_each(self, by: Principal, grant_ids: Iterable[str]) -> Revoked:
        """Revoke those of the grants that are still active."""
        ended: list[str] = []
        async with self.change(by) as change:
            for grant_id in grant_ids:
                ended += await self._revoke(change, by, grant_id) or []
        return Revoked(ended)

    async def _revoke(self, change: Change, by: Principal, grant_id: str) -> list[str] | None:
        grant = await self.bearers.grant(change.sql, grant_id)
        if grant is None or not covers(by.fence, grant.fence):
            return None
        if by.vault:
            by.content_vault(grant.content_vault().id)
        if grant.issued_by != by.subject:
            by.require_manager()
        return await revoke_grants(change, grants.c.id == grant_id, None)

    async def revoke_orphans(self, change: Change) -> None:
        """Revoke the grants and approvals of static grants that are no longer configured."""
        configured = [static.subject for static in self.bearers.statics]
        received, issued, approved = (
            column.startswith("static:") & column.not_in(configured)
            for column in (grants.c.subject, grants.c.issued_by, requests.c.decided_by)
        )
        await revoke_grants(change, received | issued, "its static grant was removed")
        await change.sql.execute(update(requests).where(approved).values(decider_generation=None))

    async def sweep(self) -> None:
        async with self.store.write() as transaction:
            await transaction.execute(delete(grants).where(grants.c.expiry <= self.store.now()))

    async def _grantee(
        self, change: Change, by: Principal, vault: VaultName, named: str | None
    ) -> Principal | None:
        if named == OPERATOR_ID:
            raise Forbidden("{operator_id} cannot receive a grant.", operator_id=OPERATOR_ID)
        if named in (None, by.subject):
            return by if by.vault else None
        grantee = await self.bearers.named(change.sql, str(named))
        if grantee is None or grantee.vault != vault:
            raise NotFound("The grantee is not a member of the vault {vault}.", vault=vault.name)
        if grantee.role.rank > by.role.rank:
            raise Forbidden("The grantee's role is higher than yours.")
        return grantee


def _grant(row: StoredRow) -> Grant:
    return Grant(
        id=row.id,
        parent=row.parent,
        issued_by=row.issued_by,
        grantee=row.subject,
        scope=Scope(row.scope),
        role=Role(row.role),
        vault=row.vault_name,
        vault_id=row.vault,
        expiry=row.expiry,
        generation=row.generation,
        depth=row.depth,
        created=row.created,
    ).behind(from_column(row.fence))


def _event(
    action: str,
    grant: Grant,
    actor: str | None,
    reason: str | None = None,
    request_id: str | None = None,
) -> Event:
    return Event(
        action,
        actor=actor,
        subject=grant.grantee,
        scope=grant.scope,
        vault=grant.vault,
        expiry=grant.expiry,
        parent=grant.parent,
        reason=reason,
        request_id=request_id,
        object=grant.id,
    )
