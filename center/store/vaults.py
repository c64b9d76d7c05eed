"""The list of vaults."""

import re
import secrets

from sqlalchemy import insert, or_, select

from center.errors import Invalid, NotFound
from center.ports import Sql
from center.store.keys import VaultKeys
from center.store.store import Store
from center.store.tables import accounts, vaults
from center.store.vault_name import DEFAULT as DEFAULT
from center.store.vault_name import VaultName as VaultName

NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_ID = re.compile(r"v\.[0-9a-f]{24}")  # No name has a dot.


async def list_vaults(sql: Sql) -> list[VaultName]:
    rows = await sql.execute(select(vaults.c.id, vaults.c.name).order_by(vaults.c.name))
    return [VaultName(*row) for row in rows]


async def owners_vaults(sql: Sql) -> list[VaultName]:
    """Every vault that is not an account's."""
    query = select(vaults.c.id, vaults.c.name).where(vaults.c.id.not_in(select(accounts.c.vault)))
    return [VaultName(*row) for row in await sql.execute(query.order_by(vaults.c.name))]


async def is_an_accounts(sql: Sql, vault_id: str) -> bool:
    query = select(accounts.c.member).where(accounts.c.vault == vault_id)
    return (await sql.execute(query)).first() is not None


def check_name_or_id(text: str) -> str:
    if not NAME.fullmatch(text) and not _ID.fullmatch(text):
        raise Invalid("A vault's name is 1 to 64 ASCII letters, digits, - or _.")
    return text


async def find_vault(sql: Sql, name_or_id: str) -> VaultName | None:
    check_name_or_id(name_or_id)
    named = or_(vaults.c.id == name_or_id, vaults.c.name == name_or_id.lower())
    row = (await sql.execute(select(vaults.c.id, vaults.c.name).where(named))).first()
    return VaultName(*row) if row else None


async def ensure_vault(store: Store, transaction: Sql, name_or_id: str) -> VaultName:
    """A vault is created when the operator or the owner first names it."""
    if found := await find_vault(transaction, name_or_id):
        return found
    if _ID.fullmatch(name_or_id):
        raise NotFound("There is no vault {name_or_id}.", name_or_id=name_or_id)
    vault = VaultName(f"v.{secrets.token_hex(12)}", name_or_id.lower())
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
