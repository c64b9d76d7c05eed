"""The Center's own app with a real store: in this process, or on a loopback socket in a thread."""

import socket
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass

import httpx2
import pytest
import uvicorn
from anyio.from_thread import start_blocking_portal

from center.center import Center
from gateway.config.settings import Settings
from gateway.identity.passwords import Hasher
from gateway.wiring.center_app import create_center_app
from gateway.wiring.center_state import open_center
from tests.support.clock import Clock

ADMIN, STATIC = "the-admin-token", "a-static-token"
CENTER_ID, SEED = "corp", "5e" * 32
PASSWORD = "the password of the vaults"
ACCESS = {
    "MEMORIES_CENTER_ID": CENTER_ID,
    "MEMORIES_CENTER_SECRET": SEED,
    "MEMORIES_CENTER_ADMIN_TOKEN": ADMIN,
    "MEMORIES_CENTER_GRANTS": f"{STATIC}:allow_all",
}


def bearer(token):
    return {"authorization": f"Bearer {token}"} if token else {}


@dataclass
class Api:
    app: object
    center: Center | None
    clock: Clock
    url: str = "https://center.test"

    def __post_init__(self):
        self.transport = httpx2.ASGITransport(self.app)
        self.http = httpx2.AsyncClient(transport=self.transport, base_url=self.url)

    async def send(self, route, token=ADMIN, /, **body):
        """`route` is such as "POST /v1/members"."""
        return await self.http.request(*route.split(), headers=bearer(token), json=body or None)

    async def ok(self, route, token=ADMIN, /, **body):
        response = await self.send(route, token, **body)
        assert response.status_code == 200, response.text
        return response.json()

    async def member(self, name, scope="read", **fields):
        """Return its token."""
        return (await self.ok("POST /v1/members", id=name, scope=scope, **fields))["token"]


@asynccontextmanager
async def open_api(folder=None, **variables):
    """With no folder it only signs tickets. Opening the same folder again is a restart."""
    hosting = {"MEMORIES_CENTER_DATA": str(folder), "MEMORIES_CENTER_VAULT_PASSWORD": PASSWORD}
    settings, clock = Settings.load(ACCESS | (hosting if folder else {}) | variables), Clock()
    async with AsyncExitStack() as resources:
        opening = open_center(settings, clock, Hasher(memory_kib=8, passes=1))
        center = await resources.enter_async_context(opening) if folder else None
        yield Api(create_center_app(settings, center, clock), center, clock)


@contextmanager
def serve_api(folder=None, **variables):
    """For blocking clients. Reach it at `.url` only: its store belongs to the other thread."""
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(open_api(folder, **variables)) as api,
    ):
        api.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        # An accepted socket inherits it. Without it, each reply waits 40 ms for an ACK.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        config = uvicorn.Config(api.app, lifespan="off", ws="none", log_config=None)
        server = uvicorn.Server(config)
        serving = portal.start_task_soon(server.serve, [listener])
        try:
            yield api
        finally:
            server.should_exit = True
            serving.result()


@pytest.fixture
async def api(tmp_path):
    """Hosted, in this process. `api.clock.advance` moves its time."""
    async with open_api(tmp_path) as api:
        yield api


@pytest.fixture
def served_api(tmp_path):
    with serve_api(tmp_path) as api:
        yield api
