"""Members: named, lasting bearers, each bound to one vault."""

from collections.abc import Mapping

from msgspec import structs
from sqlalchemy import delete, insert, select, update

from center.access.bearers import (
    MEMBER_PREFIX,
    MEMBERS,
    bearer_hash,
    member_principal,
    new_bearer,
)
from center.access.chain import Event
from center.access.changes import AccessService, Change
from center.access.fence import to_column
from center.access.grants import Revoked, involving, revoke_grants
from center.access.messages import AddedMember as AddedMember
from center.access.messages import Member as Member
from center.access.messages import MemberChange as MemberChange
from center.access.messages import MemberList as MemberList
from center.access.messages import NewMember as NewMember
from center.access.principal import OPERATOR_ID, SYSTEM_ID, Principal
from center.access.scopes import Role, Scope
from center.errors import Conflict, Forbidden, Invalid, NotFound
from center.store import vaults
from center.store.tables import accounts, members, sessions
from center.store.vaults import VaultName


class Members(AccessService):
    async def find(self, by: Principal) -> MemberList:
        by.require_operator()
        return MemberList(await self.of_vault(None))

    async def of_vault(self, vault: VaultName | None) -> list[Member]:
        query = MEMBERS.where(members.c.vault == vault.id) if vault else MEMBERS
        rows = await self.store.execute(query.order_by(members.c.id))
        return [Member.of(member_principal(row)) for row in rows]

    async def add(self, by: Principal, wanted: NewMember) -> AddedMember:
        by.require_operator()
        async with self.change(by, issues=True) as change:
            return await self.create(change, wanted)

    async def create(
        self, change: Change, wanted: NewMember, actor: str | None = None
    ) -> AddedMember:
        _check_id(wanted.id)
        same_id = members.c.id == wanted.id
        earlier = (await change.sql.execute(select(members).where(same_id))).first()
        if earlier and earlier.token_hash:
            raise Conflict("There is a member {wanted_id} already.", wanted_id=wanted.id)
        named = vaults.DEFAULT if wanted.vault is None else wanted.vault
        vault = await vaults.ensure_vault(self.store, change.sql, named)
        # The generation survives removal, so a re-created id revives nothing.
        generation = earlier.generation + 1 if earlier else 1
        member = described(wanted, vault, generation)
        token = new_bearer(MEMBER_PREFIX)
        row = _row(member) | {"token_hash": bearer_hash(token), "first_generation": generation}
        row |= {"invited": False, "password_hash": None}  # However the id's last holder ended.
        await change.sql.execute(
            update(members).where(same_id).values(row) if earlier else insert(members).values(row)
        )
        await change.record(_event("member.add", member, actor))
        return AddedMember(**structs.asdict(member), token=token)

    async def set(self, by: Principal, member_id: str, wanted: MemberChange) -> Member:
        by.require_operator()
        if wanted == MemberChange():
            raise Invalid("Give a vault, a scope, a role or projects to change.")
        async with self.change(by, issues=True) as change:
            return await self.alter(change, await self._existing(change, member_id), wanted)

    async def alter(self, change: Change, old: Member, wanted: MemberChange) -> Member:
        changes_scope = wanted.scope is not None or wanted.write
        scope = Scope.parse(wanted.scope, wanted.write) if changes_scope else old.scope
        # A role that was only ever the scope's default follows the scope.
        follows = old.role == old.scope.default_role
        role = _capping_role(scope, wanted.role, scope.default_role if follows else old.role)
        named = old.vault_id if wanted.vault is None else wanted.vault
        vault = await vaults.ensure_vault(self.store, change.sql, named)
        member = Member(old.id, vault.name, vault.id, scope, role, old.generation + 1)
        member = member.behind(wanted.fence_after(old.fence))
        row = _row(member)
        if vault.id != old.vault_id:
            await _check_may_move(change, old.id)
            # A new tenure, so that moving back revives no connection.
            row["first_generation"] = member.generation
        await _supersede(change, "member.set", member, row)
        return member

    async def remove(self, by: Principal, member_id: str) -> Revoked:
        by.require_operator()
        async with self.change(by) as change:
            return await self.end(change, await self._existing(change, member_id))

    async def end(self, change: Change, member: Member) -> Revoked:
        await _end_sign_in(change, member.id)
        removed = {"token_hash": None, "invited": False, "generation": member.generation + 1}
        return Revoked(await _supersede(change, "member.remove", member, removed))

    async def _existing(self, change: Change, member_id: str) -> Member:
        found = await self.bearers.named(change.sql, member_id)
        if found is None or found.kind != "member":
            raise NotFound("There is no such member.")
        return Member.of(found)


def described(wanted: NewMember, vault: VaultName, generation: int) -> Member:
    """Check what is wanted, and give the member that it describes."""
    _check_id(wanted.id)
    scope = Scope.parse(wanted.scope, wanted.write)
    role = _capping_role(scope, wanted.role, scope.default_role)
    member = Member(wanted.id, vault.name, vault.id, scope, role, generation)
    return member.behind(wanted.fence_after(None))


async def rotate(change: Change, old: Member, token_hash: str, *, invited: bool) -> Member:
    """End a member's token, password, sessions and grants. A new tenure ends its connections."""
    member = structs.replace(old, generation=old.generation + 1)
    await _end_sign_in(change, member.id)
    fresh = {"token_hash": token_hash, "invited": invited, "first_generation": member.generation}
    await _supersede(change, "member.rotate", member, _row(member) | fresh)
    return member


async def _supersede(
    change: Change, action: str, member: Member, values: Mapping[str, object]
) -> list[str]:
    await change.sql.execute(update(members).where(members.c.id == member.id).values(**values))
    await change.record(_event(action, member))
    return await revoke_grants(change, involving(member.id), f"{action} {member.id}")


async def _check_may_move(change: Change, member_id: str) -> None:
    its_account = select(accounts.c.identity).where(accounts.c.member == member_id)
    if (await change.sql.execute(its_account)).scalar():
        raise Conflict("An account stays in its own vault. Add a member to the other one.")


async def _end_sign_in(change: Change, member_id: str) -> None:
    await change.sql.execute(delete(sessions).where(sessions.c.member == member_id))
    await change.sql.execute(
        update(members).where(members.c.id == member_id).values(password_hash=None)
    )
    await change.sql.execute(
        update(accounts)
        .where(accounts.c.member == member_id)
        .values(identity=None, password_hash=None, reset_hash=None, reset_expiry=None)
    )


def _check_id(member_id: str) -> None:
    if not vaults.NAME.fullmatch(member_id):
        raise Invalid("A member's id is 1 to 64 ASCII letters, digits, - or _.")
    if member_id.lower() in (OPERATOR_ID, SYSTEM_ID):
        raise Invalid("The id {member_id} is reserved.", member_id=member_id)


def _capping_role(scope: Scope, named: str | None, otherwise: Role) -> Role:
    role = otherwise if named is None else Role.parse(named)
    if not role.cap.covers(scope):
        raise Forbidden(
            "The role {role} allows at most {rights}. Change both together.",
            role=role,
            rights=role.cap,
        )
    return role


def _row(member: Member) -> dict[str, object]:
    return {
        "id": member.id,
        "vault": member.vault_id,
        "scope": member.scope,
        "role": member.role,
        "generation": member.generation,
        "fence": to_column(member.fence),
    }


def _event(action: str, member: Member, actor: str | None = None) -> Event:
    return Event(
        action,
        actor,
        subject=member.id,
        scope=member.scope,
        vault=member.vault,
        reason=f"limited to {member.fence}" if member.fence else None,
        object=f"role:{member.role}",
    )
