"""Turns a bearer into a principal, with one indexed read however many there are."""

import hashlib
import hmac
import secrets
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Row, bindparam, select

from center.access.fence import from_column
from center.access.principal import OPERATOR, Principal
from center.access.scopes import Role, Scope
from center.access.statics import StaticGrant
from center.access.transaction import Change
from center.errors import Invalid, Unauthenticated
from center.messages import message_key
from center.ports import Sql, constant
from center.store.store import Store
from center.store.tables import grants, members, sessions, vaults
from center.store.vaults import VaultName, ensure_vault

MEMBER_PREFIX = "mem_"
GRANT_PREFIX = "mgr_"
SESSION_PREFIX = "mse_"

_VAULT_NAME = vaults.c.name.label("vault_name")
MEMBERS = (
    select(members, _VAULT_NAME).join_from(members, vaults).where(members.c.token_hash.is_not(None))
)
GRANTS = select(grants, _VAULT_NAME).join(vaults).where(grants.c.expiry > bindparam("now"))
_MEMBER_BY_ID = constant(MEMBERS.where(members.c.id == bindparam("key")))
_MEMBER_BY_HASH = constant(MEMBERS.where(members.c.token_hash == bindparam("key")))
_GRANT_BY_ID = constant(GRANTS.where(grants.c.id == bindparam("key")))
_GRANT_BY_HASH = constant(GRANTS.where(grants.c.token_hash == bindparam("key")))
_SESSION_BY_HASH = constant(
    MEMBERS.add_columns(sessions.c.expiry)
    .join_from(members, sessions)
    .where(sessions.c.token_hash == bindparam("key"), sessions.c.expiry > bindparam("now"))
)
_REFUSED = message_key("The bearer is unknown, expired or revoked.")

StoredRow = Row[*tuple[Any, ...]]


def new_bearer(prefix: str) -> str:
    return prefix + secrets.token_urlsafe(32)


def bearer_hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def is_operator(token: str, admin_token: str) -> bool:
    return bool(admin_token) and hmac.compare_digest(bearer_hash(token), bearer_hash(admin_token))


class Bearers:
    """Authenticates bearer tokens, and looks up members and grants.

    Revoking deletes rows, descendants included, so a row that exists needs no further proof.
    """

    def __init__(self, store: Store, admin_token: str) -> None:
        self._store = store
        self._admin_token = admin_token
        self._statics: dict[str, Principal] = {}
        self.on_revoke: list[Callable[[Change, str | None], Awaitable[None]]] = []

    @property
    def statics(self) -> list[Principal]:
        return list(self._statics.values())

    async def adopt(self, transaction: Sql, static_grants: Sequence[StaticGrant]) -> None:
        """Take on the configured bearers. One that could mean two principals stops the start."""
        tokens = [grant.token for grant in static_grants] + [self._admin_token]
        stored = [await self._stored(transaction, token) for token in tokens]
        if len(set(tokens)) < len(tokens) or any(stored):
            raise Invalid(
                "The admin token, static grants and members must all have their own bearer."
            )
        for grant in static_grants:
            vault = await ensure_vault(self._store, transaction, grant.vault)
            # Keyed, since the operator chose this token. Other rights make it another subject.
            key = self._store.derive_key("static-subjects")
            name = hmac.digest(key, f"{grant.token} {grant.scope} {vault.id}".encode(), "sha256")
            self._statics[bearer_hash(grant.token)] = Principal(
                "static", f"static:{name[:8].hex()}", vault, grant.scope, grant.scope.default_role
            )

    async def authenticate(self, token: str) -> Principal:
        if is_operator(token, self._admin_token):
            return OPERATOR
        principal = self._statics.get(bearer_hash(token)) or await self._stored(self._store, token)
        if principal is None:
            raise Unauthenticated(_REFUSED)
        return principal

    async def recheck(self, sql: Sql, principal: Principal) -> None:
        """Refuse a request that was authenticated before its bearer was changed or revoked."""
        if principal.grant:
            current = await self.grant(sql, principal.grant)
        elif principal.session:
            current = await self._session(sql, principal.session)
        elif principal.kind == "member":
            current = await self.named(sql, principal.subject)
        else:
            return
        if current is None or current.generation != principal.generation:
            raise Unauthenticated("The bearer's access has changed since this request began.")

    async def named(self, sql: Sql, subject: str) -> Principal | None:
        """The member or static grant with that subject."""
        if not subject.isprintable():
            return None
        if row := (await sql.execute(_MEMBER_BY_ID, {"key": subject})).first():
            return member_principal(row)
        return next((static for static in self.statics if static.subject == subject), None)

    async def grant(self, sql: Sql, grant_id: str) -> Principal | None:
        if not grant_id.isprintable():
            return None
        row = (await sql.execute(_GRANT_BY_ID, {"key": grant_id, "now": self._store.now()})).first()
        return _grant_principal(row) if row else None

    async def _session(self, sql: Sql, key: str) -> Principal | None:
        row = (await sql.execute(_SESSION_BY_HASH, {"key": key, "now": self._store.now()})).first()
        return replace(member_principal(row), session=key, expiry=row.expiry) if row else None

    async def _stored(self, sql: Sql, token: str) -> Principal | None:
        key = bearer_hash(token)
        if token.startswith(SESSION_PREFIX):
            return await self._session(sql, key)
        if token.startswith(MEMBER_PREFIX):
            rows, principal_of = await sql.execute(_MEMBER_BY_HASH, {"key": key}), member_principal
        elif token.startswith(GRANT_PREFIX):
            rows = await sql.execute(_GRANT_BY_HASH, {"key": key, "now": self._store.now()})
            principal_of = _grant_principal
        else:
            return None
        row = rows.first()
        return principal_of(row) if row and hmac.compare_digest(row.token_hash, key) else None


def member_principal(row: StoredRow) -> Principal:
    vault = VaultName(row.vault, row.vault_name)
    rights, fence = (Scope(row.scope), Role(row.role)), from_column(row.fence)
    return Principal("member", row.id, vault, *rights, row.generation, fence=fence)


def _grant_principal(row: StoredRow) -> Principal:
    return Principal(
        "grant",
        row.subject,
        VaultName(row.vault, row.vault_name),
        Scope(row.scope),
        Role(row.role),
        row.generation,
        grant=row.id,
        issued_by=row.issued_by,
        expiry=row.expiry,
        depth=row.depth,
        borrowed=row.borrowed,
        delegable=row.delegable,
        device=row.device,
        fence=from_column(row.fence),
    )
