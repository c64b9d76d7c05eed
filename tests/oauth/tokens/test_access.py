import base64
import json
from dataclasses import replace

import pytest
from joserfc import jws, jwt
from joserfc.jwk import ECKey, KeySet, OctKey

from tests.support.clock import HOUR
from tests.support.site import ORIGIN, READ, WRITE, given


@pytest.fixture(scope="module")
async def assistant(module_site):
    return await module_site.connect([READ])


def claims_of(assistant):
    return json.loads(jws.extract_compact(assistant.access_token.encode()).payload)


def encoded(value):
    return base64.urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")


async def resigned(assistant, header=None, key=None, **changes):
    """The assistant with an altered token, by default under the site's real key."""
    (real,) = await assistant.site.services.oauth.keys.valid()
    header = given({"alg": "ES256", "typ": "at+jwt", "kid": real.kid} | (header or {}))
    token = jwt.encode(header, given(claims_of(assistant) | changes), key or real)
    return replace(assistant, access_token=token)


async def test_an_access_token_is_an_rfc_9068_jwt_that_the_jwks_verifies(assistant):
    site = assistant.site
    published = (await site.http.get("/jwks")).json()
    token = jwt.decode(assistant.access_token, KeySet.import_key_set(published), ["ES256"])
    expected = {
        "iss": ORIGIN,
        "aud": f"{ORIGIN}/mcp",
        "sub": (await site.services.oauth.owner.find()).subject,
        "client_id": assistant.client_id,
        "scope": READ,
        "iat": site.clock(),
        "exp": site.clock() + HOUR,
    }
    assert {name: token.claims[name] for name in expected} == expected
    assert token.claims["jti"]
    assert token.header["typ"] == "at+jwt"
    assert not any("d" in key for key in published["keys"])


FAULTS = {
    "another audience": {"aud": "https://other.test/mcp"},
    "the bare origin as audience": {"aud": ORIGIN},
    "another issuer": {"iss": "https://other.test"},
    "expiry": {"exp": 1},
    "no expiry": {"exp": None},
    "an unknown connection": {"connection": "0" * 32},
    "another type": {"header": {"typ": "JWT"}},
    "an unknown key id": {"header": {"kid": "unknown"}},
    "another key": {"key": ECKey.generate_key("P-256")},
    "a shared key": {"header": {"alg": "HS256"}, "key": OctKey.generate_key(256)},
}


@pytest.mark.parametrize("changes", FAULTS.values(), ids=FAULTS)
async def test_a_faulty_token_is_refused(assistant, changes):
    assert await (await resigned(assistant)).has_access()
    assert not await (await resigned(assistant, **changes)).has_access()


async def test_an_unsigned_altered_or_unreadable_token_is_refused(assistant):
    header, claims, signature = assistant.access_token.split(".")
    odd_headers = [[], ["alg"], "alg", 1, {}, {"alg": []}, {"alg": "ES256", "crit": 1}]
    for token in (
        f"{encoded({'alg': 'none', 'typ': 'at+jwt'})}.{claims}.",
        f"{header}.{claims}.",
        f"{header}.{encoded(claims_of(assistant) | {'scope': WRITE})}.{signature}",
        *(f"{encoded(odd)}.{claims}.{signature}" for odd in odd_headers),
        assistant.refresh_token,
        "..",
    ):
        assert not await replace(assistant, access_token=token).has_access(), token


async def test_a_token_has_no_more_rights_than_its_connection(assistant):
    widened = await resigned(assistant, scope=f"{READ} {WRITE}")
    assert (await widened.attempt("memory_save", content="x")).status_code == 403


async def test_an_access_token_lasts_one_hour(site):
    assistant = await site.connect()
    site.clock.advance(HOUR - 1)
    assert await assistant.has_access()
    site.clock.advance(1)
    assert not await assistant.has_access()
