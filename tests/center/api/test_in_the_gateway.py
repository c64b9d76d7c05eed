"""The Center inside `memories serve`: its routes, its bearers at /mcp, and its lock."""

import asyncio

import pytest

from gateway.runtime.jobs import Job
from tests.support.api import ACCESS, ADMIN, PASSWORD, STATIC, Api
from tests.support.site import Assistant, refusal

pytest_plugins = ["tests.support.postgres"]


@pytest.fixture
async def site(make_site):
    return await make_site(**ACCESS)


@pytest.fixture
def api(site):
    return Api(site.app, site.services.center, site.clock)


def holding(site, token):
    return Assistant(site, "", access_token=token)


async def test_a_center_bearer_works_at_mcp_within_its_vault_and_scope(site, api):
    member = holding(site, await api.member("ada", "rw", vault="team"))
    reader = holding(site, (await api.ok("POST /v1/grants", vault="team", minutes=1))["token"])
    await member.call("memory_save", content="Ada drinks tea")
    private = {"body": "secret tea", "private": True}
    await api.ok("POST /v1/rpc", member.access_token, op="put", content=private)

    found = (await reader.call("memory_recall", query="tea"))["results"]
    assert [memory["content"] for memory in found] == ["Ada drinks tea"]
    assert (await holding(site, STATIC).call("memory_recall", query="tea"))["results"] == []
    assert refusal(await reader.attempt("memory_save", content="x")) == (403, "insufficient_scope")

    site.clock.advance(60)
    assert await member.has_access() and not await reader.has_access()
    await api.ok("DELETE /v1/members/ada")
    assert not await member.has_access()


async def test_the_admin_token_opens_no_mcp_and_an_oauth_token_no_v1(site, api):
    assert not await holding(site, ADMIN).has_access()
    token = (await site.connect()).access_token
    assert refusal(await api.send("GET /v1/session", token)) == (401, "unauthenticated")
    assert (await api.send("GET /v1/nothing")).json().keys() == {"error", "message"}


async def test_a_lock_is_a_tool_error_a_page_that_says_so_and_not_ready(site, api):
    connected = await site.connect()
    await api.ok("POST /v1/admin/lock")
    for assistant in (connected, holding(site, STATIC)):
        result = (await assistant.attempt("memory_recall", query="tea")).json()["result"]
        assert result["isError"] and "locked" in result["content"][0]["text"]
    assert (await site.http.get("/readyz")).status_code == 503
    with pytest.raises(AssertionError, match="vaults are locked"):
        await connected.authorize()

    await api.ok("POST /v1/admin/unlock", password=PASSWORD)
    site.clock.advance(1)
    assert (await site.http.get("/readyz")).status_code == 200
    assert await (await connected.connect()).has_access()


async def test_an_idle_replica_drops_its_keys_within_a_second(make_site, postgres_url):
    one, two = [await make_site(**ACCESS, DATABASE_URL=postgres_url) for _ in range(2)]
    await Api(one.app, one.services.center, one.clock).ok("POST /v1/admin/lock")
    assert not two.services.center.store.is_locked
    [job] = [job for job in two.services.jobs if job.seconds < 1]
    two.clock.advance(job.seconds)
    await job.work()
    assert two.services.center.store.is_locked


async def test_a_job_outlives_an_outage_and_logs_it_once(caplog):
    outcomes = [OSError, OSError, None, OSError, asyncio.CancelledError]

    async def work():
        if outcome := outcomes.pop(0):
            raise outcome

    await asyncio.wait([asyncio.create_task(Job("sweep", 0, work).repeat())])
    assert caplog.messages == ["sweep failed"] * 2
