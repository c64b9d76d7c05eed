import json
from dataclasses import replace

from tests.support.site import READ


async def twice_connected(site, operate):
    laptop = await site.connect()
    desktop = await replace(laptop).connect()
    rows = json.loads((await operate("connections", "list")).stdout)
    assert len(rows) == 2 and len({row["assistant"] for row in rows}) == 1
    return laptop, desktop, rows[0]["id"]


async def test_an_assistant_is_narrowed_and_revoked_whole(operate, site):
    laptop, desktop, one = await twice_connected(site, operate)
    other = await site.connect()
    assert (await operate("connections", "narrow", one, "--scope", READ)).exit_code == 0
    assert [(await each.refresh()).json()["scope"] for each in (laptop, desktop)] == [READ, READ]
    assert (await operate("connections", "revoke", "--assistant", one)).exit_code == 0
    assert [await each.has_access() for each in (laptop, desktop, other)] == [False, False, True]
    again = await operate("connections", "revoke", "--assistant", one)
    assert again.exit_code == 1 and "no live connection" in again.stderr


async def test_revoking_one_connection_says_what_is_left(operate, site):
    laptop, desktop, one = await twice_connected(site, operate)
    result = await operate("connections", "revoke", one)
    assert json.loads(result.stdout) == {"revoked": one} and f"--assistant {one}" in result.stderr
    assert {await laptop.has_access(), await desktop.has_access()} == {True, False}
