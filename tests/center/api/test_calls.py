"""What holds for every route: who gets in, how a body is read, and how a refusal looks."""

import re

import pytest
from sqlalchemy.exc import OperationalError

from tests.support.api import ADMIN, STATIC, bearer
from tests.support.site import refusal

PUBLIC = {"GET /health", "GET /v1/public-key", "GET /v1/auth/config"}


async def routes_of(api):
    paths = (await api.ok("GET /v1/openapi.json"))["paths"]
    return {
        f"{method.upper()} {re.sub(r'{.*?}', 'x', path)}": route
        for path, methods in paths.items()
        for method, route in methods.items()
    }


async def unread():
    raise AssertionError("the body was read")
    yield


@pytest.mark.parametrize(
    "authorization", [b"", b"Bearer", b"Bearer mem_x", b"Bearer \xff", b"Basic " + ADMIN.encode()]
)
async def test_every_route_wants_a_good_bearer_before_it_reads_a_body(shared_api, authorization):
    routes = await routes_of(shared_api)
    assert {name for name, route in routes.items() if not route.get("security")} == PUBLIC
    for name in routes.keys() - PUBLIC:
        headers = {"authorization": authorization}
        response = await shared_api.http.request(*name.split(), headers=headers, content=unread())
        assert refusal(response) == (401, "unauthenticated"), name
        assert response.headers["www-authenticate"].startswith("Bearer")


async def test_the_operators_routes_refuse_even_an_owner(shared_api):
    names = [n for n in await routes_of(shared_api) if re.search("/(admin|members|tickets)", n)]
    assert len(names) == 14
    for name in names:
        assert refusal(await shared_api.send(name, STATIC)) == (403, "forbidden"), name


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b'{"minutes": "5"}', 422, "minutes"),
        (b'{"minutes": 5.5}', 422, "minutes"),
        (b'{"minuets": 5}', 422, "minuets"),
        (b"[]", 422, "object"),
        (b"null", 422, "object"),
        (b'{"minutes": 61}', 400, "minutes"),
        (b'{"scope": "most"}', 400, "scope"),
        (b'{"vault": "a b"}', 400, "name"),
        (b'{"minutes":', 400, "JSON"),
        (b'{"scope": "\xff"}', 400, "UTF-8"),
        (b" " * 65537, 413, "65,536"),
    ],
    ids=lambda value: str(value)[:24],
)
async def test_a_bad_body_is_refused_with_its_cause(shared_api, body, status, cause):
    response = await shared_api.http.post("/v1/grants", headers=bearer(ADMIN), content=body)
    assert response.status_code == status
    assert response.json().keys() == {"error", "message"} and cause in response.json()["message"]


@pytest.mark.parametrize("body", [b"", b"{}", b"\xef\xbb\xbf{}\r\n"])
async def test_an_empty_body_means_the_defaults(shared_api, body):
    response = await shared_api.http.post("/v1/grants", headers=bearer(ADMIN), content=body)
    assert (response.status_code, response.json()["scope"]) == (200, "read")
    assert response.headers["cache-control"] == "no-store"


@pytest.mark.parametrize(
    ("route", "expected"),
    [
        ("GET /v1/nothing", (404, "not_found")),
        ("PUT /v1/members", (405, "method_not_allowed")),
        ("POST /v1/members", (422, "malformed")),
        ("DELETE /v1/members/%00", (404, "not_found")),
        ("GET /v1/audit?limit=0", (400, "invalid")),
        ("GET /v1/audit?format=xml", (400, "invalid")),
        ("GET /v1/requests?status=lost", (400, "invalid")),
        ("GET /v1/session", (401, "unauthenticated")),
        ("POST /v1/rpc", (401, "unauthenticated")),
        ("POST /v1/bootstrap", (403, "forbidden")),
        ("POST /v1/restore", (403, "forbidden")),
    ],
)
async def test_every_refusal_has_one_shape(shared_api, route, expected):
    response = await shared_api.send(route)
    assert refusal(response) == expected and response.json().keys() == {"error", "message"}
    assert response.headers["cache-control"] == "no-store"


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        (OperationalError("hunter2", None, OSError()), (503, "unavailable")),
        (ConnectionError("hunter2"), (503, "unavailable")),
        (KeyError("hunter2"), (500, "server_error")),
    ],
)
async def test_a_fault_tells_nothing_of_itself(shared_api, monkeypatch, fault, expected):
    async def fail(*_):
        raise fault

    monkeypatch.setattr(shared_api.center.store.database, "execute", fail)
    response = await shared_api.send("GET /v1/members")
    assert refusal(response) == expected and "hunter2" not in response.text
