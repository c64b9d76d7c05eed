"""/metrics: who may read it, what it counts, and that no caller can make it grow."""

import asyncio
import math

import pytest
from prometheus_client.parser import text_string_to_metric_families

from gateway.errors import BadSettings
from tests.support.accounts import open_host
from tests.support.api import ACCESS, ADMIN, PASSWORD, STATIC, Api, bearer, open_api
from tests.support.site import EMAIL
from tests.support.visitors import owner_of

TOKEN = "the-metrics-token"
WATCHED = {"MEMORIES_METRICS_TOKEN": TOKEN}


@pytest.fixture
async def site(make_site):
    return await make_site(**ACCESS, **WATCHED)


async def scrape(server):
    """Each sample's value, by its name and then its labels' values, in the labels' order."""
    response = await server.http.get("/metrics", headers=bearer(TOKEN))
    assert response.status_code == 200, response.text
    assert response.headers["content-type"] == "text/plain; version=0.0.4; charset=utf-8"
    assert response.headers["cache-control"] == "no-store"
    samples = [it for each in text_string_to_metric_families(response.text) for it in each.samples]
    assert all(sample.name.startswith("memories_") for sample in samples)
    return {
        " ".join([it.name.removeprefix("memories_"), *it.labels.values()]): it.value
        for it in samples
    }


async def test_only_its_own_token_and_the_admin_token_open_it(site):
    assistant, owner = await site.connect(), await owner_of(site)
    for token in (TOKEN, ADMIN):
        assert (await site.http.get("/metrics", headers=bearer(token))).status_code == 200
    for token in (None, "wrong", STATIC, assistant.access_token):
        refused = await site.http.get("/metrics", headers=bearer(token))
        assert refused.status_code == 401 and "Bearer" in refused.headers["www-authenticate"]
    assert (await owner.get("/metrics")).status_code == 401


async def test_its_token_opens_nothing_else(site):
    for route in ("GET /v1/admin/server", "GET /v1/vaults", "POST /v1/admin/lock", "POST /mcp"):
        assert (await site.http.request(*route.split(), headers=bearer(TOKEN))).status_code == 401


@pytest.mark.parametrize("taken", [ADMIN, STATIC])
async def test_a_token_that_would_open_more_stops_the_start(make_site, taken):
    with pytest.raises(BadSettings, match="MEMORIES_METRICS_TOKEN: must differ"):
        await make_site(**ACCESS, MEMORIES_METRICS_TOKEN=taken)


async def test_with_neither_token_it_is_closed(make_site):
    site = await make_site()
    for headers in ({}, {"authorization": "Bearer "}, bearer(TOKEN)):
        closed = await site.http.get("/metrics", headers=headers)
        assert closed.status_code == 404 and "MEMORIES_METRICS_TOKEN" in closed.text


async def test_it_counts_requests_and_tool_calls_for_its_own_app_only(site, make_site):
    other, assistant = await make_site(**WATCHED), await site.connect()
    assert (await scrape(other))["index_bytes"] == 0
    await assistant.call("memory_save", content="I drink oolong.")
    await assistant.call("memory_recall", query="oolong")
    await assistant.call("memory_recall", query="tea")
    await assistant.attempt("memory_recall", query=["not text"])
    seen = await scrape(site)
    assert seen["tool_calls_total ok memory_save"] == 1
    assert seen["tool_calls_total ok memory_recall"] == 2
    assert seen["tool_calls_total error memory_recall"] == 1
    assert seen["tool_call_seconds_count memory_recall"] == 3
    assert seen["requests_total POST /mcp 200"] == seen["request_seconds_count /mcp"] == 4
    assert seen["index_bytes"] > 0 and seen["embedding_backlog"] == 0
    assert 0 < seen["disk_free_bytes"] <= seen["disk_total_bytes"]
    assert not [name for name in seen if "oolong" in name]
    assert not [name for name in await scrape(other) if name.startswith("tool_call")]


async def test_no_path_method_or_tool_name_adds_a_series(site):
    assistant, owner = await site.connect(), await owner_of(site)

    async def stray(word):
        for path in ("", "/static", "/.well-known", "/mcp", "/v1/memories", "/app/memories"):
            await owner.browser.http.get(f"{path}/{word}?{word}", headers=bearer(STATIC))
        for path in ("/mcp", "/healthz", "/nowhere"):
            await site.http.request(word.upper(), path)
        await assistant.attempt(word)
        await scrape(site)
        return await scrape(site)

    first, second = await stray("marmalade"), await stray("quince")
    assert first.keys() == second.keys()
    assert not [name for name in second if "marmalade" in name.lower()]
    assert second["tool_calls_total error other"] == 2


async def test_it_counts_each_way_of_failing_to_sign_in(tmp_path):
    async with open_host(tmp_path, variables=WATCHED) as site:
        assert (await scrape(site))["sign_in_failures_total wrong password"] == 0
        visitor = await owner_of(site)
        await visitor.post("/sign-in", email=EMAIL, password="wrong")
        await visitor.post("/sign-in/token", token="wrong")
        for _ in range(11):
            await site.http.post("/v1/auth/login", json={"identity": "ada", "password": "wrong"})
        seen = await scrape(site)
    assert seen["sign_in_failures_total wrong password"] == 11
    assert seen["sign_in_failures_total limited password"] == 1
    assert seen["sign_in_failures_total wrong token"] == 1


async def test_it_times_a_writers_wait(site):
    store, before = site.services.center.store, await scrape(site)

    async def write():
        async with store.write():
            pass

    async with store.write():
        waiting = asyncio.create_task(write())
        await asyncio.sleep(0)
        site.clock.advance(3)
    await waiting
    after = await scrape(site)
    assert after["write_wait_seconds_sum"] - before["write_wait_seconds_sum"] == 3


async def test_it_answers_while_locked_in_the_gateway_and_in_a_center_alone(site, tmp_path):
    async with open_api(tmp_path, **WATCHED) as alone:
        for api in (Api(site.app, site.services.center, site.clock), alone):
            await api.ok("POST /v1/admin/lock")
            seen = await scrape(api)
            assert seen["locked"] == seen["requests_total POST /v1/admin/lock 200"] == 1
            await api.ok("POST /v1/admin/unlock", password=PASSWORD)
            assert (await scrape(api))["locked"] == 0


async def test_a_center_that_only_signs_tickets_has_no_gauges_of_a_store():
    async with open_api(**WATCHED) as api:
        assert not {"locked", "index_bytes", "disk_free_bytes"} & (await scrape(api)).keys()
        assert (await api.ok("GET /v1/admin/server"))["database"] is None


async def test_a_backups_age_is_infinite_until_there_is_one(site, make_site, tmp_path):
    assert "backup_age_seconds" not in await scrape(site)
    folder = tmp_path / "absent"
    site = await make_site(
        **WATCHED, MEMORIES_BACKUP_HOURS="24", MEMORIES_BACKUP_FOLDER=str(folder)
    )
    await site.services.backups.run_if_due()
    seen = await scrape(site)
    assert (seen["backup_age_seconds"], seen["backup_failing"]) == (math.inf, 1)
    assert "is not a folder" in (await (await owner_of(site)).get("/app/")).text

    folder.mkdir()
    site.clock.advance(3600)
    await site.services.backups.run_if_due()
    site.clock.advance(90)
    seen = await scrape(site)
    assert (seen["backup_age_seconds"], seen["backup_failing"]) == (pytest.approx(90, abs=1), 0)
