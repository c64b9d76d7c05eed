"""Who may manage a vault's members, and which of them.

A member lasts, and a grant does not. So this power is never a token's, a grant's or an account's,
whatever its role: each could otherwise turn what it was lent into access that does not end.
"""

from sqlalchemy import select

from center.access.messages import Member
from center.access.principal import Principal
from center.access.scopes import Role
from center.errors import Forbidden
from center.ports import Sql
from center.store.tables import members


async def manages_members(sql: Sql, by: Principal) -> bool:
    if by.kind != "member":
        return _runs_server(by)
    invited = select(members.c.invited).where(members.c.id == by.subject)
    return by.manages_vault and bool((await sql.execute(invited)).scalar())


async def require_member_manager(sql: Sql, by: Principal) -> None:
    if not await manages_members(sql, by):
        raise Forbidden(
            "Only the server's owner, its operator and the admins whom they invited manage members."
        )


def givable_roles(by: Principal) -> list[Role]:
    """List the roles that a manager gives. A member's are below its own, so no peer is ousted."""
    return [role for role in Role if _runs_server(by) or role.rank < by.role.rank]


def is_in_charge_of(by: Principal, member: Member, *, is_invited: bool) -> bool:
    """Say whether a manager may make, change or end this member."""
    is_below = member.role in givable_roles(by) and by.scope.covers(member.scope)
    return _runs_server(by) or (is_invited and is_below)


def require_charge_of(by: Principal, member: Member, *, is_invited: bool) -> None:
    if not is_in_charge_of(by, member, is_invited=is_invited):
        raise Forbidden("You manage only invited people whose role is below yours.")


def _runs_server(by: Principal) -> bool:
    return by.kind in ("operator", "owner")
