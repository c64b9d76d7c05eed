import asyncio
import secrets

import pytest

from oauth.clients.documents import cache_seconds
from tests.support.clock import DAY, HOUR, MINUTE
from tests.support.site import REDIRECT, Assistant, given, refusal


def publish(site, url=None, cache_control="", **changes):
    url = url or f"https://assistant.test/{secrets.token_hex(4)}.json"
    document = {"client_id": url, "client_name": "Assistant", "redirect_uris": [REDIRECT]}
    site.web.publish(url, given(document | changes), cache_control)
    return Assistant(site, url)


async def is_accepted(assistant):
    status = (await assistant.site.http.get(assistant.authorization_url())).status_code
    assert status in (303, 400)
    return status == 303


PROFILES = {
    "hosted, with a grant that we lack": (
        {"grant_types": ["authorization_code", "urn:ietf:params:oauth:grant-type:jwt-bearer"]},
        REDIRECT,
    ),
    "native, on any port": (
        {"redirect_uris": ["http://localhost/callback", "http://127.0.0.1/callback"]},
        "http://localhost:49152/callback",
    ),
    "with one redirect that we cannot use": (
        {"redirect_uris": ["unlisted://cb", REDIRECT], "token_endpoint_auth_method": "none"},
        REDIRECT,
    ),
}


@pytest.mark.parametrize(("document", "redirect"), PROFILES.values(), ids=PROFILES)
async def test_a_client_connects_by_its_document(shared_site, document, redirect):
    assistant = publish(shared_site, **document)
    await assistant.redeem(await assistant.code(redirect_uri=redirect), redirect_uri=redirect)
    assert await assistant.has_access()
    assert shared_site.web.fetched == [assistant.client_id]


@pytest.mark.parametrize(
    "url",
    [
        "http://assistant.test/client.json",
        "https://assistant.test",
        "https://assistant.test/",
        "https://assistant.test/a/../client.json",
        "https://assistant.test/%2e/client.json",
        "https://assistant.test/client.json#a",
        "https://user:password@assistant.test/client.json",
    ],
)
async def test_an_unfit_url_is_never_fetched(shared_site, url):
    assert not await is_accepted(publish(shared_site, url))
    assert shared_site.web.fetched == []


FAULTS = {
    "another id": {"client_id": "https://assistant.test/other.json"},
    "no name": {"client_name": None},
    "no redirects": {"redirect_uris": None},
    "another redirect": {"redirect_uris": ["https://other.test/"]},
    "a secret": {"client_secret": "shared"},
    "a secret's expiry": {"client_secret_expires_at": 0},
    "a shared-secret method": {"token_endpoint_auth_method": "client_secret_post"},
    "an unknown method": {"token_endpoint_auth_method": "tls_client_auth"},
    "no keys": {"token_endpoint_auth_method": "private_key_jwt"},
    "too large": {"padding": "x" * 20_000},
}


@pytest.mark.parametrize("changes", FAULTS.values(), ids=FAULTS)
async def test_a_faulty_document_is_refused(shared_site, changes):
    assert not await is_accepted(publish(shared_site, **changes))


@pytest.mark.parametrize("body", [None, b"<html>", b"[]", b"\xff"])
async def test_a_failure_is_not_cached(shared_site, body):
    assistant = publish(shared_site)
    shared_site.web.pages.clear()
    if body:
        shared_site.web.publish(assistant.client_id, body)
    assert not await is_accepted(assistant)
    assert await is_accepted(publish(shared_site, assistant.client_id))


@pytest.mark.parametrize(
    ("control", "seconds"),
    [
        ("", HOUR),
        ("public, Max-Age=300", 300),
        ("max-age=1", MINUTE),
        ("max-age=999999", DAY),
        ("no-store", 0),
    ],
)
def test_cache_headers_are_followed_within_bounds(control, seconds):
    assert cache_seconds({"cache-control": control}) == seconds


async def test_a_change_shows_once_the_cached_copy_is_stale(shared_site):
    assistant = publish(shared_site, cache_control="max-age=300")
    assert await is_accepted(assistant)
    publish(shared_site, assistant.client_id, redirect_uris=["https://other.test/"])
    shared_site.clock.advance(299)
    assert await is_accepted(assistant)
    shared_site.clock.advance(1)
    assert not await is_accepted(assistant)


async def test_the_last_good_copy_serves_refreshes_but_no_new_consent(shared_site):
    assistant = await publish(shared_site).connect()
    shared_site.web.pages.clear()
    shared_site.clock.advance(30 * DAY)
    responses = await asyncio.gather(*(assistant.refresh() for _ in range(5)))
    assert {response.status_code for response in responses} == {200}
    assert len(shared_site.web.fetched) == 2
    assert not await is_accepted(assistant)


async def test_the_token_endpoint_fetches_no_strangers_document(shared_site):
    assert refusal(await publish(shared_site).redeem("code"))[1] == "invalid_client"
    assert shared_site.web.fetched == []


async def test_strangers_fetches_are_limited_without_holding_up_a_used_client(shared_site):
    used = await publish(shared_site).connect()
    shared_site.clock.advance(DAY)
    urls = [used.authorization_url(client_id=f"https://other.test/{n}") for n in range(61)]
    assert [(await shared_site.http.get(url)).status_code for url in urls] == [400] * 60 + [429]
    assert await is_accepted(used)


async def test_documents_can_be_switched_off(make_site):
    site = await make_site(CIMD_ENABLED="false")
    metadata = (await site.http.get("/.well-known/oauth-authorization-server")).json()
    assert metadata["client_id_metadata_document_supported"] is False
    assert not await is_accepted(publish(site))
    assert site.web.fetched == []
