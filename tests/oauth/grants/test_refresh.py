import asyncio
from dataclasses import replace

import pytest

from tests.support.clock import DAY, MINUTE
from tests.support.site import DELETE, READ, WRITE, refusal

DEAD = (400, "invalid_grant")


@pytest.fixture
async def assistant(shared_site):
    return await shared_site.connect()


async def test_a_refresh_rotates_both_tokens(assistant):
    before = replace(assistant)
    await assistant.refresh()
    assert assistant.refresh_token != before.refresh_token
    assert assistant.access_token != before.access_token
    assert await assistant.has_access()
    assert await before.has_access()


async def test_within_the_grace_an_old_token_is_answered_with_the_current_one(assistant):
    idle = replace(assistant)
    await assistant.refresh()
    await assistant.refresh()
    assistant.site.clock.advance(15 * MINUTE - 1)
    await idle.refresh()
    assert idle.refresh_token == assistant.refresh_token
    assert await idle.has_access()


async def test_fifty_parallel_refreshes_all_work_and_never_fork(assistant):
    copies = [replace(assistant) for _ in range(50)]
    responses = await asyncio.gather(*(copy.refresh() for copy in copies))
    assert {response.status_code for response in responses} == {200}
    assert len({copy.refresh_token for copy in copies}) == 1


async def test_reuse_after_the_grace_revokes_the_connection(assistant):
    stale = replace(assistant)
    await assistant.refresh()
    assistant.site.clock.advance(15 * MINUTE - 1)
    await assistant.refresh()  # A later rotation does not lengthen an earlier one's grace.
    assistant.site.clock.advance(1)
    assert await assistant.has_access()
    assert refusal(await stale.refresh()) == DEAD
    assert not await assistant.has_access()
    assert refusal(await assistant.refresh()) == DEAD


async def test_a_lost_reply_can_be_retried_until_its_token_is_used(assistant):
    lost, late = replace(assistant), replace(assistant)
    await lost.refresh()
    assistant.site.clock.advance(30 * DAY)
    await assistant.site.services.sweep()
    await assistant.refresh()
    assert assistant.refresh_token == lost.refresh_token and await assistant.has_access()
    await assistant.refresh()
    assert refusal(await late.refresh()) == DEAD
    assert not await assistant.has_access()


async def test_a_grace_that_is_set_binds_the_previous_token_too(make_site):
    assistant = await (await make_site(REFRESH_GRACE_SECONDS="900")).connect()
    stale = replace(assistant)
    await assistant.refresh()
    assistant.site.clock.advance(15 * MINUTE)
    assert refusal(await stale.refresh()) == DEAD


async def test_the_grace_can_be_turned_off(make_site):
    assistant = await (await make_site(REFRESH_GRACE_SECONDS="0")).connect()
    stale = replace(assistant)
    await assistant.refresh()
    assert refusal(await stale.refresh()) == DEAD


async def test_a_refresh_token_lasts_ninety_idle_days(assistant):
    for _ in range(2):
        assistant.site.clock.advance(90 * DAY - 1)
        assert (await assistant.refresh()).status_code == 200
    assistant.site.clock.advance(90 * DAY)
    assert refusal(await assistant.refresh()) == DEAD


async def test_a_refused_refresh_uses_nothing_up(shared_site, assistant):
    other, token = await shared_site.register(), assistant.refresh_token
    for form, error in [
        ({"client_id": other.client_id}, "invalid_grant"),
        ({"resource": "https://other.test"}, "invalid_target"),
        ({"refresh_token": None}, "invalid_request"),
        ({"refresh_token": assistant.access_token}, "invalid_grant"),
        ({"refresh_token": token.replace(".1.", ".0.")}, "invalid_grant"),
        ({"refresh_token": token.replace(".1.", ".2.")}, "invalid_grant"),
        ({"refresh_token": token + "é"}, "invalid_grant"),
    ]:
        assert refusal(await assistant.refresh(**form)) == (400, error), form
    shared_site.clock.advance(DAY)
    assert (await assistant.refresh()).status_code == 200


@pytest.mark.parametrize(
    ("asked", "got"),
    [
        (f"{READ} {WRITE} {DELETE} offline_access", f"{READ} {WRITE}"),
        ("offline_access", f"{READ} {WRITE}"),
        ("mcp:tools", f"{READ} {WRITE}"),
        (f"{READ} {DELETE}", READ),
    ],
)
async def test_a_refresh_is_trimmed_to_what_was_granted(assistant, asked, got):
    assert (await assistant.refresh(scope=asked)).json()["scope"] == got


async def test_a_narrowed_token_does_not_narrow_its_connection(assistant):
    await assistant.refresh(scope=READ)
    assert "memory_save" not in await assistant.tools()
    await assistant.refresh()
    assert "memory_save" in await assistant.tools()


async def test_valid_refreshes_count_only_against_their_connection(assistant):
    neighbour = await replace(assistant).connect()
    for _ in range(120):
        assert (await assistant.refresh()).status_code == 200
    limited = await assistant.refresh()
    assert (limited.status_code, limited.headers["retry-after"]) == (429, "60")
    assert (await neighbour.refresh()).status_code == 200
    assistant.site.clock.advance(DAY)
    assert (await assistant.refresh()).status_code == 200
