"""`memories serve` when it is killed, stopped, or out of disk."""

import asyncio
import json
import resource
import socket
import sys
from contextlib import contextmanager

import pytest

from bench import kills
from tests.support.api import STATIC
from tests.support.browser import form_on
from tests.support.live import serve, succeeded, users_of
from tests.support.program import wait_until
from tests.support.site import refusal

pytestmark = pytest.mark.slow

_STORAGE_FAILED = "storage failed"


async def test_kills_amid_parallel_writes_lose_none_that_was_acknowledged(program):
    acknowledged = await kills.survive(program, 2)
    assert all(acknowledged.counts[kind] >= 2 for kind in kills.KINDS)


@contextmanager
def full_disk(server):
    """No file can be written past its first byte. It takes no privilege, as a mount would."""
    usual = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1, usual[1]))
    try:
        yield
    finally:
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, usual)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can limit another process.")
async def test_a_full_disk_refuses_writes_clearly_and_corrupts_nothing(program):
    program.seed()
    async with users_of(program) as users:
        with serve(program) as server:
            assistant = await users.connect()
            kept = (await assistant.call("memory_save", content="The ferry is at 9."))["memory"]
            member = await users.ok("POST /v1/members", id="agent")
            editor = await users.browser.open("/app/new")

            with full_disk(server):
                await every_door_refuses_to_write(users, assistant, editor)
                found = await assistant.call("memory_recall", query="ferry")
                assert [each["id"] for each in found["results"]] == [kept["id"]]
                assert (await users.run("read", asset=kept["id"]))["body"] == kept["content"]
                assert kept["content"] in succeeded(await users.browser.open("/app/")).text

            succeeded(await assistant.refresh())
            await assistant.call("memory_save", content="There is room again.")

            with full_disk(server):
                removal = await users.send("DELETE /v1/members/agent")
                assert removal.status_code == 503 and _STORAGE_FAILED in removal.text
            status = await users.ok("GET /v1/admin/status")
            assert status == {"locked": True, "restart_required": True}
            read = await users.send("POST /v1/rpc", member["token"], op="list")
            assert refusal(read) == (503, "restart_required")
            assert (await users.send("GET /readyz")).status_code == 503
            assert [each["id"] for each in (await users.ok("GET /v1/members"))["members"]]

        with serve(program):
            await users.ok("DELETE /v1/members/agent")
            assert await kills.verify(users, kills.Acknowledged()) == (2, 2)


async def every_door_refuses_to_write(users, assistant, editor):
    result = (await assistant.attempt("memory_save", content="No room.")).json()["result"]
    assert result["isError"] and _STORAGE_FAILED in result["content"][0]["text"]

    put = await users.send("POST /v1/rpc", STATIC, op="put", content={"body": "No room."})
    assert refusal(put) == (503, "unavailable") and _STORAGE_FAILED in put.text

    assert refusal(await assistant.refresh()) == (503, "temporarily_unavailable")

    page = await users.browser.submit(editor, "/app/new", body="What I typed.")
    assert page.status_code == 503 and _STORAGE_FAILED in page.text
    assert "What I typed." in page.text and form_on(page, "/app/new")


async def test_sigterm_finishes_a_request_in_flight_and_takes_no_new_one(program):
    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", program.port)) == 0

    body = json.dumps({"op": "put", "content": {"body": "Sent as it stopped."}})
    head = f"authorization: Bearer {STATIC}\r\ncontent-length: {len(body)}\r\nexpect: 100-continue"
    program.seed()
    with serve(program) as server:
        reader, writer = await asyncio.open_connection("127.0.0.1", program.port)
        writer.write(f"POST /v1/rpc HTTP/1.1\r\n{head}\r\n\r\n".encode())
        assert b"100 Continue" in await reader.readuntil(b"\r\n\r\n")

        server.process.terminate()
        wait_until(lambda: not is_listening(), server.process, lambda: server.log)
        writer.write(body.encode())
        reply = await reader.read()
        writer.close()

        assert reply.startswith(b"HTTP/1.1 200") and b'"revision"' in reply
        assert server.process.wait(60) == 0 and '"level":"error"' not in server.log
