"""The whole gateway in this process, with real stores, a clock that tests move and no network."""

import base64
import hashlib
import json
import secrets
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx2
import pytest

from gateway.app import create_app
from gateway.config.settings import Settings
from gateway.identity.passwords import Hasher
from gateway.services import open_services
from tests.support.browser import Browser
from tests.support.clock import MINUTE, Clock

ORIGIN = "https://memories.test"
REDIRECT = "https://assistant.test/callback"
EMAIL, PASSWORD = "owner@example.com", "correct horse battery staple"
READ, WRITE, DELETE = "memory:read", "memory:write", "memory:delete"
MODERN, HANDSHAKE = "2026-07-28", "2025-11-25"
VERIFIER = secrets.token_urlsafe(48)


def challenge_of(verifier):
    return base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


def refusal(response):
    return response.status_code, response.json().get("error")


def given(members):
    """Tests pass None to leave a default out."""
    return {name: value for name, value in members.items() if value is not None}


class Web:
    """The site's whole internet. It refuses every URL that a test has not published."""

    def __init__(self):
        self.pages = {}
        self.fetched = []

    def publish(self, url, document, cache_control=""):
        body = document if isinstance(document, bytes) else json.dumps(document).encode()
        self.pages[url] = body, {"cache-control": cache_control}

    async def get(self, url, max_bytes):
        self.fetched.append(url)
        if url not in self.pages or len(self.pages[url][0]) > max_bytes:
            raise ConnectionError("the host gave no usable answer")
        return self.pages[url]


class Site:
    _registered = 0

    def __init__(self, services, folder):
        self.services, self.folder = services, folder
        self.clock, self.web = services.clock, services.fetcher
        self.app = create_app(services)
        self.http = self.http_from("192.0.2.1")
        self.browser = self.new_browser()

    def http_from(self, address):
        transport = httpx2.ASGITransport(self.app, client=(address, 50000))
        return httpx2.AsyncClient(transport=transport, base_url=self.services.settings.public_url)

    def new_browser(self):
        return Browser(self.http_from("192.0.2.2"))

    async def register(self, **metadata):
        """Each has a name of its own, since namesakes count as one assistant."""
        self._registered += 1
        usual = {
            "client_name": f"Assistant {self._registered}".removesuffix(" 1"),
            "redirect_uris": [REDIRECT],
            "token_endpoint_auth_method": "none",
        }
        response = await self.http.post("/register", json=given(usual | metadata))
        assert response.status_code == 201, response.text
        registered = response.json()
        return Assistant(self, registered["client_id"], registered.get("client_secret"))

    async def connect(self, scopes=None, target=None, **metadata):
        return await (await self.register(**metadata)).connect(scopes, target)


@dataclass
class Assistant:
    """An OAuth and MCP client. Keyword arguments replace the parameters that it would send."""

    site: Site
    client_id: str
    client_secret: str | None = None
    access_token: str = ""
    refresh_token: str = ""

    def authorization_url(self, **parameters):
        usual = {
            "response_type": "code",
            "client_id": self.client_id,
            "redirect_uri": REDIRECT,
            "state": "the state",
            "code_challenge": challenge_of(VERIFIER),
            "code_challenge_method": "S256",
        }
        return f"/authorize?{urlencode(given(usual | parameters), doseq=True)}"

    async def authorize(self, scopes=None, target=None, decision="allow", **parameters):
        """The URL at which it is called back."""
        return await self.site.browser.authorize(
            self.authorization_url(**parameters),
            email=EMAIL,
            password=PASSWORD,
            scopes=scopes,
            target=target,
            decision=decision,
        )

    async def code(self, scopes=None, target=None, **parameters):
        return query_of(await self.authorize(scopes, target, **parameters))["code"]

    async def connect(self, scopes=None, target=None):
        response = await self.redeem(await self.code(scopes, target))
        assert response.status_code == 200, response.text
        return self

    async def redeem(self, code, **form):
        usual = {"grant_type": "authorization_code", "code": code, "code_verifier": VERIFIER}
        return await self._send("/token", **usual | form)

    async def refresh(self, **form):
        usual = {"grant_type": "refresh_token", "refresh_token": self.refresh_token}
        return await self._send("/token", **usual | form)

    async def revoke(self, token, **form):
        return await self._send("/revoke", token=token, **form)

    async def post(self, headers=None, **body):
        """Send anything to /mcp with its token."""
        usual = {"authorization": f"Bearer {self.access_token}"}
        return await self.site.http.post("/mcp", headers=given(usual | (headers or {})), **body)

    async def rpc(self, method, params=None, *, version=MODERN, headers=None):
        params, usual = dict(params or {}), {"mcp-protocol-version": version}
        if version == MODERN:
            usual |= {"mcp-method": method, "mcp-name": params.get("name")}
            envelope = {"protocolVersion": version, "clientCapabilities": {}}
            params.setdefault(
                "_meta", {f"io.modelcontextprotocol/{k}": v for k, v in envelope.items()}
            )
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return await self.post(usual | (headers or {}), json=message)

    async def attempt(self, tool, /, **arguments):
        """The HTTP response to a tool call, whatever it is."""
        return await self.rpc("tools/call", {"name": tool, "arguments": arguments})

    async def call(self, tool, /, **arguments):
        """The structured result of a call that must succeed."""
        response = await self.attempt(tool, **arguments)
        result = response.json().get("result")
        assert result and not result.get("isError"), response.text
        return result["structuredContent"]

    async def tools(self):
        listed = (await self.rpc("tools/list")).json()["result"]["tools"]
        return {tool["name"]: tool for tool in listed}

    async def has_access(self):
        response = await self.rpc("server/discover")
        assert response.status_code in (200, 401), response.text
        return response.status_code == 200

    async def _send(self, path, headers=None, **form):
        usual = {"client_id": self.client_id, "client_secret": self.client_secret}
        response = await self.site.http.post(path, data=given(usual | form), headers=headers)
        if path == "/token" and response.status_code == 200:
            self.access_token = response.json()["access_token"]
            self.refresh_token = response.json()["refresh_token"]
        return response


@asynccontextmanager
async def open_site(folder, clock=None, **variables):
    """Opening the same folder again is a restart."""
    usual = {
        "PUBLIC_URL": ORIGIN,
        "AUTH_SECRET": "an auth secret of at least 32 characters",
        "DATABASE_PATH": str(folder / "oauth.sqlite"),
        "MEMORIES_CENTER_DATA": str(folder / "center"),
        "MEMORIES_CENTER_VAULT_PASSWORD": "the password of the vaults",
    }
    settings, hasher = Settings.load(usual | variables), Hasher(memory_kib=8, passes=1)
    opened = open_services(settings, clock=clock or Clock(), hasher=hasher, fetcher=Web())
    async with opened as services:
        if not await services.oauth.owner.find():
            await services.oauth.owner.create(EMAIL, PASSWORD)
        yield Site(services, folder)


@pytest.fixture
async def make_site(tmp_path_factory):
    async with AsyncExitStack() as sites:

        async def make(**variables):
            folder = tmp_path_factory.mktemp("site")
            return await sites.enter_async_context(open_site(folder, **variables))

        yield make


@pytest.fixture
async def site(make_site):
    return await make_site()


@pytest.fixture(scope="module")
async def module_site(tmp_path_factory):
    async with open_site(tmp_path_factory.mktemp("site")) as site:
        yield site


@pytest.fixture
def shared_site(module_site):
    """Much cheaper than `site`, for tests that other tests' records cannot disturb."""
    module_site.clock.advance(MINUTE)  # Past the rate limits that the last test spent.
    module_site.web.pages.clear()
    module_site.web.fetched.clear()
    return module_site
