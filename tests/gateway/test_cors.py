import pytest

from tests.support.site import ORIGIN
from tests.support.visitors import member_of

ALLOW_ORIGIN = "access-control-allow-origin"


async def preflight(site, path, origin, headers="authorization, content-type"):
    asked = {"access-control-request-method": "POST", "access-control-request-headers": headers}
    return await site.http.options(path, headers={"origin": origin, **asked})


@pytest.mark.parametrize(
    "path",
    [
        "/register",
        "/token",
        "/revoke",
        "/jwks",
        "/.well-known/oauth-authorization-server",
        "/.well-known/oauth-protected-resource/mcp",
    ],
)
async def test_oauth_routes_are_open_to_any_origin_without_credentials(shared_site, path):
    asked = await preflight(shared_site, path, "https://other.test")
    assert asked.status_code == 204
    assert "authorization" in asked.headers["access-control-allow-headers"]
    for response in (asked, await shared_site.http.get(path), await shared_site.http.post(path)):
        assert response.headers[ALLOW_ORIGIN] == "*"
        assert "access-control-allow-credentials" not in response.headers


@pytest.mark.parametrize("path", ["/authorize", "/sign-in", "/consent", "/"])
async def test_pages_are_open_to_no_other_origin(shared_site, path):
    response = await shared_site.http.get(path, headers={"origin": "https://claude.ai"})
    assert ALLOW_ORIGIN not in response.headers


@pytest.mark.parametrize(
    "origin",
    [
        ORIGIN,
        "https://claude.ai",
        "https://claude.com",
        "https://chatgpt.com",
        "http://localhost:6274",
        "http://[::1]:3000",
    ],
)
async def test_mcp_answers_listed_origins_even_with_an_error(shared_site, origin):
    asked = await preflight(shared_site, "/mcp", origin, "mcp-method, mcp-param-region")
    refused = await shared_site.http.post("/mcp", headers={"origin": origin})
    assert (asked.status_code, refused.status_code) == (204, 401)
    assert asked.headers[ALLOW_ORIGIN] == refused.headers[ALLOW_ORIGIN] == origin
    assert "mcp-param-region" in asked.headers["access-control-allow-headers"]
    assert "WWW-Authenticate" in refused.headers["access-control-expose-headers"]
    assert refused.headers["vary"] == "Origin"


async def test_mcp_refuses_other_origins_even_with_a_good_token(make_site):
    site = await make_site(MCP_ALLOWED_ORIGINS="https://Added.test/")
    assistant = await site.connect()
    assert (await assistant.rpc("tools/list", headers={"origin": "https://added.test"})).is_success
    for origin in (
        "https://other.test",
        "null",
        "http://claude.ai",
        "https://claude.ai.other.test",
        "http://localhost.other.test",
    ):
        response = await assistant.rpc("tools/list", headers={"origin": origin})
        assert response.status_code == 403, origin
        assert ALLOW_ORIGIN not in response.headers


async def test_exact_web_origins_may_call_v1_with_a_bearer_and_nothing_else(make_site):
    listed = "https://web.test"
    site = await make_site(MEMORIES_CENTER_WEB_ORIGINS="https://Web.test:443/")
    asked = await preflight(site, "/v1/memories", listed)
    refused = await site.http.get("/v1/memories", headers={"origin": listed})
    assert (asked.status_code, refused.status_code) == (204, 401)
    for response in (asked, refused):
        assert (response.headers[ALLOW_ORIGIN], response.headers["vary"]) == (listed, "Origin")
        assert "access-control-allow-credentials" not in response.headers
    others = [f"{listed}.other.test", f"{listed}:444", "http://web.test", "null"]
    for path, origin in [
        *(("/v1/memories", origin) for origin in others),
        *((path, listed) for path in ("/mcp", "/app/", "/sign-in")),
    ]:
        assert ALLOW_ORIGIN not in (await preflight(site, path, origin)).headers, (path, origin)


async def test_v1_is_open_to_no_other_origin_by_default_and_takes_no_cookie(shared_site):
    assert (
        ALLOW_ORIGIN not in (await preflight(shared_site, "/v1/rpc", "https://claude.ai")).headers
    )
    member = await member_of(shared_site, "team", "read")
    assert (await member.get("/app/")).status_code == 200
    assert (await member.get("/v1/session")).status_code == 401
