import base64

import pytest

from tests.support.site import VERIFIER, refusal

AWKWARD = ["\0", 'é"\\', "\r\n", "%", "https://[", "a.b.c", "\U0010ffff", " ", "9" * 5000]
BODIES = [
    b"",
    b"\xff\xfe",
    b"[]",
    b"null",
    b"%ff=%",
    b'{"client_name":"\\ud800"}',
    b'{"a":' + b"[" * 9000,
]


async def fail(http, forwarded_for=""):
    response = await http.post("/token", headers={"x-forwarded-for": forwarded_for})
    return response.status_code


async def test_failures_count_per_address_and_never_hold_up_a_success(shared_site):
    assistant = await shared_site.connect()
    statuses = [await fail(shared_site.http, f"198.51.100.{n}") for n in range(61)]
    assert statuses == [400] * 60 + [429]
    assert await fail(shared_site.http_from("192.0.2.9")) == 400
    assert (await assistant.refresh()).status_code == 200


async def test_a_trusted_proxys_forwarded_address_is_the_one_counted(make_site):
    site = await make_site(TRUST_PROXY="1")
    statuses = [await fail(site.http, f"203.0.113.{n}, 198.51.100.1") for n in range(61)]
    assert statuses == [400] * 60 + [429]
    assert await fail(site.http, "198.51.100.2") == 400


@pytest.mark.parametrize("path", ["/token", "/revoke", "/register"])
async def test_a_malformed_or_oversized_request_is_a_json_refusal(shared_site, path):
    for body in BODIES:
        assert refusal(await shared_site.http.post(path, content=body))[0] in (400, 401), body[:30]
    assert refusal(await shared_site.http.post(path, content=b"x" * 20_000))[0] == 413
    assert refusal(await shared_site.http.get(path))[0] == 405


async def test_a_malformed_authorization_header_is_refused(shared_site):
    encoded = [b"Basic " + base64.b64encode(raw) for raw in (b"\xff:\xff", b"\0:a", b":", b"%ff:a")]
    for header in (b"Basic", b"Basic  ", b"Basic !", b"Basic \xff", b"Bearer a b", *encoded):
        response = await shared_site.http.post(
            "/token",
            data={"grant_type": "refresh_token", "refresh_token": "a"},
            headers={"authorization": header},
        )
        assert refusal(response)[1] == "invalid_client", header


@pytest.mark.parametrize(
    "name",
    [
        "grant_type",
        "code",
        "code_verifier",
        "redirect_uri",
        "resource",
        "client_id",
        "client_secret",
        "client_assertion",
    ],
)
async def test_an_awkward_token_parameter_is_refused(shared_site, name):
    assistant = await shared_site.register()
    form = {"code": await assistant.code(), "code_verifier": VERIFIER}
    for value in AWKWARD:
        response = await assistant.redeem(**form | {name: value})
        assert response.status_code in (400, 401), value[:30]


@pytest.mark.parametrize(
    "name",
    [
        "response_type",
        "client_id",
        "redirect_uri",
        "scope",
        "state",
        "resource",
        "code_challenge",
        "code_challenge_method",
        "response_mode",
    ],
)
async def test_an_awkward_authorization_parameter_is_no_server_error(shared_site, name):
    assistant = await shared_site.connect()
    for value in AWKWARD:
        page = await shared_site.browser.open(assistant.authorization_url(**{name: value}))
        assert page.status_code in (200, 303, 400), value[:30]
