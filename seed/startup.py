"""What `memories serve` does, given the seeding variables and whether there is an owner."""

from oauth.errors import BadOwner
from oauth.owner import Owner


async def seed_instead_of_serving(
    owner: Owner, email: str | None, password: str | None
) -> str | None:
    """Return what to tell the operator before exiting, or None if the server should start.

    A server never runs with the owner's password in its environment.
    """
    exists = await owner.find() is not None
    if email and password:
        if exists:
            return "An owner exists already. Remove ADMIN_EMAIL and ADMIN_PASSWORD, then restart."
        owner_id = await owner.create(email, password)
        return f"Created owner {owner_id}. Remove ADMIN_EMAIL and ADMIN_PASSWORD, then restart."
    if email or password:
        raise BadOwner("Set both ADMIN_EMAIL and ADMIN_PASSWORD to seed the owner, or neither.")
    if not exists:
        raise BadOwner(
            "There is no owner yet. Run `seed-admin`, or start once with ADMIN_EMAIL and "
            "ADMIN_PASSWORD set."
        )
    return None
