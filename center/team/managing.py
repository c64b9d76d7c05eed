"""What a vault's managers do with its members."""

from dataclasses import dataclass

from msgspec import structs
from sqlalchemy import select

from center.access.bearers import (
    MEMBER_PREFIX,
    MEMBERS,
    StoredRow,
    bearer_hash,
    member_principal,
    new_bearer,
)
from center.access.changes import AccessService, Change
from center.access.members import Members, rotate
from center.access.messages import AddedMember, Member, MemberChange
from center.access.principal import Principal
from center.errors import Conflict, Forbidden, NotFound
from center.store.tables import accounts, members
from center.team import invitations
from center.team.authority import (
    is_in_charge_of,
    manages_members,
    require_charge_of,
    require_member_manager,
)
from center.team.messages import IssuedInvitation


@dataclass(frozen=True)
class Teammate:
    member: Member
    is_invited: bool
    """Whether they sign in with a password that they chose, and not with a token."""
    has_password: bool
    is_managed: bool
    """Whether the one who asked may change them."""


@dataclass(frozen=True)
class Team(AccessService):
    members: Members

    async def find(self, by: Principal) -> list[Teammate]:
        by.require_manager()
        await self.bearers.recheck(self.store, by)
        query = MEMBERS.where(members.c.vault == by.content_vault().id).order_by(members.c.id)
        is_manager = await manages_members(self.store, by)
        return [_teammate(row, by, is_manager) for row in await self.store.execute(query)]

    async def set(
        self, by: Principal, member_id: str, wanted: MemberChange, generation: int | None = None
    ) -> Member:
        """Change a member. With `generation`, only if nobody has changed them since that one."""
        if wanted.vault is not None:
            by.require_operator()
        async with self.change(by, issues=True) as change:
            old = await _managed(change, by, member_id)
            if generation not in (None, old.member.generation):
                raise Conflict("It changed after you opened it. Look at it again.")
            member = await self.members.alter(change, old.member, wanted)
            require_charge_of(by, member, is_invited=old.is_invited)
            return member

    async def remove(self, by: Principal, *member_ids: str) -> None:
        """Remove all of them, or none."""
        async with self.change(by) as change:
            for member_id in dict.fromkeys(member_ids):
                await self.members.end(change, (await _managed(change, by, member_id)).member)

    async def rotate_to_link(self, by: Principal, member_id: str) -> IssuedInvitation:
        """End all of a member's ways in, and issue a link at which they choose a password."""
        async with self.change(by, issues=True) as change:
            old = await _rotatable(change, by, member_id)
            await invitations.check_name_is_free(change.sql, member_id, but_for=member_id)
            member = await rotate(change, old.member, _unknown_token_hash(), invited=True)
            return await invitations.issue(change, by, member)

    async def rotate_token(self, by: Principal, member_id: str) -> AddedMember:
        """End all of a member's ways in, and issue a new token."""
        async with self.change(by, issues=True) as change:
            old = await _rotatable(change, by, member_id)
            if old.is_invited:
                raise Conflict("{name} signs in with a password. Give them a link.", name=member_id)
            token = new_bearer(MEMBER_PREFIX)
            member = await rotate(change, old.member, bearer_hash(token), invited=False)
            return AddedMember(**structs.asdict(member), token=token)


async def _managed(change: Change, by: Principal, member_id: str) -> Teammate:
    await require_member_manager(change.sql, by)
    query = MEMBERS.where(members.c.id == member_id)
    row = (await change.sql.execute(query)).first() if member_id.isprintable() else None
    if row is None or (by.vault and by.vault.id != row.vault):
        raise NotFound("There is no such member.")
    found = _teammate(row, by, is_manager=True)
    require_charge_of(by, found.member, is_invited=found.is_invited)
    return found


async def _rotatable(change: Change, by: Principal, member_id: str) -> Teammate:
    found = await _managed(change, by, member_id)
    its_account = select(accounts.c.identity).where(accounts.c.member == member_id)
    if (await change.sql.execute(its_account)).scalar():
        raise Forbidden("This is an account. Give it a link with `memories center account reset`.")
    return found


def _teammate(row: StoredRow, by: Principal, is_manager: bool) -> Teammate:
    member = Member.of(member_principal(row))
    is_managed = is_manager and is_in_charge_of(by, member, is_invited=row.invited)
    return Teammate(member, row.invited, row.password_hash is not None, is_managed)


def _unknown_token_hash() -> str:
    """A row without a hash is a removed member, so one with a password keeps a token nobody has."""
    return bearer_hash(new_bearer(MEMBER_PREFIX))
