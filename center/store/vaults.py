"""The list of vaults."""

import re
import secrets

from sqlalchemy import insert, not_, or_, select

from center.errors import Invalid, NotFound
from center.ports import Sql
from center.store.keys import VaultKeys
from center.store.store import IS_DELETED, Store
from center.store.tables import accounts, audit, vaults
from center.store.vault_name import DEFAULT as DEFAULT
from center.store.vault_name import VaultName as VaultName

NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_ID = re.compile(r"v\.[0-9a-f]{24}")  # No name has a dot.
_VAULTS = select(vaults.c.id, vaults.c.name).where(not_(IS_DELETED))


async def list_vaults(sql: Sql) -> list[VaultName]:
    rows = await sql.execute(_VAULTS.order_by(vaults.c.name))
    return [VaultName(*row) for row in rows]


async def owners_vaults(sql: Sql) -> list[VaultName]:
    """Every vault that is not an account's."""
    query = _VAULTS.where(vaults.c.id.not_in(select(accounts.c.vault)))
    return [VaultName(*row) for row in await sql.execute(query.order_by(vaults.c.name))]


async def is_an_accounts(sql: Sql, vault_id: str) -> bool:
    query = select(accounts.c.member).where(accounts.c.vault == vault_id)
    return (await sql.execute(query)).first() is not None


def check_name(text: str) -> str:
    """Return the name as it is stored."""
    if not NAME.fullmatch(text):
        raise Invalid("A vault's name is 1 to 64 ASCII letters, digits, - or _.")
    return text.lower()


def check_name_or_id(text: str) -> str:
    if not _ID.fullmatch(text):
        check_name(text)
    return text


async def find_vault(sql: Sql, name_or_id: str) -> VaultName | None:
    check_name_or_id(name_or_id)
    named = or_(vaults.c.id == name_or_id, vaults.c.name == name_or_id.lower())
    row = (await sql.execute(_VAULTS.where(named))).first()
    return VaultName(*row) if row else None


async def ensure_vault(store: Store, transaction: Sql, name_or_id: str) -> VaultName:
    """A vault is created when the operator or the owner first names it.

    Not under a name that a vault has given up: whoever still uses that would get an empty one.
    """
    if found := await find_vault(transaction, name_or_id):
        return found
    if _ID.fullmatch(name_or_id):
        raise NotFound("There is no vault {name_or_id}.", name_or_id=name_or_id)
    name = name_or_id.lower()
    # With no vault of that name, its last entry can only be the one that gave the name up.
    given_up = select(audit.c.sequence).where(audit.c.vault == name).limit(1)
    if (await transaction.execute(given_up)).first():
        raise NotFound(
            "The vault {name} was renamed or deleted. To use the name again, create a vault with "
            "it first: on the Vaults page, or with `memories center vault create`.",
            name=name,
        )
    return await create_vault(store, transaction, name)


async def create_vault(store: Store, transaction: Sql, name: str) -> VaultName:
    vault = VaultName(f"v.{secrets.token_hex(12)}", name)
    await transaction.execute(
        insert(vaults).values(
            id=vault.id,
            name=vault.name,
            wrapped_keys=VaultKeys.generate(store.key, vault.id),
            sequence=0,
            created_at=store.now(),
        )
    )
    return vault
