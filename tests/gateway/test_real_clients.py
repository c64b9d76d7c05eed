"""Each client's recorded behaviour, from discovery to a refresh. None of them is contacted."""

import asyncio
import re
import secrets
from dataclasses import dataclass, field
from urllib.parse import urlencode

import pytest
from joserfc import jwt
from joserfc.jwk import KeySet, RSAKey
from jsonschema import Draft202012Validator

from mcp_tools.vault.backend import TOOLS
from tests.support.clock import DAY, HOUR, MINUTE
from tests.support.site import (
    DELETE,
    EMAIL,
    HANDSHAKE,
    MODERN,
    ORIGIN,
    PASSWORD,
    READ,
    VERIFIER,
    WRITE,
    Assistant,
    challenge_of,
    given,
    query_of,
)

MCP = f"{ORIGIN}/mcp"
GRANTS = ["authorization_code", "refresh_token"]
PUBLIC = {"token_endpoint_auth_method": "none", "grant_types": GRANTS, "response_types": ["code"]}
KEYS_URL, KEY = "https://chatgpt.com/oauth/jwks.json", RSAKey.generate_key(2048, auto_kid=True)


@dataclass
class Habits:
    redirects: list[str]
    document_url: str | None = None
    """Without one, it registers."""
    metadata: dict = field(default_factory=dict)
    redirect: str | None = None
    """The one that it uses, if that is not the first that it lists."""
    probe: str = "POST"
    version: str = HANDSHAKE
    headers: dict = field(default_factory=dict)
    authorize: dict = field(default_factory=dict)
    resource: str | list[str] | None = MCP
    asks_for_every_scope: bool = False
    refreshes_after: int = HOUR
    refreshes: tuple[int, ...] = (1,)
    """How many it sends at once, in each round, all with the same token."""
    between_rounds: int = 0


CLAUDE = {
    "redirects": ["https://claude.ai/api/mcp/auth_callback"],
    "version": MODERN,
    "headers": {"accept": "*/*", "origin": "https://claude.ai"},
    "refreshes_after": 55 * MINUTE,
    "refreshes": (4, 4, 4),
    "between_rounds": 40,
}
CHATGPT = {
    "redirects": ["https://chatgpt.com/connector_platform_oauth_redirect"],
    "version": MODERN,
    "authorize": {"ui_locales": "en-US", "state": "oauth_s_" + "aZ9-_=" * 300},
}
NOTION = {
    "redirects": ["https://www.notion.so/workflows/mcp/oauth/callback"],
    "authorize": {"nonce": "n-0S6", "prompt": "consent", "notion_user_id": "5f1c"},
    "refreshes_after": 0,
    "refreshes": (5,),
}
CODEX = {"refreshes": (1, 1), "between_rounds": 10 * MINUTE}
CLIENTS = {
    "ChatGPT": Habits(
        **CHATGPT,
        document_url="https://chatgpt.com/oauth/client.json",
        metadata={
            "token_endpoint_auth_method": "private_key_jwt",
            "token_endpoint_auth_methods_supported": ["none", "private_key_jwt"],
            "token_endpoint_auth_signing_alg": "RS256",
            "jwks_uri": KEYS_URL,
        },
    ),
    "ChatGPT, registered": Habits(**CHATGPT, refreshes_after=60 * DAY),
    "Notion": Habits(**NOTION, document_url="https://www.notion.so/oauth/mcp-client-metadata.json"),
    "Notion, registered": Habits(**NOTION),
    "Codex": Habits(
        ["http://127.0.0.1/callback", "http://localhost/callback"],
        "https://chatgpt.com/oauth/codex/client.json",
        {"application_type": "native"},
        redirect="http://127.0.0.1:49731/callback",
        resource=[MCP, MCP],
        **CODEX,
    ),
    "Codex, registered": Habits(
        ["http://127.0.0.1:51204/callback"],
        metadata={"scope": READ},
        authorize={"scope": f"{READ} {WRITE} openid offline_access"},
        resource=None,
        **CODEX,
    ),
    "Claude": Habits(
        **CLAUDE,
        document_url="https://claude.ai/oauth/mcp-oauth-client-metadata",
        metadata={"grant_types": [*GRANTS, "urn:ietf:params:oauth:grant-type:jwt-bearer"]},
    ),
    "Claude, registered": Habits(
        **CLAUDE,
        metadata={"token_endpoint_auth_method": "client_secret_post"},
        authorize={"scope": None},
    ),
    "Claude Code": Habits(
        ["http://localhost/callback", "http://127.0.0.1/callback"],
        "https://claude.ai/oauth/claude-code-client-metadata",
        redirect="http://localhost:60123/callback",
        refreshes=(2, 1),
        between_rounds=5 * MINUTE,
    ),
    "Cursor": Habits(
        [
            "cursor://anysphere.cursor-mcp/oauth/callback",
            "http://localhost:8787/callback",
            "https://www.cursor.com/agents/mcp/oauth/callback",
        ],
        metadata={"application_type": "web"},
    ),
    "VS Code": Habits(
        ["http://127.0.0.1:33418/", "https://vscode.dev/redirect"],
        "https://vscode.dev/oauth/client-metadata.json",
        {"grant_types": [*GRANTS, "urn:ietf:params:oauth:grant-type:device_code"]},
        redirect="https://vscode.dev/redirect",
        authorize={"state": "vscode://dynamicauthprovider/a%2Fb/authorize?nonce=x+y%3D&windowId=1"},
    ),
    "Gemini CLI": Habits(
        ["http://localhost:7777/oauth/callback"],
        metadata={"scope": ""},
        probe="HEAD",
        asks_for_every_scope=True,
    ),
}


class Player:
    """It is told the /mcp URL, and learns every other address from the server."""

    def __init__(self, site, habits):
        self.site, self.http, self.habits = site, site.http, habits
        self.metadata = PUBLIC | {"client_name": "Client", "redirect_uris": habits.redirects}
        self.metadata |= habits.metadata

    async def discover(self):
        refused = await self.http.request(self.habits.probe, MCP, headers=self.habits.headers)
        assert refused.status_code == 401
        challenge = dict(re.findall(r'(\w+)="([^"]*)"', refused.headers["www-authenticate"]))
        resource = (await self.http.get(challenge["resource_metadata"])).json()
        assert resource["resource"] == MCP
        [issuer] = resource["authorization_servers"]
        found = await self.http.get(f"{issuer}/.well-known/oauth-authorization-server")
        self.server = server = found.json()
        assert server["issuer"] == issuer and "S256" in server["code_challenge_methods_supported"]
        method = self.metadata["token_endpoint_auth_method"]
        assert method in server["token_endpoint_auth_methods_supported"]
        every_scope = " ".join(server["scopes_supported"])
        self.scope = every_scope if self.habits.asks_for_every_scope else challenge["scope"]

    async def identify(self):
        if url := self.habits.document_url:
            assert self.server["client_id_metadata_document_supported"]
            self.client = self.metadata | {"client_id": url}
            self.site.web.publish(url, self.client)
            self.site.web.publish(KEYS_URL, KeySet([KEY]).as_dict(private=False))
        else:
            response = await self.http.post(
                self.server["registration_endpoint"], json=self.metadata
            )
            assert response.status_code == 201, response.text
            self.client = response.json()
            assert not [name for name, value in self.client.items() if value in (None, "")]

    async def authorize(self):
        redirect = self.habits.redirect or self.habits.redirects[0]
        request = {
            "response_type": "code",
            "client_id": self.client["client_id"],
            "redirect_uri": redirect,
            "scope": self.scope,
            "state": secrets.token_urlsafe(),
            "code_challenge": challenge_of(VERIFIER),
            "code_challenge_method": "S256",
            "resource": self.habits.resource,
        } | self.habits.authorize
        url = f"{self.server['authorization_endpoint']}?{urlencode(given(request), doseq=True)}"
        callback = await self.site.browser.authorize(url, email=EMAIL, password=PASSWORD)
        assert callback.startswith(f"{redirect}?")
        answer = query_of(callback)
        assert (answer["state"], answer["iss"]) == (request["state"], self.server["issuer"])
        undecoded = re.search(r"[?&]code=([^&]+)", callback)[1]  # As VS Code reads it.
        form = {"code": undecoded, "code_verifier": VERIFIER, "redirect_uri": redirect}
        return await self._tokens(grant_type="authorization_code", **form)

    async def refresh(self, tokens):
        scope = self.scope if self.habits.asks_for_every_scope else None
        token = tokens["refresh_token"]
        return await self._tokens(grant_type="refresh_token", refresh_token=token, scope=scope)

    async def call(self, tokens, tool, **arguments):
        """A whole session: the opening, the list and one call."""
        assistant = Assistant(self.site, "", access_token=tokens["access_token"])
        version = self.habits.version
        headers = {"accept": "application/json, text/event-stream"} | self.habits.headers

        async def result_of(method, params=None, **more_headers):
            sent = {"version": version, "headers": headers | more_headers}
            response = await assistant.rpc(method, params, **sent)
            assert response.headers.get("access-control-allow-origin") == headers.get("origin")
            assert "result" in response.json(), response.text
            return response.json()["result"]

        if version == MODERN:
            assert version in (await result_of("server/discover"))["supportedVersions"]
        else:
            client = {"name": "client", "version": "1"}
            hello = {"protocolVersion": version, "capabilities": {}, "clientInfo": client}
            opened = await result_of("initialize", hello, **{"mcp-protocol-version": None})
            assert opened["protocolVersion"] == version
            ready = {"jsonrpc": "2.0", "method": "notifications/initialized"}
            assert (await assistant.post(headers, json=ready)).status_code == 202
        assert tool in [listed["name"] for listed in (await result_of("tools/list"))["tools"]]
        result = await result_of("tools/call", {"name": tool, "arguments": arguments})
        return result["structuredContent"]

    async def _tokens(self, **form):
        form |= self._credentials() | {"resource": self.habits.resource}
        response = await self.http.post(self.server["token_endpoint"], data=given(form))
        assert response.status_code == 200, response.text
        tokens = response.json()
        assert tokens["token_type"] == "Bearer" and tokens["expires_in"] == HOUR
        assert tokens["scope"].split() == [READ, WRITE]
        return tokens

    def _credentials(self):
        name, now = self.client["client_id"], int(self.site.clock())
        if self.client["token_endpoint_auth_method"] != "private_key_jwt":
            return {"client_id": name, "client_secret": self.client.get("client_secret")}
        claims = {"iss": name, "sub": name, "aud": self.server["token_endpoint"]}
        claims |= {"exp": now + MINUTE, "jti": secrets.token_hex()}
        return {
            "client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
            "client_assertion": jwt.encode({"alg": "RS256", "kid": KEY.kid}, claims, KEY),
        }


@pytest.mark.parametrize("name", CLIENTS)
async def test_the_client_connects_and_stays_connected(site, name):
    habits = CLIENTS[name]
    player = Player(site, habits)
    await player.discover()
    await player.identify()
    first = await player.authorize()
    saved = await player.call(first, "memory_save", content="The ferry leaves at nine.")

    site.clock.advance(habits.refreshes_after)
    refreshed = []
    for at_once in habits.refreshes:
        refreshed += await asyncio.gather(*(player.refresh(first) for _ in range(at_once)))
        site.clock.advance(habits.between_rounds)
    for tokens in refreshed:
        found = await player.call(tokens, "memory_recall", query="ferry")
        assert [result["id"] for result in found["results"]] == [saved["memory"]["id"]]

    # Whichever answer it kept still works much later, even while its document is a 404.
    [kept] = {tokens["refresh_token"] for tokens in refreshed}
    assert kept != first["refresh_token"]
    site.web.pages.clear()
    site.clock.advance(2 * DAY)
    later = await player.refresh(refreshed[0])
    assert (await player.call(later, "memory_recall", query="ferry"))["results"]


def schemas_within(schema):
    yield schema
    for inner in (*schema.get("properties", {}).values(), schema.get("items")):
        if inner is not None:
            yield from schemas_within(inner)


@pytest.mark.parametrize("version", [MODERN, HANDSHAKE])
async def test_every_listed_tool_is_one_that_every_client_takes(make_site, version):
    site = await make_site(ALLOWED_TOOLS=",".join(TOOLS))
    assistant = await site.connect([READ, WRITE, DELETE])
    tools = (await assistant.rpc("tools/list", version=version)).json()["result"]["tools"]
    assert {"memory_save", "memory_recall"} <= {tool["name"] for tool in tools}
    for tool in tools:
        name, schema = tool["name"], tool["inputSchema"]
        assert re.fullmatch(r"[a-z0-9_]{1,40}", name) and tool["description"]
        Draft202012Validator.check_schema(schema)
        assert schema["type"] == tool.get("outputSchema", schema)["type"] == "object", name
        assert set(schema.get("required", ())) <= schema["properties"].keys(), name
        for part in schemas_within(schema):
            assert not part.keys() & {"$ref", "$schema", "oneOf", "anyOf", "allOf", "if"}, name
            assert isinstance(part["type"], str), name
            assert part["type"] != "object" or part is schema, name
            assert part["type"] != "array" or "items" in part, name
        for hint in ("readOnlyHint", "destructiveHint", "openWorldHint"):
            assert isinstance(tool["annotations"][hint], bool), name
        [scheme] = tool["securitySchemes"]
        assert scheme["type"] == "oauth2" and scheme["scopes"], name
        assert tool["_meta"]["securitySchemes"] == [scheme], name
