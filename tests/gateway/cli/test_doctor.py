import asyncio
import json
import socket
import sys
from contextlib import asynccontextmanager

import httpx2
import pytest
import uvicorn

from gateway.cli import doctor_checks as doctor
from gateway.cli.main import memories
from tests.support.nginx import nginx
from tests.support.program import free_port
from tests.support.site import ORIGIN
from tests.support.tls import TlsSite
from tests.support.upstream import Reply, Upstream, drips, hangs_up

RESOURCE = "/.well-known/oauth-protected-resource"
ISSUER = "/.well-known/oauth-authorization-server"


def answering(path, status, **reply):
    async def proxy(request, forward):
        if request.url.path.startswith(path):
            return httpx2.Response(status, **reply)
        return await forward(request)

    return proxy


async def passing(request, forward):
    return await forward(request)


async def stripping_tokens(request, forward):
    request.headers.pop("authorization", None)
    return await forward(request)


async def without_dns(request, forward):
    raise httpx2.ConnectError("no address") from socket.gaierror()


async def faults(site, proxy=passing, origin=ORIGIN):
    forward, asked = httpx2.ASGITransport(site.app).handle_async_request, set()

    def handle(request):
        asked.add(f"https://{request.url.host}")
        return proxy(request, forward)

    async with httpx2.AsyncClient(transport=httpx2.MockTransport(handle)) as http:
        findings = await doctor.examine(http, origin)
    assert asked == {origin}
    return [f"{each.detail} {each.cure}" for each in findings if not each.ok]


def reported(result):
    findings = json.loads(result.stdout)
    found = " ".join(f"{each['detail']} {each['cure']}" for each in findings if not each["ok"])
    assert result.exit_code == bool(found)
    return found


@asynccontextmanager
async def listening(site, listener):
    server = uvicorn.Server(uvicorn.Config(site.app, lifespan="off", ws="none", log_config=None))
    serving = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        await serving


async def test_a_sound_server_has_no_fault_and_gains_no_client(shared_site):
    assert await faults(shared_site) == []
    assert await shared_site.services.oauth.clients.all() == []


async def test_a_wrong_public_url_is_named_once_and_not_followed(shared_site):
    [fault] = await faults(shared_site, origin="https://tunnel.test")
    assert f"PUBLIC_URL is {ORIGIN}" in fault and "Set PUBLIC_URL=https://tunnel.test" in fault


FAILS_BECAUSE = {
    "/mcp redirects to https://b.test/": answering(
        "/mcp", 307, headers={"location": "https://b.test/"}
    ),
    "strips the challenge": answering("/mcp", 401),
    "proxy's own login": answering("/mcp", 401, headers={"www-authenticate": "Basic"}),
    "strips the Authorization header": stripping_tokens,
    "firewall or bot check": answering("/register", 403, text="<html>"),
    "/mcp answered 200": answering("/mcp", 200, json={}),
    f"{RESOURCE}/mcp answered 404": answering(RESOURCE, 404),
    f"{ISSUER} answered 200": answering(ISSUER, 200, text="[" * 300_000),
    "Something other than Memories": answering(ISSUER, 200, json={"issuer": [7]}),
    "cannot reach Memories": answering("/", 502),
    "not found in DNS": without_dns,
}


@pytest.mark.parametrize("cause", FAILS_BECAUSE)
async def test_a_fault_on_the_way_is_named(shared_site, cause):
    [fault] = await faults(shared_site, FAILS_BECAUSE[cause])
    assert cause in fault


async def test_a_dead_backend_is_named(make_site):
    site = await make_site(
        AGENTMEMORY_URL=f"http://127.0.0.1:{free_port()}", AGENTMEMORY_SECRET="secret"
    )
    [fault] = await faults(site)
    assert "a backend is not ready" in fault and "AGENTMEMORY_URL" in fault


@pytest.mark.parametrize(
    ("directives", "path", "cause"),
    [("", "/mcp/", ""), ("proxy_hide_header WWW-Authenticate;", "", "strips the challenge")],
)
async def test_the_command_examines_a_real_proxy(run, make_site, tmp_path, directives, path, cause):
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        nginx(tmp_path, listener.getsockname()[1], directives=directives) as proxy,
    ):
        async with listening(await make_site(PUBLIC_URL=proxy.url), listener):
            found = reported(await run("doctor", proxy.url + path, "--ca-file", proxy.ca_file))
    assert cause in found if cause else found == ""


async def test_connection_faults_are_told_apart(run, tmp_path, monkeypatch):
    with TlsSite(tmp_path).running() as tls, Upstream().running() as plain:
        plain.reply = hangs_up
        for cause, arguments in {
            "is not trusted": [tls.url],
            "mismatch": [f"https://127.0.0.1:{tls.server_port}", "--ca-file", tls.ca_file],
            "Check that the server runs, on this port": [f"http://127.0.0.1:{free_port()}"],
            "disconnected": [plain.url],
        }.items():
            assert cause in reported(await run("doctor", *arguments))
        plain.reply = Reply(b"<html>Welcome</html>")
        assert "leads to Memories" in reported(await run("doctor", plain.url))
        plain.reply = drips
        monkeypatch.setattr(doctor, "TIMEOUT", 0.05)
        assert "did not answer" in reported(await run("doctor", plain.url))


async def test_a_port_without_tls_is_named(run, shared_site):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"https://127.0.0.1:{listener.getsockname()[1]}"
        async with listening(shared_site, listener):
            assert "speaks plain HTTP" in reported(await run("doctor", url))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["127.0.0.1:1"], "starts with https://"),
        (["http://127.0.0.1:1/sse"], "no path"),
        (["https://127.0.0.1:1", "--ca-file", __file__], "PEM file"),
    ],
)
async def test_a_bad_argument_is_named(run, arguments, cause):
    result = await run("doctor", *arguments)
    assert result.exit_code == 2 and cause in result.stderr


def test_a_terminal_gets_sentences_and_no_control_code_from_the_server(monkeypatch, capsys):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    with Upstream().running() as server, pytest.raises(SystemExit, match="1"):
        server.reply = Reply({"resource": "https://\x1b[2J/mcp"})
        memories(["doctor", server.url])
    printed = capsys.readouterr().out
    assert "FAULT" in printed and r"PUBLIC_URL is https://\x1b[2J, but" in printed
    assert "\x1b[2J" not in printed
