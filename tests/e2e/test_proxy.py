"""The installed program behind nginx, which ends TLS and speaks plain HTTP to it."""

import httpx2
import pytest
from joserfc import jwt
from joserfc.jwk import KeySet

from tests.support.browser import form_on
from tests.support.nginx import nginx
from tests.support.program import Program
from tests.support.remote import reach
from tests.support.site import query_of

pytestmark = pytest.mark.slow

FORGED = {
    "host": "forged.test",
    "x-forwarded-host": "forged.test",
    "x-forwarded-proto": "http",
    "x-forwarded-port": "81",
    "x-forwarded-prefix": "/forged.test",
    "forwarded": "host=forged.test;proto=http",
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="module")
def proxy(program, tmp_path_factory):
    with nginx(tmp_path_factory.mktemp("nginx"), program.port) as proxy:
        yield proxy


@pytest.fixture(scope="module", params=["", "1"], ids="TRUST_PROXY={}".format)
def trust(request):
    return request.param


@pytest.fixture(scope="module")
def server(program, proxy, trust):
    with program.quickstart("--public-url", proxy.url, TRUST_PROXY=trust) as server:
        yield server


async def test_an_assistant_connects_calls_and_refreshes(server, proxy):
    async with reach(server, proxy.url, verify=proxy.tls) as site:
        assistant = await site.connect()
        await assistant.call("memory_save", content="The ferry leaves at nine.")
        assert (await assistant.refresh()).status_code == 200
        found = await assistant.call("memory_recall", query="ferry")
    assert [result["content"] for result in found["results"]] == ["The ferry leaves at nine."]


async def test_every_cookie_is_secure_and_for_this_host_alone(server, proxy):
    cookies = []

    async def collect(response):
        cookies.extend(response.headers.get_list("set-cookie"))

    options = {"headers": FORGED, "event_hooks": {"response": [collect]}}
    async with reach(server, proxy.url, verify=proxy.tls, **options) as site:
        await site.connect()
    names = {cookie.partition("=")[0] for cookie in cookies}
    assert names == {f"__Host-memories_{purpose}" for purpose in ("csrf", "session", "browser")}
    for cookie in cookies:
        attributes = set(cookie.lower().split("; ")[1:])
        assert attributes >= {"secure", "httponly", "samesite=lax", "path=/"}
        assert not any(attribute.startswith("domain=") for attribute in attributes)


async def test_every_address_comes_from_public_url_whatever_is_forged(server, proxy):
    responses = []

    async def collect(response):
        await response.aread()
        responses.append(response)

    options = {"headers": FORGED, "event_hooks": {"response": [collect]}}
    async with reach(server, proxy.url, verify=proxy.tls, **options) as site:
        challenge = (await site.http.post("/mcp/")).headers["www-authenticate"]
        resource = (await site.http.get("/.well-known/oauth-protected-resource/mcp")).json()
        metadata = (await site.http.get("/.well-known/oauth-authorization-server")).json()
        home = await site.http.get("/")
        assistant = await site.register()
        callback = query_of(await site.consent(assistant.authorization_url()))
        await assistant.redeem(callback["code"])
        keys = KeySet.import_key_set((await site.http.get("/jwks")).json())
        await site.browser.submit(await site.browser.open("/"), "/sign-out")
        assert form_on(await site.browser.open(assistant.authorization_url())).action == "/sign-in"

    claims = jwt.decode(assistant.access_token, keys).claims
    assert metadata["issuer"] == callback["iss"] == claims["iss"] == proxy.url
    assert resource["authorization_servers"] == [proxy.url]
    assert resource["resource"] == claims["aud"] == f"{proxy.url}/mcp"
    assert metadata["token_endpoint"] == f"{proxy.url}/token"
    assert f'resource_metadata="{proxy.url}/.well-known/' in challenge
    assert f"{proxy.url}/mcp" in home.text
    for response in responses:
        said = f"{response.headers.multi_items()} {response.text}"
        assert "forged.test" not in said and "http://127.0.0.1" not in said


async def test_a_forged_host_makes_no_origin_or_resource_ours(server, proxy):
    async with reach(server, proxy.url, verify=proxy.tls) as site:
        assistant = await site.connect()
        site.http.headers.update(FORGED)
        call = await assistant.rpc("tools/list", headers={"origin": "https://forged.test"})
        refresh = await assistant.refresh(resource="https://forged.test/mcp")
    assert (call.status_code, call.json()["error"]) == (403, "forbidden_origin")
    assert refresh.json()["error"] == "invalid_target"


@pytest.fixture
def own_server_and_proxy(tmp_path, trust):
    """For a test that uses up a rate limit, which all share when the proxy is not trusted."""
    program = Program(tmp_path / "home")
    with (
        nginx(tmp_path, program.port) as proxy,
        program.quickstart("--public-url", proxy.url, TRUST_PROXY=trust) as server,
    ):
        yield server, proxy


async def test_a_forged_address_escapes_no_limit(own_server_and_proxy, trust):
    server, proxy = own_server_and_proxy

    async def junk_refreshes(source, count):
        form = {"grant_type": "refresh_token", "refresh_token": "junk", "client_id": "nobody"}
        transport = httpx2.AsyncHTTPTransport(verify=proxy.tls, local_address=source)
        async with reach(server, proxy.url, transport=transport) as site:
            claims = (f"192.0.2.{number}" for number in range(count))
            headers = ({"x-forwarded-for": claim, "x-real-ip": claim} for claim in claims)
            return [await site.http.post("/token", data=form, headers=each) for each in headers]

    assert (await junk_refreshes("127.0.0.2", 61))[-1].status_code == 429
    [neighbour] = await junk_refreshes("127.0.0.3", 1)
    assert neighbour.json()["error"] == ("invalid_client" if trust else "rate_limited")
