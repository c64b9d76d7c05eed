"""`memories serve` with every door open, and the people who use it."""

import re
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2

from tests.support.api import ACCESS, ADMIN, STATIC, bearer
from tests.support.browser import Browser
from tests.support.program import EMAIL, PASSWORD
from tests.support.site import DELETE, READ, REDIRECT, WRITE, Assistant, query_of


def serve(program, **variables):
    return program.serve(**program.settings() | ACCESS | {"MCP_RATE_LIMIT": "0"} | variables)


def resident_mib(server, field="VmRSS"):
    """Linux only. `VmHWM` is the most that it has ever been."""
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s+(\d+)", status)[1]) / 1024


class Users:
    """The operator, an agent with a bearer, and the owner's browser. They outlast a restart."""

    def __init__(self, http):
        self.http, self.browser = http, Browser(http)

    async def connect(self):
        """A new assistant. The browser is signed in from then on."""
        metadata = {"redirect_uris": [REDIRECT], "token_endpoint_auth_method": "none"}
        registered = await self.http.post("/register", json=metadata)
        assistant = Assistant(self, registered.json()["client_id"])
        callback = await self.browser.authorize(
            assistant.authorization_url(),
            email=EMAIL,
            password=PASSWORD,
            scopes=[READ, WRITE, DELETE],
        )
        succeeded(await assistant.redeem(query_of(callback)["code"]))
        return assistant

    async def send(self, route, token=ADMIN, /, **body):
        """`route` is such as "POST /v1/members"."""
        return await self.http.request(*route.split(), headers=bearer(token), json=body or None)

    async def ok(self, route, token=ADMIN, /, **body):
        return succeeded(await self.send(route, token, **body)).json()

    async def run(self, op, /, **fields):
        return await self.ok("POST /v1/rpc", STATIC, op=op, **fields)


def succeeded(response):
    assert response.status_code == 200, f"{response.url.path}: {response.text[:300]}"
    return response


@asynccontextmanager
async def users_of(program):
    async with httpx2.AsyncClient(
        base_url=f"http://127.0.0.1:{program.port}", timeout=60, trust_env=False
    ) as http:
        yield Users(http)
