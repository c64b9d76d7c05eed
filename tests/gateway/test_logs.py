import asyncio
import json
import logging

import pytest

from gateway.runtime.logs import JsonLines

SECRET = "hunter2"


@pytest.fixture
def log(caplog):
    caplog.set_level(logging.INFO, "gateway")
    caplog.handler.setFormatter(JsonLines())
    return caplog


async def test_a_request_is_one_line_with_its_id_and_none_of_its_text(site, log):
    headers = {"authorization": f"Bearer {SECRET}"}
    await site.http.get(f"/.well-known/{SECRET}")
    reply = await site.http.post(f"/token?code={SECRET}", data={"code": SECRET}, headers=headers)
    _, entry = map(json.loads, log.text.splitlines())
    assert (entry["route"], entry["status"]) == ("/token", reply.status_code)
    assert entry["message"] == entry["event"] == "request"
    assert entry["request_id"] == reply.headers["x-request-id"]
    assert SECRET not in log.text


def test_an_exception_is_logged_by_type_and_place_only(log):
    try:
        int(SECRET)
    except ValueError:
        logging.getLogger("center.vault").exception("failed")
    entry = json.loads(log.text)
    assert entry["error"] == "ValueError" and entry["stack"][0].startswith("test_logs.py:")
    assert SECRET not in log.text


@pytest.mark.parametrize("library", ["httpx2", "oauthlib"])
def test_a_librarys_arguments_are_left_out(log, library):
    logging.getLogger(library).warning("got %s", SECRET)
    assert json.loads(log.text)["event"] == f"{library}: got %s"


async def test_an_exception_that_nobody_awaited_is_not_quoted(log):
    loop = asyncio.get_running_loop()
    future = loop.create_future()
    future.set_exception(ValueError(SECRET))
    context = {"message": "never retrieved", "future": future, "exception": future.exception()}
    loop.default_exception_handler(context)
    assert "never retrieved" in log.text and SECRET not in log.text
