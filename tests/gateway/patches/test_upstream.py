"""Each library still has the fault that its patch mends, and the parts that the patch relies on.

When one of these fails after an upgrade, adapt the patch, or delete it if the fault is gone.
http_limits, precompiled and mcp_runner have a test file each beside this one.
"""

import gc
import inspect
import signal
import socket
from functools import _lru_cache_wrapper

import asyncpg
import pytest
import uvicorn
from dotenv import dotenv_values
from litestar import Litestar, Request, _multipart, post
from litestar.config.csrf import CSRFConfig
from litestar.datastructures import UploadFile
from litestar.middleware.csrf import CSRFMiddleware, generate_csrf_token
from litestar.params import FromQuery
from litestar.testing import AsyncTestClient
from multipart import PushMultipartParser

from center.errors import Invalid
from gateway.patches.asyncpg_sockets import connection_class_with
from gateway.patches.csrf import AsciiOnlyCsrf
from gateway.patches.dotenv_lines import BadLine, read_assignments
from gateway.patches.multipart_forms import make_multipart_safe
from gateway.patches.request_caches import forget_parsed_requests
from gateway.patches.uvicorn_signals import stop_only_the_server_on_signals


def test_litestar_raises_on_a_csrf_token_that_is_not_ascii():
    config, good = CSRFConfig("secret"), generate_csrf_token("secret")
    with pytest.raises(TypeError):
        CSRFMiddleware(None, config)._csrf_tokens_match(good + "é", good)
    assert not AsciiOnlyCsrf(None, config)._csrf_tokens_match(good + "é", good)
    assert AsciiOnlyCsrf(None, config)._csrf_tokens_match(good, good)


async def field(head, content):
    async def body():
        yield b'--b\r\nContent-Disposition: form-data; name="f"%b\r\n\r\n' % head
        yield content + b"\r\n--b--\r\n"

    return (await _multipart.parse_multipart_form(body(), b"b"))["f"]


@pytest.fixture
def unpatched_multipart(monkeypatch):
    monkeypatch.setattr(_multipart, "UploadFile", UploadFile)
    monkeypatch.setattr(_multipart, "PushMultipartParser", PushMultipartParser)


async def test_litestar_spools_a_large_upload_to_disk(unpatched_multipart):
    async def is_on_disk():
        upload = await field(b'; filename="big"', bytes(2 * 1024**2))
        with upload.file:
            return upload.rolled_to_disk

    assert await is_on_disk()
    make_multipart_safe()
    assert not await is_on_disk()


async def test_litestar_decodes_a_field_with_any_codec_that_it_names(unpatched_multipart):
    head = b"\r\nContent-Type: text/plain; charset=punycode"
    assert await field(head, b"caf-dma") == "café"
    make_multipart_safe()
    assert await field(head, b"caf-dma") == "caf-dma"
    with pytest.raises(Invalid):
        await field(head, b"\xff")


async def test_no_cache_of_litestar_grows_with_what_requests_bring():
    @post("/")
    async def read(request: Request, q: FromQuery[str]) -> list[str]:
        return [q, request.cookies["c"], (await request.form())["f"]]

    app = Litestar([read], logging_config=None)
    gc.unfreeze()  # `get_objects` leaves out what the test run has frozen.
    caches = [
        each
        for each in gc.get_objects()
        if type(each) is _lru_cache_wrapper and str(each.__module__).startswith("litestar.")
    ]

    gc.freeze()

    async def grown():
        for cache in caches:
            cache.cache_clear()
        sizes = []
        for text in ("one", "two"):
            reply = await client.post(
                f"/?q={text}", data={"f": text}, headers={"cookie": f"c={text}"}
            )
            assert reply.json() == [text] * 3
            sizes.append({cache.__name__: cache.cache_info().currsize for cache in caches})
        return {name for name, size in sizes[1].items() if size > sizes[0][name]}

    async with AsyncTestClient(app) as client:
        assert await grown()
        app.asgi_handler = forget_parsed_requests(app.asgi_handler)
        assert await grown() == set()


def test_dotenv_passes_over_a_line_that_it_cannot_read(tmp_path):
    text = 'A=1\n\n\nB="open\n'
    (tmp_path / ".env").write_text(text)
    assert dotenv_values(tmp_path / ".env") == {"A": "1"}
    with pytest.raises(BadLine, match="Line 4 "):
        read_assignments(text)
    with pytest.raises(BadLine, match="Line 1 "):
        read_assignments("NAME\n")
    assert read_assignments("# note\nexport A='${B}'\nB=\n") == [("A", "${B}"), ("B", "")]


def test_uvicorn_raises_a_signal_again_once_it_has_stopped():
    heard, server = [], uvicorn.Server(uvicorn.Config(None, log_config=None))
    usual = {stop: signal.getsignal(stop) for stop in (signal.SIGINT, signal.SIGTERM)}

    def stop():
        with server.capture_signals():
            signal.raise_signal(signal.SIGTERM)

    try:
        signal.signal(signal.SIGTERM, lambda *_: heard.append("again"))
        stop()
        assert heard == ["again"]
        server.should_exit = False
        stop_only_the_server_on_signals(server)
        stop()
        assert server.should_exit and heard == ["again"]
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)


async def test_asyncpg_shows_its_socket_only_to_the_connection_class(postgres_cluster):
    assert not [name for name in inspect.signature(asyncpg.connect).parameters if "keepal" in name]
    assert list(inspect.signature(asyncpg.Connection).parameters)[:2] == ["protocol", "transport"]
    keepalive = (socket.SOL_SOCKET, socket.SO_KEEPALIVE)
    connection = await asyncpg.connect(
        f"{postgres_cluster}/postgres", connection_class=connection_class_with([(*keepalive, 1)])
    )
    try:
        assert connection._transport.get_extra_info("socket").getsockopt(*keepalive)
    finally:
        await connection.close()
