import pytest
from joserfc.jwk import ECKey

from oauth.clients import store
from tests.support.clock import DAY, MINUTE
from tests.support.site import REDIRECT, refusal

KEY = ECKey.generate_key("P-256")


async def register(site, **metadata):
    return await site.http.post("/register", json={"redirect_uris": [REDIRECT]} | metadata)


async def test_defaults_are_filled_and_nothing_is_null_or_empty(shared_site):
    response = await register(
        shared_site,
        client_name=None,
        scope="",
        jwks_uri="",
        application_type="web",
        grant_types=["authorization_code", "urn:ietf:params:oauth:grant-type:device_code"],
        unheard_of={"a": 1},
    )
    registered = response.json()
    assert (response.status_code, response.headers["cache-control"]) == (201, "no-store")
    assert not registered.pop("client_id").startswith("https://")
    assert len(registered.pop("client_secret")) >= 43
    assert registered.pop("client_id_issued_at") > 0
    assert registered == {
        "client_name": "Unnamed client",
        "client_secret_expires_at": 0,
        "redirect_uris": [REDIRECT],
        "token_endpoint_auth_method": "client_secret_basic",
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
    }


async def test_a_public_client_gets_no_secret(shared_site):
    assert (await shared_site.register()).client_secret is None


async def test_a_client_cannot_choose_its_id_or_secret(shared_site):
    registered = (await register(shared_site, client_id="mine", client_secret="mine")).json()
    assert "mine" not in registered.values()


async def test_a_name_is_one_short_visible_line(shared_site):
    response = await register(shared_site, client_name="Chat\u202e\0\n GPT" + "!" * 200)
    assert response.json()["client_name"] == "Chat GPT".ljust(80, "!")


@pytest.mark.parametrize(
    "uris",
    [[], None, ["javascript:alert(1)"], ["http://assistant.test/"], [REDIRECT] * 21],
    ids=["none", "null", "a script", "http", "too many"],
)
async def test_bad_redirects_are_refused(shared_site, uris):
    assert refusal(await register(shared_site, redirect_uris=uris)) == (400, "invalid_redirect_uri")


@pytest.mark.parametrize(
    "unusable", ["unlisted://cb", "javascript:alert(1)", "http://assistant.test/", f"{REDIRECT}#a"]
)
async def test_an_unusable_redirect_is_dropped_alone(shared_site, unusable):
    uris = [unusable, REDIRECT]
    assert (await register(shared_site, redirect_uris=uris)).json()["redirect_uris"] == [REDIRECT]
    assistant = await shared_site.register(redirect_uris=uris)
    refused = await shared_site.http.get(assistant.authorization_url(redirect_uri=unusable))
    assert refused.status_code == 400 and "location" not in refused.headers
    assert await (await assistant.connect()).has_access()


SIGNER = {"token_endpoint_auth_method": "private_key_jwt"}
FAULTS = {
    "redirects that are no list": {"redirect_uris": REDIRECT},
    "a name that is no text": {"client_name": 1},
    "an unknown method": {"token_endpoint_auth_method": "client_secret_jwt"},
    "no keys": SIGNER,
    "both kinds of keys": SIGNER | {"jwks": {"keys": []}, "jwks_uri": "https://assistant.test/k"},
    "keys over http": SIGNER | {"jwks_uri": "http://assistant.test/k"},
    "a private key": SIGNER | {"jwks": {"keys": [KEY.as_dict(private=True)]}},
    "a shared key": SIGNER | {"jwks": {"keys": [{"kty": "oct", "k": "a" * 43}]}},
    "unreadable keys": SIGNER | {"jwks": {"keys": [1]}},
}


@pytest.mark.parametrize("metadata", FAULTS.values(), ids=FAULTS)
async def test_bad_metadata_is_refused(shared_site, metadata):
    assert refusal(await register(shared_site, **metadata)) == (400, "invalid_client_metadata")


async def test_cursor_registers_three_kinds_of_redirect_at_once(shared_site):
    uris = ["cursor://anysphere.cursor-mcp/oauth/callback", "http://localhost:8787/cb", REDIRECT]
    assistant = await shared_site.register(redirect_uris=uris)
    for uri in uris:
        assert (await assistant.authorize(redirect_uri=uri)).startswith(f"{uri}?code=")
    ambiguous = await shared_site.http.get(assistant.authorization_url(redirect_uri=None))
    assert ambiguous.status_code == 400


async def test_app_schemes_are_configurable(make_site):
    site = await make_site(REDIRECT_SCHEMES="myapp,javascript")
    for uri, status in [("myapp://cb", 201), ("cursor://cb", 400), ("javascript:alert(1)", 400)]:
        assert (await register(site, redirect_uris=[uri])).status_code == status


async def test_an_unused_client_expires_and_a_used_one_never(shared_site):
    unused, used = await shared_site.register(), await shared_site.connect()
    shared_site.clock.advance(7 * DAY)
    assert (await shared_site.http.get(unused.authorization_url())).status_code == 400
    shared_site.clock.advance(1000 * DAY)
    await shared_site.services.sweep()
    assert await (await used.connect()).has_access()


async def test_a_flood_of_clients_pushes_out_only_unused_ones(site, monkeypatch):
    monkeypatch.setattr(store, "MAX_UNUSED", 2)
    clients = [await site.connect()]
    for _ in range(4):
        site.clock.advance(1)
        clients.append(await site.register())
    kept = {client.id for client in await site.services.oauth.clients.all()}
    assert kept == {clients[index].client_id for index in (0, 3, 4)}


async def test_registration_is_limited_to_sixty_a_minute(shared_site):
    assert {(await register(shared_site)).status_code for _ in range(60)} == {201}
    limited = await register(shared_site)
    assert (limited.status_code, limited.headers["retry-after"]) == (429, "60")
    shared_site.clock.advance(MINUTE)
    assert (await register(shared_site)).status_code == 201
