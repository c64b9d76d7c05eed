"""Invited members' passwords. No hash is made in a transaction, and the caller counts attempts."""

from dataclasses import dataclass

from msgspec import structs
from sqlalchemy import delete, func, update

from center.access.bearers import MEMBERS, StoredRow
from center.access.chain import Event
from center.access.changes import AccessService, Change
from center.access.grants import involving, revoke_grants
from center.access.members import Members
from center.access.messages import NewMember
from center.access.principal import Principal
from center.access.sessions import NewSession, open_session
from center.accounts.identities import check_password
from center.errors import WrongPassword
from center.ports import PasswordHasher, Sql
from center.store.tables import members, sessions
from center.team.invitations import Invitations, check_name_is_free, use_up

_INVITED = MEMBERS.where(members.c.invited)


@dataclass(frozen=True)
class MemberPasswords(AccessService):
    members: Members
    invitations: Invitations
    hasher: PasswordHasher

    async def anyone_has_one(self) -> bool:
        query = _INVITED.where(members.c.password_hash.is_not(None)).limit(1)
        return (await self.store.execute(query)).first() is not None

    async def knows(self, name: str) -> bool:
        return await _named(self.store, name) is not None

    async def accept(self, code: str, password: str) -> NewSession:
        """Use an invitation up: make its member if they are new, and sign them in."""
        await self.invitations.peek(code)  # So that only a link's holder can cost us a hash.
        check_password(password)
        password_hash = await self.hasher.hash(password)
        async with self.change(None, issues=True) as change:
            invitation = await use_up(change, code)
            member = invitation.member
            if invitation.is_for_newcomer:
                await check_name_is_free(change.sql, member.id)
                wanted = NewMember(member.vault_id, member.scope, role=member.role, id=member.id)
                if fence := member.fence:
                    wanted = structs.replace(wanted, projects=fence.projects, general=fence.general)
                # Its token is thrown away: the password is the only way in.
                await self.members.create(change, wanted, actor=invitation.invited_by)
            await _update(change, member.id, invited=True, password_hash=password_hash)
            return await open_session(change, member.id, member.vault)

    async def session_for(self, name: str, password: str) -> NewSession | None:
        """Start a session if the password is right. One hash is checked in any case."""
        row = await _named(self.store, name)
        if not await self.hasher.verify(row.password_hash if row else None, password) or not row:
            return None
        async with self.change(None, issues=True) as change:
            current = await _named(change.sql, name)
            if current is None or current.password_hash != row.password_hash:
                return None
            return await open_session(change, current.id, current.vault_name)

    async def replace(
        self, by: Principal, password: str, new_password: str, *, end_connections: bool
    ) -> None:
        """Set a new password, and end the other sessions. `end_connections` ends grants too."""
        check_password(new_password)
        row = await _named(self.store, by.subject)
        if not await self.hasher.verify(row.password_hash if row else None, password):
            raise WrongPassword("That is not your current password.")
        password_hash = await self.hasher.hash(new_password)
        # Whatever else changed the password meanwhile has ended this session, which is rechecked.
        async with self.change(by) as change:
            await _update(change, by.subject, password_hash=password_hash)
            others = (sessions.c.member == by.subject, sessions.c.token_hash != by.session)
            await change.sql.execute(delete(sessions).where(*others))
            vault = by.content_vault().name
            await change.record(Event("member.password", subject=by.subject, vault=vault))
            if end_connections:
                tenure = by.generation + 1
                await _update(change, by.subject, generation=tenure, first_generation=tenure)
                await revoke_grants(change, involving(by.subject), "member.password")


async def _named(sql: Sql, name: str) -> StoredRow | None:
    if not (name.isascii() and name.isprintable()):
        return None
    return (await sql.execute(_INVITED.where(func.lower(members.c.id) == name.lower()))).first()


async def _update(change: Change, member_id: str, **values: object) -> None:
    await change.sql.execute(update(members).where(members.c.id == member_id).values(values))
