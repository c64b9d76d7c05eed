from dataclasses import replace

from sqlalchemy import func, select

from oauth import tables
from tests.support.clock import DAY
from tests.support.site import refusal


async def rows_after_sweep(site):
    await site.services.sweep()
    execute = site.services.oauth.database.execute
    counts = {
        name: (await execute(select(func.count()).select_from(table))).scalar()
        for name, table in tables.metadata.tables.items()
    }
    return {name: count for name, count in counts.items() if count}


async def test_sweeping_deletes_only_what_has_expired(site):
    assistant = await site.connect()
    await assistant.refresh()
    await assistant.code()
    await site.register()
    await site.services.oauth.keys.rotate()
    lasting = {"owner": 1, "center_store": 1, "signing_keys": 1, "clients": 1}
    twice = dict.fromkeys(["signing_keys", "clients", "connections", "codes"], 2)
    assert await rows_after_sweep(site) == lasting | twice | {
        "sessions": 1,
        "attempts": 1,
        "rotations": 1,
    }
    site.clock.advance(7 * DAY)
    assert await rows_after_sweep(site) == lasting | {"connections": 1, "codes": 1}
    site.clock.advance(180 * DAY)
    assert await rows_after_sweep(site) == lasting


async def test_reuse_is_still_recognised_after_a_sweep(site):
    assistant = await site.connect()
    stale = replace(assistant)
    await assistant.refresh()
    site.clock.advance(30 * DAY)
    await site.services.sweep()
    assert (await assistant.refresh()).status_code == 200
    assert refusal(await stale.refresh()) == (400, "invalid_grant")
    assert not await assistant.has_access()
