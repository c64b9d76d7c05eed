"""Outbound HTTP on httpx, and the httpx2 and aiohttp objects that callers may still pass."""

import asyncio
import socket

import aiohttp
import httpx
import httpx2
import pytest
import truststore

from center.client import CenterClient, Unavailable
from center.client.center_client import _trust
from gateway.cli.doctor_checks import examine
from gateway.config.settings import Settings
from gateway.runtime.outbound import GuardedClient, tls_context
from gateway.wiring import upstream as wiring
from mcp_tools.agentmemory import AgentMemory
from mcp_tools.backend import ToolError
from tests.support.clock import Clock
from tests.support.tls import TlsSite
from tests.support.upstream import Reply, Upstream, hangs_up, says, stalls

either_library = pytest.mark.parametrize("library", [httpx, httpx2], ids=["httpx", "httpx2"])
UNLOCKED = Reply({"locked": False, "restart_required": False})
HALF_A_REPLY = Reply(b"{", headers={"content-length": 100})


@pytest.fixture
def server():
    with Upstream().running() as server:
        yield server


@pytest.fixture
def unheard():
    """The URL of a port that is ours and refuses connections."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{bound.getsockname()[1]}"


def opened(server):
    variables = {"AGENTMEMORY_URL": server.url, "AGENTMEMORY_SECRET": "s" * 32}
    return wiring.open_agentmemory(Settings.load(variables), Clock())


async def save(backend):
    return (await backend.call(None, "memory_save", {"content": "鷺"})).content[0].text


@either_library
def test_the_center_client_takes_a_client(library, server, unheard):
    server.reply = UNLOCKED
    with library.Client(headers={"x-mine": "1"}, trust_env=False) as http:
        assert not CenterClient(server.url, http=http).status().locked
        with pytest.raises(Unavailable) as refusal:
            CenterClient(unheard, http=http).status()
    assert server.requests[0].headers["x-mine"] == "1"
    assert isinstance(refusal.value.__cause__, library.ConnectError)


def test_the_center_client_trusts_the_systems_authorities(tmp_path, monkeypatch):
    assert isinstance(_trust(None, False, trust_env=False), truststore.SSLContext)
    with TlsSite(tmp_path).running() as site:
        site.reply = UNLOCKED
        monkeypatch.setenv("SSL_CERT_FILE", str(site.ca_file))
        with httpx.Client(
            verify=_trust(None, False, trust_env=True), mounts={"all://localhost": None}
        ) as http:
            assert not CenterClient(site.url, http=http).status().locked


@either_library
async def test_the_guarded_client_takes_a_transport(library, tmp_path):
    with TlsSite(tmp_path).running() as site:
        async with library.AsyncHTTPTransport(verify=tls_context(site.ca_file)) as transport:
            client = GuardedClient(transport, ["localhost"])
            site.reply = Reply(b"fine")
            assert (await client.get(site.url, 100))[0] == b"fine"
            assert await client.post(site.url, {}, b"{}") == 200
            for site.reply in (hangs_up, HALF_A_REPLY):
                with pytest.raises(ConnectionError):
                    await client.get(site.url, 100)


@either_library
async def test_the_doctor_takes_a_client(library, unheard):
    async with library.AsyncClient(trust_env=False) as http:
        [finding] = await examine(http, unheard)
    assert f"The connection to {unheard} failed" in finding.detail


async def test_agentmemory_takes_an_aiohttp_session(server, unheard):
    async with aiohttp.ClientSession() as session:
        backend = AgentMemory(session, server.url, "secret", None, Clock())
        server.reply = says("fine")
        assert await save(backend) == "fine"
        assert server.requests[0].body["arguments"] == {"content": "鷺"}
        assert server.requests[0].headers["authorization"] == "Bearer secret"
        server.reply = Reply({"tools": []})
        await backend.check()
        for server.reply in (hangs_up, HALF_A_REPLY):
            with pytest.raises(ToolError, match="outcome of this write is unknown"):
                await save(backend)
        with pytest.raises(ToolError, match=r"unavailable$"):
            await save(AgentMemory(session, unheard, "secret", None, Clock()))


async def test_no_proxy_or_netrc_is_taken_from_the_environment(server, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login someone password theirs")
    server.reply = says("fine")
    with Upstream().running() as proxy:
        for name, value in {
            "http_proxy": proxy.url,
            "no_proxy": "",
            "NETRC": tmp_path / "netrc",
        }.items():
            monkeypatch.setenv(name, str(value))
        async with opened(server) as backend:
            assert await save(backend) == "fine"
    assert proxy.requests == []
    assert server.requests[0].headers["authorization"] == f"Bearer {'s' * 32}"


async def test_a_failed_or_cancelled_call_gives_its_connection_back(server, monkeypatch):
    monkeypatch.setattr(wiring, "_MAX_CONNECTIONS", 1)
    async with opened(server) as backend:
        for server.reply in (hangs_up, HALF_A_REPLY, says("x" * 3_000_000)):
            with pytest.raises(ToolError):
                await save(backend)

        loop = asyncio.get_running_loop()

        def cancels(handler):
            loop.call_soon_threadsafe(call.cancel)
            stalls(handler)

        server.reply = cancels
        call = asyncio.create_task(save(backend))
        with pytest.raises(asyncio.CancelledError):
            await call

        server.reply = says("fine")
        assert await asyncio.gather(*(save(backend) for _ in range(3))) == ["fine"] * 3
