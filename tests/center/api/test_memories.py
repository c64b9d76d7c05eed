import base64
import socket
from concurrent.futures import ThreadPoolExecutor
from random import Random

import httpx2
import pytest

from tests.support.api import ADMIN, STATIC, bearer, open_api, serve_api

MIB = 1024 * 1024
MEMORIES = "/v1/memories"


@pytest.fixture(scope="module")
async def api(tmp_path_factory):
    async with open_api(tmp_path_factory.mktemp("api")) as api:
        yield api


@pytest.fixture
async def token(api, tmp_path):
    """In a vault of its own."""
    return await api.member(tmp_path.name, "read_write_delete", vault=tmp_path.name)


async def test_put_takes_back_what_get_gave_and_keeps_what_is_left_out(api, token, tmp_path):
    created = await api.ok(f"POST {MEMORIES}", token, title="Tea", body="Green")
    path = f"{MEMORIES}/{created['id']}"
    assert await api.ok(f"GET {path}?vault={tmp_path.name}", token) == created
    assert (created["kind"], created["vault"]) == ("memory", tmp_path.name.lower())
    forged = {"protected": True, "form": "login", "size": 9, "created_at": 1, "id": "other"}
    updated = await api.ok(f"PUT {path}", token, **created | forged | {"body": "Black"})
    assert updated == created | {"body": "Black", "revision": updated["revision"]}
    assert (await api.ok(f"PUT {path}", token, title="Drink"))["body"] == "Black"


async def test_a_stale_expected_revision_is_a_conflict(api, token):
    first = await api.ok(f"POST {MEMORIES}", token, body="one")
    path, stale = f"{MEMORIES}/{first['id']}", first["revision"]
    head = await api.ok(f"PUT {path}", token, body="two", expected_revision=stale)
    for method in ("PUT", "DELETE"):
        in_body = await api.send(f"{method} {path}", token, expected_revision=stale)
        in_query = await api.send(f"{method} {path}?expected_revision={stale}", token)
        assert (in_body.status_code, in_query.status_code) == (409, 409)
    await api.ok(f"DELETE {path}?expected_revision={head['revision']}", token)
    assert (await api.send(f"GET {path}", token)).status_code == 404


async def test_the_list_is_paged_and_only_ordinary_notes_show_a_body(api, token):
    note = await api.ok(f"POST {MEMORIES}", token, title="Note", body="shown")
    encoded = base64.urlsafe_b64encode(b"marker").decode()
    for fields in [
        {"tags": ["a"], "body": "marker"},
        {"kind": "memory", "private": True, "body": "marker"},
        {"kind": "file", "body": encoded},
        {"kind": "credential", "body": encoded},
    ]:
        await api.ok(f"POST {MEMORIES}", token, title="Other", **fields)
    first = await api.ok(f"GET {MEMORIES}?limit=4", token)
    assert [each["kind"] for each in first["memories"]] == ["credential", "file", "memory", "card"]
    assert not any("body" in each for each in first["memories"])
    shown = {name: note[name] for name in ("id", "vault", "title", "body")}
    last = await api.ok(f"GET {MEMORIES}?cursor={first['next']}", token)
    assert last == {"memories": [shown], "next": None}


async def test_a_write_only_caller_gets_the_ids_and_what_it_sent(api):
    writer = await api.member("writer", "write", vault="default")
    asset = (await api.ok(f"POST {MEMORIES}", STATIC, title="marker", body="marker"))["id"]
    reply = await api.ok(f"PUT {MEMORIES}/{asset}", writer, pinned=True)
    assert reply == {"id": asset, "vault": "default", "revision": reply["revision"], "pinned": True}
    secret = await api.ok(f"POST {MEMORIES}", writer, kind="credential", title="Key", body="YWJj")
    assert secret.keys() == {"id", "vault", "revision", "kind", "title"}
    for route in (f"GET {MEMORIES}", f"GET {MEMORIES}/{asset}", f"DELETE {MEMORIES}/{asset}"):
        assert (await api.send(route, writer)).status_code == 403


@pytest.mark.parametrize(
    ("route", "body", "status"),
    [
        ("GET ?vault=other", {}, 403),
        ("POST ?vault=other", {"body": "x"}, 403),
        ("POST ", {"body": "x", "vault": "other"}, 403),
        ("DELETE /x", {"vault": "other"}, 403),
        ("GET ?limit=0", {}, 400),
        ("GET ?limit=many", {}, 400),
        ("GET ?cursor=x", {}, 400),
        ("GET /a%00", {}, 400),
        ("PUT /missing", {"body": "x"}, 404),
        ("POST ", {}, 400),
        ("POST ", {"body": 5}, 422),
        ("POST ", {"body": "x", "titel": "x"}, 422),
        ("POST ", {"kind": "file", "title": "x", "body": "not base64!"}, 400),
    ],
)
async def test_a_bad_request_is_refused(api, route, body, status):
    response = await api.send(route.replace(" ", f" {MEMORIES}"), STATIC, **body)
    assert response.status_code == status, response.text


async def test_the_routes_are_in_the_openapi_document(api):
    paths = (await api.ok("GET /v1/openapi.json"))["paths"]
    assert paths[MEMORIES].keys() == {"get", "post"}
    assert paths[MEMORIES + "/{id}"].keys() == {"get", "put", "delete"}


async def test_content_needs_a_bearer_that_has_a_vault(api):
    for token in (None, ADMIN):
        assert (await api.send(f"GET {MEMORIES}", token)).status_code == 401


@pytest.fixture(scope="module")
def http(tmp_path_factory):
    with (
        serve_api(tmp_path_factory.mktemp("served")) as api,
        httpx2.Client(base_url=api.url, headers=bearer(STATIC), timeout=60) as http,
    ):
        yield http


def file_of(size):
    body = base64.urlsafe_b64encode(Random(1).randbytes(size)).decode()
    return {"kind": "file", "title": "big.bin", "body": body}


def test_the_largest_file_makes_the_round_trip_while_others_are_answered(http):
    note, file = http.post(MEMORIES, json={"body": "small"}).json(), file_of(16 * MIB)

    def round_trip():
        return http.get(f"{MEMORIES}/{http.post(MEMORIES, json=file).json()['id']}").json()

    with ThreadPoolExecutor(1) as pool:
        trip, answers = pool.submit(round_trip), []
        while not trip.done():
            answers.append(http.get(f"{MEMORIES}/{note['id']}").json())
    assert trip.result()["size"] == 16 * MIB
    is_intact = trip.result()["body"] == file["body"]  # Apart, so that a failure prints no diff.
    assert is_intact and len(answers) > 1 and all(answer == note for answer in answers)


def test_one_byte_more_is_refused(http):
    response = http.post(MEMORIES, json=file_of(16 * MIB + 1))
    assert response.status_code == 413 and "16 MiB" in response.text


@pytest.mark.parametrize("route", [f"POST {MEMORIES}", f"PUT {MEMORIES}/x", "POST /v1/rpc"])
def test_a_request_over_the_limit_is_refused_before_its_body_is_sent(http, route):
    with socket.create_connection((http.base_url.host, http.base_url.port), timeout=10) as peer:
        headers = f"host: x\r\nauthorization: Bearer {STATIC}\r\ncontent-length: {24 * MIB + 1}"
        peer.sendall(f"{route} HTTP/1.1\r\n{headers}\r\n\r\n".encode())
        assert peer.recv(12) == b"HTTP/1.1 413"


def test_a_chunked_request_over_the_limit_is_refused(http):
    assert http.post(MEMORIES, content=iter([b" " * MIB] * 25)).status_code == 413
