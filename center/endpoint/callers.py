"""The two callers on the socket, and how far each of them reaches."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from center.access.caller import Caller
from center.access.principal import Principal
from center.access.rights import Right
from center.access.scopes import Role, lower_role
from center.endpoint.local import OWNER, LocalVault
from center.errors import Forbidden, NotFound, Unauthenticated
from center.store.vaults import DEFAULT

ORDINARY = Right.READ | Right.WRITE | Right.DELETE


async def authenticate_grant(local: LocalVault, token: str) -> Principal:
    """Authenticate a grant's token, and refuse any other bearer.

    A store restored from a server has members too, whose tokens must not work here.
    """
    with suppress(Unauthenticated):
        principal = await local.grants.bearers.authenticate(token)
        if principal.kind == "grant":
            return principal
    raise Unauthenticated(
        "The MCP grant is unknown, expired or revoked. The owner can make a new one, with "
        "`memories mcp grant` or `memories center import-grant`."
    )


async def caller_for(local: LocalVault, who: Principal, named_vault: str | None) -> Caller:
    if who is not OWNER:
        return grant_caller(who, named_vault)
    vault = await local.vault_named(DEFAULT if named_vault is None else named_vault)
    caller = Caller.of(Principal.owner(OWNER.subject, vault))
    return caller if local.elevated_until else replace(caller, rights=ORDINARY)


def grant_caller(grant: Principal, named_vault: str | None) -> Caller:
    """Make a grant's caller: at most an editor of ordinary content, whatever its scope."""
    caller = Caller.of(replace(grant, role=lower_role(grant.role, Role.EDITOR)), named_vault)
    return replace(caller, rights=caller.rights & ORDINARY)


@contextmanager
def pointing_to_sudo(caller: Caller) -> Iterator[None]:
    """Add a hint about `memories sudo` to a refusal of the owner.

    The hint is the same whether or not something is hidden, so it discloses nothing.
    """
    try:
        yield
    except (Forbidden, NotFound) as error:
        if caller.author.grant or Right.SECRETS in caller.rights:
            raise
        hint = "Private content, files and credentials need `memories sudo` first."
        raise type(error)("{reason} {hint}", reason=error, hint=hint) from None
