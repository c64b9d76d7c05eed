import base64
import json
import secrets
import time

import pytest
from joserfc import jwt
from joserfc.jwk import ECKey, OctKey, RSAKey

from tests.support.clock import DAY
from tests.support.site import ORIGIN, REDIRECT, Assistant, given, refusal

KEY, NEXT_KEY = (ECKey.generate_key("P-256", {"kid": kid}) for kid in ("first", "next"))
ASSERTION_TYPE = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"


def basic(client_id, secret):
    encoded = base64.b64encode(f"{client_id}:{secret}".encode()).decode()
    return {"headers": {"authorization": f"Basic {encoded}"}, "client_secret": None}


def key_set(*keys):
    return {"keys": [key.as_dict(private=False) for key in keys]}


def assertion(assistant, key=KEY, alg="ES256", **changes):
    claims = {
        "iss": assistant.client_id,
        "sub": assistant.client_id,
        "aud": f"{ORIGIN}/token",
        "exp": int(time.time()) + 300,
        "jti": secrets.token_hex(),
    }
    signed = jwt.encode({"alg": alg, "kid": key.kid}, given(claims | changes), key, [alg])
    return {"client_id": None, "client_assertion_type": ASSERTION_TYPE, "client_assertion": signed}


def is_unauthenticated(response):
    return refusal(response) in ((400, "invalid_client"), (401, "invalid_client"))


@pytest.fixture
async def signer(shared_site):
    return await shared_site.register(
        token_endpoint_auth_method="private_key_jwt", jwks=key_set(KEY)
    )


@pytest.fixture
def chatgpt(shared_site):
    url = f"https://assistant.test/{secrets.token_hex(4)}"
    document = {
        "client_id": url,
        "client_name": "ChatGPT",
        "redirect_uris": [REDIRECT],
        "token_endpoint_auth_method": "private_key_jwt",
        "token_endpoint_auth_methods_supported": ["none", "private_key_jwt"],
        "jwks_uri": f"{url}/jwks",
    }
    shared_site.web.publish(url, document)
    shared_site.web.publish(f"{url}/jwks", key_set(KEY))
    return Assistant(shared_site, url)


@pytest.mark.parametrize("method", ["client_secret_basic", "client_secret_post", None])
async def test_a_secret_is_taken_by_basic_or_in_the_body(shared_site, method):
    assistant = await shared_site.connect(token_endpoint_auth_method=method)
    form_encoded = "".join(f"%{byte:02X}" for byte in assistant.client_secret.encode())
    for secret in (assistant.client_secret, form_encoded):
        response = await assistant.refresh(client_id=None, **basic(assistant.client_id, secret))
        assert response.status_code == 200


async def test_a_client_that_named_no_method_can_finish_without_its_secret(shared_site):
    assistant = await shared_site.register(token_endpoint_auth_method=None)
    assert is_unauthenticated(await assistant.redeem(await assistant.code(), client_secret="wrong"))
    assistant.client_secret = None
    await assistant.connect()
    assert (await assistant.refresh()).status_code == 200


async def test_a_confidential_client_must_prove_itself_in_one_way(shared_site):
    assistant = await shared_site.connect(token_endpoint_auth_method="client_secret_basic")
    right = basic(assistant.client_id, assistant.client_secret)
    for form in (
        {"client_secret": None},
        {"client_secret": "wrong é"},
        {"client_id": "nobody"},
        {"client_id": None},
        basic(assistant.client_id, ""),
        right | {"client_id": "another"},
    ):
        assert is_unauthenticated(await assistant.refresh(**form)), form
    assert refusal(await assistant.refresh(headers=right["headers"])) == (400, "invalid_request")


@pytest.mark.parametrize("client_id", [None, "another"])
async def test_a_failed_basic_is_a_401_with_a_challenge(shared_site, client_id):
    assistant = await shared_site.connect(token_endpoint_auth_method="client_secret_basic")
    response = await assistant.refresh(client_id=client_id, **basic(assistant.client_id, "wrong"))
    assert refusal(response) == (401, "invalid_client")
    assert response.headers["www-authenticate"].startswith("Basic ")


@pytest.mark.parametrize("audience", [ORIGIN, f"{ORIGIN}/token", [f"{ORIGIN}/token"]], ids=str)
async def test_an_assertion_may_name_the_issuer_or_the_token_url(signer, audience):
    response = await signer.redeem(await signer.code(), **assertion(signer, aud=audience))
    assert response.status_code == 200


FAULTS = {
    "another key": {"key": ECKey.generate_key("P-256", {"kid": "first"})},
    "an unknown key": {"key": NEXT_KEY},
    "a shared key": {"key": OctKey.generate_key(256, {"kid": "first"}), "alg": "HS256"},
    "another audience": {"aud": "https://other.test/token"},
    "no audience": {"aud": None},
    "another issuer": {"iss": "another"},
    "another subject": {"sub": "another"},
    "a subject that is no text": {"sub": 1},
    "expiry": {"exp": 1},
    "no expiry": {"exp": None},
    "a far expiry": {"exp": 10**30},
    "an expiry that is no number": {"exp": "soon"},
    "an expiry that is NaN": {"exp": float("nan")},
    "no jti": {"jti": None},
}


@pytest.mark.parametrize("changes", FAULTS.values(), ids=FAULTS)
async def test_a_faulty_assertion_never_falls_back_to_none(chatgpt, changes):
    form = assertion(chatgpt, **changes) | {"client_id": chatgpt.client_id}
    assert is_unauthenticated(await chatgpt.redeem(await chatgpt.code(), **form))


async def test_an_unsigned_or_absent_assertion_is_refused(signer):
    code, form = await signer.code(), assertion(signer)
    header = base64.urlsafe_b64encode(json.dumps({"alg": "none"}).encode()).decode().rstrip("=")
    unsigned = f"{header}.{form['client_assertion'].split('.')[1]}."
    for faulty in ({}, form | {"client_assertion": unsigned}, form | {"client_assertion": "é"}):
        assert is_unauthenticated(await signer.redeem(code, **faulty)), faulty


async def test_an_assertion_is_used_once_and_only_by_success(signer):
    form = assertion(signer)
    assert refusal(await signer.redeem("wrong", **form)) == (400, "invalid_grant")
    assert (await signer.redeem(await signer.code(), **form)).status_code == 200
    assert is_unauthenticated(await signer.refresh(**form))


async def test_rs256_keys_are_fetched_from_the_jwks_uri_once(shared_site, chatgpt):
    key, url = RSAKey.generate_key(2048, {"kid": "rsa"}), f"{chatgpt.client_id}/jwks"
    shared_site.web.publish(url, key_set(key))
    await chatgpt.redeem(await chatgpt.code(), **assertion(chatgpt, key, "RS256"))
    assert (await chatgpt.refresh(**assertion(chatgpt, key, "RS256"))).status_code == 200
    assert shared_site.web.fetched.count(url) == 1


async def test_an_unknown_key_id_refetches_the_keys_once(shared_site, chatgpt):
    url = f"{chatgpt.client_id}/jwks"
    await chatgpt.redeem(await chatgpt.code(), **assertion(chatgpt))
    shared_site.web.publish(url, key_set(NEXT_KEY))
    assert (await chatgpt.refresh(**assertion(chatgpt, NEXT_KEY))).status_code == 200
    for _ in range(3):
        assert is_unauthenticated(await chatgpt.refresh(**assertion(chatgpt, KEY)))
    assert shared_site.web.fetched.count(url) == 2


async def test_a_connection_keeps_the_method_that_it_began_with(chatgpt):
    await chatgpt.connect()
    assert (await chatgpt.refresh()).status_code == 200
    await chatgpt.redeem(await chatgpt.code(), **assertion(chatgpt))
    assert is_unauthenticated(await chatgpt.refresh())
    assert is_unauthenticated(await chatgpt.revoke(chatgpt.refresh_token))
    assert (await chatgpt.refresh(**assertion(chatgpt))).status_code == 200


async def test_the_last_good_keys_outlive_an_outage(shared_site, chatgpt):
    await chatgpt.redeem(await chatgpt.code(), **assertion(chatgpt))
    shared_site.web.pages.clear()
    shared_site.clock.advance(2 * DAY)
    assert (await chatgpt.refresh(**assertion(chatgpt))).status_code == 200
