"""Paired devices, as the access list shows them. `center.devices` pairs and ends them."""

from sqlalchemy import bindparam, select

from center.access.bearers import StoredRow
from center.access.messages import Device as Device
from center.errors import NotFound
from center.ports import Sql
from center.store.tables import devices, sealed_cards, vaults
from center.store.vaults import VaultName

_MAX_LISTED = 1000

ATTESTED = (
    select(devices, vaults.c.name.label("vault_name"))
    .join_from(devices, vaults)
    .where(devices.c.attestation.is_not(None))
)
ACTIVE = devices.c.revoked.is_(None) & (devices.c.expiry > bindparam("now"))


async def load_device(sql: Sql, device_id: str, vault: VaultName | None) -> StoredRow:
    query = ATTESTED.where(devices.c.id == device_id)
    row = (await sql.execute(query)).first() if device_id.isprintable() else None
    if row is None or (vault and row.vault != vault.id):
        raise NotFound("There is no such attested device in this vault.")
    return row


async def list_devices(sql: Sql, vault: VaultName, now: int) -> list[Device]:
    """List devices: first those that have not ended, then the newest."""
    order = (devices.c.revoked.is_not(None), devices.c.created.desc(), devices.c.id)
    query = ATTESTED.where(devices.c.vault == vault.id).order_by(*order).limit(_MAX_LISTED)
    return [Device.of(row, now) for row in await sql.execute(query)]


async def cards_needing_rotation(sql: Sql, vault: VaultName) -> list[str]:
    card = sealed_cards.c
    query = select(card.card).where(card.vault == vault.id, card.exposed.is_not(None))
    return list((await sql.execute(query.order_by(card.card))).scalars())
