"""What was stored while the clock ran a day fast lasts no longer than usual once it is right."""

from contextlib import contextmanager
from dataclasses import replace

import pytest

from tests.support.accounts import (
    NEW_PASSWORD,
    auth,
    is_live,
    is_signed_in,
    new_account,
    ok,
    open_host,
    send,
)
from tests.support.api import ADMIN
from tests.support.clock import DAY, HOUR, MINUTE
from tests.support.site import EMAIL, PASSWORD, REDIRECT, Assistant, refusal
from tests.support.visitors import owner_of


@pytest.fixture
async def host(tmp_path):
    async with open_host(tmp_path) as site:
        yield site


@contextmanager
def a_day_fast(site):
    site.clock.advance(DAY)
    yield
    site.clock.advance(-DAY)


async def wait(site, seconds):
    """The server sweeps within a minute of the correction."""
    await site.services.sweep()
    site.clock.advance(seconds)


async def test_a_sign_in_lockout_lasts_fifteen_minutes(site):
    browser = site.new_browser()
    page = await browser.open("/sign-in")
    with a_day_fast(site):
        for _ in range(10):
            await browser.submit(page, email=EMAIL, password="wrong")
    refused = await browser.submit(page, email=EMAIL, password=PASSWORD)
    assert refused.status_code == 429 and "Try again in 15 minutes" in refused.text
    site.clock.advance(15 * MINUTE)
    assert (await browser.submit(page, email=EMAIL, password=PASSWORD)).status_code == 200


async def test_the_wait_after_a_wrong_vault_password_lasts_seconds(host):
    right = host.services.settings.memories_center_vault_password
    with a_day_fast(host):
        await send(host, "POST /v1/admin/unlock", ADMIN, password="wrong")
    refused = await send(host, "POST /v1/admin/unlock", ADMIN, password=right)
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "2")
    host.clock.advance(2)
    await ok(host, "POST /v1/admin/unlock", ADMIN, password=right)


async def test_sessions_last_seven_days(host):
    with a_day_fast(host):
        owner, ada = await owner_of(host), await new_account(host)
    await wait(host, 7 * DAY - 1)
    assert await is_signed_in(owner) and await is_live(host, ada.token)
    host.clock.advance(1)
    assert not await is_signed_in(owner)
    assert not await is_live(host, ada.token)


async def test_a_reset_link_lasts_a_day(host):
    ada = await new_account(host)
    with a_day_fast(host):
        issued = await ok(host, "POST /v1/auth/reset-code", ADMIN, identity=ada.identity)
    await wait(host, DAY)
    assert (
        await auth(host, "reset", code=issued["code"], password=NEW_PASSWORD)
    ).status_code == 401


async def test_a_grant_lasts_its_minutes(host):
    ada = await new_account(host)
    with a_day_fast(host):
        grant = await ok(host, "POST /v1/grants", ada.token, scope="ro", minutes=5)
    await wait(host, 5 * MINUTE - 1)
    assert await is_live(host, grant["token"])
    host.clock.advance(1)
    assert not await is_live(host, grant["token"])


async def test_a_code_lasts_a_minute(site):
    assistant = await site.register()
    with a_day_fast(site):
        code = await assistant.code()
    await wait(site, MINUTE)
    assert refusal(await assistant.redeem(code)) == (400, "invalid_grant")


async def test_an_access_token_from_the_future_is_refreshed(site):
    with a_day_fast(site):
        assistant = await site.connect()
    assert not await assistant.has_access()
    await assistant.refresh()
    assert await assistant.has_access()


async def test_a_replaced_refresh_token_gets_only_its_grace(site):
    with a_day_fast(site):
        assistant = await site.connect()
        stale = replace(assistant)
        await assistant.refresh()
        await assistant.refresh()
    await wait(site, 15 * MINUTE)
    assert refusal(await stale.refresh()) == (400, "invalid_grant")


async def test_a_retired_key_verifies_for_two_hours(site):
    with a_day_fast(site):
        await site.services.oauth.keys.rotate()
    await wait(site, 2 * HOUR)
    assert len((await site.http.get("/jwks")).json()["keys"]) == 1


async def test_a_clients_document_is_fetched_again_within_a_day(site):
    url = "https://vendor.test/client.json"
    document = {"client_id": url, "client_name": "A", "redirect_uris": [REDIRECT]}
    site.web.publish(url, document, "max-age=86400")
    with a_day_fast(site):
        assistant = await Assistant(site, url).connect()
    await wait(site, DAY)
    await assistant.refresh()
    assert site.web.fetched == [url, url]


async def test_a_clock_that_ran_slow_ends_no_connection(site):
    assistant = await site.connect()
    site.clock.advance(-365 * DAY)
    await wait(site, 365 * DAY)
    assert (await assistant.refresh()).status_code == 200
