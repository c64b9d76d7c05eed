"""The TypeScript SDKs, against a server on a real socket whose clock the test moves."""

import asyncio
import json
import socket

import pytest
import uvicorn

from tests.support.clock import HOUR
from tests.support.site import EMAIL, HANDSHAKE, MODERN, PASSWORD


@pytest.fixture
async def served(make_site):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        site = await make_site(PUBLIC_URL=f"http://127.0.0.1:{listener.getsockname()[1]}")
        server = uvicorn.Server(
            uvicorn.Config(site.app, ws="none", lifespan="off", log_config=None)
        )
        serving = asyncio.create_task(server.serve([listener]))
        yield site
        server.should_exit = True
        await serving


@pytest.mark.parametrize(
    ("sdk", "mode", "version"),
    [(1, "legacy", HANDSHAKE), (2, "legacy", HANDSHAKE), (2, "auto", MODERN)],
)
async def test_three_parallel_calls_survive_an_expiry(sdk, mode, version, served, node):
    url = served.services.settings.public_url
    async with node("typescript-client.js", sdk, f"{url}/mcp", mode) as client:
        authorization_url = await client.line_starting(f"{url}/authorize")
        client.tell(
            await served.browser.authorize(authorization_url, email=EMAIL, password=PASSWORD)
        )

        # The second expiry is past the grace, so it works only if the client kept a live token.
        for hours in range(3):
            client.tell(f"A note after {hours} hours, number")
            report = json.loads(await client.line_starting('{"saved"'))
            refreshes = [200, 200, 200] if hours else []
            assert report == {"saved": 3, "signIns": 1, "version": version, "refreshes": refreshes}
            served.clock.advance(HOUR)

    listed = await (await served.connect()).call("memory_recall", query="note")
    assert len(listed["results"]) == 9
