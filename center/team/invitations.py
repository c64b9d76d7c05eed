"""Invitations: links that work once, and let their holder choose a member's password."""

import secrets

from msgspec import structs
from sqlalchemy import ColumnElement, delete, exists, func, insert, select, update

from center.access.bearers import StoredRow, bearer_hash
from center.access.chain import Event
from center.access.changes import AccessService, Change
from center.access.fence import from_column, to_column
from center.access.members import described
from center.access.messages import Member
from center.access.principal import SYSTEM_ID, Principal
from center.access.scopes import Role, Scope
from center.errors import Conflict, LimitReached, NotFound
from center.ports import Sql
from center.store.tables import accounts, invitations, members, vaults
from center.store.vaults import DEFAULT, ensure_vault
from center.team.authority import require_charge_of, require_member_manager
from center.team.messages import (
    MAX_HOURS,
    Invitation,
    InvitationList,
    InvitationStatus,
    IssuedInvitation,
    NewInvitation,
)

MAX_PENDING_PER_VAULT = 100
RETENTION_SECONDS = 30 * 86400
_MAX_LISTED = 200

_INVITATIONS = select(invitations, vaults.c.name.label("vault_name")).join(vaults)


class Invitations(AccessService):
    async def create(self, by: Principal, wanted: NewInvitation) -> IssuedInvitation:
        """Invite a newcomer. They are no member until they use the link."""
        wanted = structs.replace(wanted, id=wanted.id.strip())
        async with self.change(by, issues=True) as change:
            await require_member_manager(change.sql, by)
            if by.vault:
                vault = by.content_vault(wanted.vault)
            else:
                named = DEFAULT if wanted.vault is None else wanted.vault
                vault = await ensure_vault(self.store, change.sql, named)
            member = described(wanted, vault, generation=0)
            require_charge_of(by, member, is_invited=True)
            await check_name_is_free(change.sql, member.id)
            namesake = func.lower(invitations.c.member) == member.id.lower()
            if await _count(change, namesake):
                raise Conflict(
                    "{name} has been invited already. Cancel that invitation, or use another name.",
                    name=member.id,
                )
            return await issue(change, by, member, wanted.hours)

    async def find(self, by: Principal, named_vault: str | None = None) -> InvitationList:
        """List the pending invitations, then the newest of those that ended."""
        await require_member_manager(self.store, by)
        now = self.store.now()
        query = _INVITATIONS.order_by(~_pending(now), invitations.c.created.desc())
        if vault := await self.vault_in_view(by, named_vault):
            query = query.where(invitations.c.vault == vault.id).limit(_MAX_LISTED)
        return InvitationList([_invitation(row, now) for row in await self.store.execute(query)])

    async def cancel(self, by: Principal, invitation_id: str) -> Invitation:
        async with self.change(by) as change:
            await require_member_manager(change.sql, by)
            its_id = invitations.c.id == invitation_id
            found = await _find(change.sql, its_id, change.now) if invitation_id.isalnum() else None
            if found is None or (by.vault and by.vault.id != found.member.vault_id):
                raise NotFound("There is no such invitation.")
            require_charge_of(by, found.member, is_invited=True)
            if found.status == "used":
                raise Conflict(
                    "{name} has used this link. Remove them instead.", name=found.member.id
                )
            if found.status != "pending":
                return found
            await _cancel(change, found)
            return structs.replace(found, status="cancelled")

    async def peek(self, code: str) -> Invitation:
        """Give the pending invitation that has this code, without using it up."""
        return await _usable(self.store, code, self.store.now())

    async def sweep(self) -> None:
        old = invitations.c.expiry <= self.store.now() - RETENTION_SECONDS
        async with self.store.write() as transaction:
            await transaction.execute(delete(invitations).where(old))


async def issue(
    change: Change, by: Principal, member: Member, hours: int = MAX_HOURS
) -> IssuedInvitation:
    if await _count(change, invitations.c.vault == member.vault_id) >= MAX_PENDING_PER_VAULT:
        raise LimitReached(
            "This vault has {limit} pending invitations. Cancel one first.",
            limit=MAX_PENDING_PER_VAULT,
        )
    code, expiry = secrets.token_urlsafe(32), change.now + hours * 3600
    issued = IssuedInvitation(
        secrets.token_hex(16), "pending", member, by.subject, change.now, expiry, code
    )
    await change.sql.execute(
        insert(invitations).values(
            id=issued.id,
            code_hash=bearer_hash(code),
            vault=member.vault_id,
            status=issued.status,
            member=member.id,
            generation=member.generation or None,
            scope=member.scope,
            role=member.role,
            fence=to_column(member.fence),
            invited_by=by.subject,
            inviter_generation=by.generation,
            created=change.now,
            expiry=expiry,
        )
    )
    await change.record(_event("invitation.create", issued))
    return issued


async def use_up(change: Change, code: str) -> Invitation:
    """Mark the invitation as used. Writers take turns, so only one of them finds it pending."""
    invitation = await _usable(change.sql, code, change.now)
    its_row = update(invitations).where(invitations.c.id == invitation.id)
    await change.sql.execute(its_row.values(status="used"))
    await change.record(_event("invitation.accept", invitation, invitation.member.id))
    return invitation


async def end_outdated_invitations(change: Change, why: str | None) -> None:
    """Cancel the links whose maker, or whose member, has changed since they were made."""
    link, now = invitations.c, members.c
    of_maker = (now.id == link.invited_by) & (now.generation != link.inviter_generation)
    of_member = (now.id == link.member) & (now.generation != link.generation)
    outdated = _INVITATIONS.where(_pending(change.now), exists().where(of_maker | of_member))
    for row in (await change.sql.execute(outdated)).all():
        await _cancel(change, _invitation(row, change.now), why)


async def check_name_is_free(sql: Sql, name: str, *, but_for: str = "") -> None:
    """Refuse a name that someone else has. Signing in ignores case, and takes accounts' names."""
    name = name.lower()
    member = exists().where(
        func.lower(members.c.id) == name, members.c.token_hash.is_not(None), members.c.id != but_for
    )
    account = exists().where((accounts.c.identity == name) | (accounts.c.member == name))
    if (await sql.execute(select(member | account))).scalar():
        raise Conflict("Someone on this server is called {name} already.", name=name)


def _pending(now: int) -> ColumnElement[bool]:
    return (invitations.c.status == "pending") & (invitations.c.expiry > now)


async def _count(change: Change, which: ColumnElement[bool]) -> int:
    pending = select(func.count()).where(which, _pending(change.now))
    return int((await change.sql.execute(pending)).scalar_one())


async def _find(sql: Sql, which: ColumnElement[bool], now: int) -> Invitation | None:
    row = (await sql.execute(_INVITATIONS.where(which))).first()
    return _invitation(row, now) if row else None


async def _usable(sql: Sql, code: str, now: int) -> Invitation:
    found = await _find(sql, invitations.c.code_hash == bearer_hash(code.strip()), now)
    if found is None:
        raise NotFound("This link is not an invitation. Check that you copied all of it.")
    if found.status == "used":
        raise Conflict("This link has been used already. It works only once.")
    if found.status == "cancelled":
        raise Conflict("This link was cancelled. Ask for a new one.")
    if found.status == "expired":
        raise Conflict("This link has expired. Ask for a new one.")
    return found


async def _cancel(change: Change, invitation: Invitation, why: str | None = None) -> None:
    its_row = update(invitations).where(invitations.c.id == invitation.id)
    await change.sql.execute(its_row.values(status="cancelled"))
    event = _event("invitation.cancel", invitation, None if change.by else SYSTEM_ID)
    await change.record(structs.replace(event, reason=why))


def _invitation(row: StoredRow, now: int) -> Invitation:
    rights = Scope(row.scope), Role(row.role)
    member = Member(row.member, row.vault_name, row.vault, *rights, row.generation or 0)
    has_lapsed = row.status == "pending" and row.expiry <= now
    status: InvitationStatus = "expired" if has_lapsed else row.status
    member = member.behind(from_column(row.fence))
    return Invitation(row.id, status, member, row.invited_by, row.created, row.expiry)


def _event(action: str, invitation: Invitation, actor: str | None = None) -> Event:
    member = invitation.member
    return Event(
        action,
        actor,
        subject=member.id,
        scope=member.scope,
        vault=member.vault,
        expiry=invitation.expiry,
        reason=f"limited to {member.fence}" if member.fence else None,
        object=f"role:{member.role}",
        issued_by=invitation.invited_by if actor == member.id else None,
    )
