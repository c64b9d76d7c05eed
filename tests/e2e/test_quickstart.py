from hashlib import sha256
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import httpx2
import pytest

from gateway.models.files import _DEFAULT_REVISION, DEFAULT_MODEL, gather
from tests.support import needs
from tests.support.program import free_port
from tests.support.sdk import Assistant, call, recall

pytestmark = pytest.mark.slow

TUNNEL = "https://tunnel.example.com"


def issuer(server):
    url = f"{server.url}/.well-known/oauth-authorization-server"
    return httpx2.get(url, trust_env=False).json()["issuer"]


async def test_secrets_are_made_once_and_a_public_url_is_remembered(program):
    env_file = program.data / ".env"
    with program.quickstart() as first:
        await Assistant(first, name="Desk assistant").auth.authorize()
        assert first.stop() == 0
    assert f"{first.url}/mcp" in first.printed and first.password in first.printed
    assert env_file.stat().st_mode & 0o777 == 0o600
    assert list(program.cwd.iterdir()) == []

    with program.quickstart("--public-url", "https://Tunnel.Example.com:443/") as moved:
        assert issuer(moved) == TUNNEL
    assert f"{TUNNEL}/mcp" in moved.printed and "Reconnect: Desk assistant" in moved.printed
    assert "Password:" not in moved.printed

    settings = env_file.read_text()
    with program.quickstart() as again:
        assert issuer(again) == TUNNEL
    assert "Reconnect" not in again.printed
    assert env_file.read_text() == settings


def test_a_second_process_on_the_same_store_is_refused(program, server):
    data = server.output.parent / "data"
    settings = (data / ".env").read_text()
    second = program.run("memories", "quickstart", "--data", data, "--port", free_port())
    assert second.returncode == 1
    assert "Another process is using the store" in second.stderr
    assert (data / ".env").read_text() == settings
    assert issuer(server) == server.url


def test_a_taken_port_is_named_and_nothing_is_created(program, server):
    refused = program.run("memories", "quickstart", "--data", program.data, "--port", server.port)
    assert refused.returncode == 1
    assert f"port {server.port}" in refused.stderr
    assert not program.data.exists()


def test_without_the_model_it_says_so_and_serves_keyword_search(program):
    with program.quickstart(MEMORIES_EMBEDDING_MODEL="", HF_HUB_OFFLINE="1") as server:
        server.await_printed("keyword search only, and trying again")


async def test_it_serves_at_once_and_takes_the_model_when_that_arrives(program):
    """The hub is a plain mirror, which holds its files back until a search has answered."""
    needs.model()
    folder = gather(DEFAULT_MODEL).tokenizer.parent
    may_answer = Event()

    class Hub(SimpleHTTPRequestHandler):
        def translate_path(self, path):
            may_answer.wait(60)
            return str(folder / path.partition(f"/{_DEFAULT_REVISION}/")[2])

        def end_headers(self):
            self.send_header("x-repo-commit", _DEFAULT_REVISION)
            self.send_header("etag", sha256(self.path.encode()).hexdigest())
            super().end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        endpoint = f"http://127.0.0.1:{hub.server_port}"
        with program.quickstart(MEMORIES_EMBEDDING_MODEL="", HF_ENDPOINT=endpoint) as server:
            async with Assistant(server).session() as client:
                await call(client, "memory_save", content="Rex is our golden retriever")
                assert await recall(client, "retriever") and not await recall(client, "我们的狗")
                may_answer.set()
                server.await_printed("Search by meaning is on")
                assert "model.safetensors" in server.log and "%" in server.log
                assert await recall(client, "retriever") and await recall(client, "我们的狗")
        hub.shutdown()
