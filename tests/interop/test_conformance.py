"""The official conformance suite's scenarios that apply to a stateless, tools-only server."""

import json

import pytest

from tests.support.program import free_port
from tests.support.remote import reach

pytestmark = pytest.mark.slow

SUITE = "node_modules/.bin/conformance"
NO_FIXTURE_TOOL = "Not testable: server does not list the diagnostic tool"
# For each scenario, exactly the checks that cannot pass, with the suite's own reason.
CANNOT_APPLY = {
    "server-initialize": {},
    "ping": {},
    "tools-list": {},
    "dns-rebinding-protection": {},
    "http-header-validation": {},
    "prompts-list": {},
    "resources-list": {},
    "caching": {},
    "server-stateless": {
        "sep-2575-server-rejects-undeclared-capability": NO_FIXTURE_TOOL,
        "sep-2575-missing-capability-http-400": NO_FIXTURE_TOOL,
        "sep-2575-http-server-no-independent-requests-on-stream": NO_FIXTURE_TOOL,
        "sep-2575-server-no-log-without-loglevel": NO_FIXTURE_TOOL,
        "sep-2575-server-sends-subscription-ack": "no subscription-delivered capability",
        "sep-2575-server-tags-subscription-id": "no subscription-delivered capability",
        "sep-2575-server-honors-notification-filter": "no subscription-delivered capability",
        "sep-2575-server-sends-prompts-list-changed-on-subscription": "prompts.listChanged",
        "sep-2575-server-sends-tools-list-changed-on-subscription": "tools.listChanged",
    },
}


def checks_in(folder):
    return [check for path in folder.rglob("checks.json") for check in json.loads(path.read_text())]


@pytest.fixture(scope="module")
async def token(server):
    async with reach(server) as site:
        return (await site.connect()).access_token


@pytest.mark.parametrize("scenario", CANNOT_APPLY)
async def test_every_server_check_that_can_apply_passes(scenario, server, token, node, tmp_path):
    async with node("bearer-proxy.js", UPSTREAM=server.url, TOKEN=token) as proxy:
        url = f"{await proxy.line_starting('http://')}/mcp"
        async with node(SUITE, "server", "--url", url, "--scenario", scenario, "-o", ".") as suite:
            await suite.finish()

    checks = checks_in(tmp_path)
    unmet = {check["id"]: check for check in checks if check["status"] not in ("SUCCESS", "INFO")}
    assert any(check["status"] == "SUCCESS" for check in checks)
    assert unmet.keys() == CANNOT_APPLY[scenario].keys()
    for name, reason in CANNOT_APPLY[scenario].items():
        assert reason in json.dumps(unmet[name])


async def test_every_authorization_check_passes(remote, node, tmp_path):
    url, port = remote.server.url, free_port()
    client = await remote.register(redirect_uris=[f"http://127.0.0.1:{port}/callback"])
    options = ["--url", url, "--resource", f"{url}/mcp", "--client-id", client.client_id]
    async with node(SUITE, "authorization", *options, "--port", port, "-o", ".") as suite:
        callback = await remote.consent(await suite.line_starting(f"{url}/authorize"))
        await remote.http.get(callback, headers={"connection": "close"})
        await suite.finish()

    results = {check["id"]: check["status"] for check in checks_in(tmp_path)}
    assert {"authorization-server-metadata", "authorization-code-grant"} <= results.keys()
    assert set(results.values()) == {"SUCCESS"}, results
