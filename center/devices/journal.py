"""The Center's side of the device log."""

import msgspec
from sqlalchemy import insert, select

from center.access.changes import Change
from center.devices.log import Action, LogEntry, Logged
from center.devices.records import Rotation, SignedRecord
from center.errors import Forbidden, Invalid, Untrusted
from center.ports import Sql
from center.store.tables import device_log

PAGE = 200

_decode_entry = msgspec.json.Decoder(LogEntry).decode


def as_text(value: msgspec.Struct) -> str:
    return msgspec.json.encode(value).decode()


async def append(change: Change, action: Action, record: Logged) -> None:
    newest = select(device_log.c.entry).where(device_log.c.vault == record.vault)
    found = await change.sql.execute(newest.order_by(device_log.c.sequence.desc()).limit(1))
    last = _decode_entry(text) if (text := found.scalar()) else None
    sequence, previous = (last.sequence + 1, last.hash) if last else (1, None)
    row = {
        "vault": record.vault,
        "sequence": sequence,
        "entry": as_text(LogEntry(sequence, change.now, previous, action, record).hashed()),
        "retired_key": record.signer if isinstance(record, Rotation) else None,
    }
    await change.sql.execute(insert(device_log), row)


async def read(sql: Sql, vault: str, after: int) -> list[LogEntry]:
    query = select(device_log.c.entry).where(
        device_log.c.vault == vault, device_log.c.sequence > after
    )
    rows = await sql.execute(query.order_by(device_log.c.sequence).limit(PAGE))
    return [_decode_entry(text) for text in rows.scalars()]


async def is_retired(sql: Sql, vault: str, key: str) -> bool:
    query = select(device_log.c.sequence).where(
        device_log.c.vault == vault, device_log.c.retired_key == key
    )
    return (await sql.execute(query)).first() is not None


async def admit(sql: Sql, record: SignedRecord, center: str, vault: str) -> None:
    """Check a signed record before the Center accepts it."""
    if (record.center, record.vault) != (center, vault):
        raise Invalid("This {kind} was signed for another Center or vault.", kind=record.kind)
    try:
        record.verify()
    except Untrusted as error:
        raise Invalid("{reason}", reason=error) from None
    if await is_retired(sql, vault, record.signer):
        raise Forbidden("That key was rotated out, and signs nothing new.")
