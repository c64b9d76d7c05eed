import socket

import httpx
import pytest

from center import errors
from center.access.grants import NewGrant
from center.access.members import NewMember
from center.client.center_client import CenterClient
from center.search.finding import Find
from center.search.operations import Hits, Search
from center.vault.assets import Delete, Put, Read
from center.vault.content import Fields
from tests.support.api import ADMIN, STATIC, serve_api
from tests.support.tls import TlsSite
from tests.support.upstream import Reply, Upstream, hangs_up, stalls

UNLOCKED = Reply({"locked": False, "restart_required": False, "added_later": 1})


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with serve_api(tmp_path_factory.mktemp("center")) as api:
        yield api.url


@pytest.fixture
def other():
    with Upstream().running() as server:
        yield server


def test_an_operation_returns_its_declared_result(url):
    with CenterClient(url, STATIC) as client:
        written = client.run(Put(Fields(title="Tea", body="Oolong 烏龍")))
        assert client.run(Read(written.asset)).body == "Oolong 烏龍"
        hits = client.run(Search("oolong"))
        assert isinstance(hits, Hits) and hits.results[0].id == written.asset
        assert "oolong" in client.run(Find(query="oolong")).terms
        assert client.rpc({"op": "read", "asset": written.asset})["title"] == "Tea"
        assert client.run(Delete(written.asset)).revision != written.revision
        assert client.session().can_delete


@pytest.mark.parametrize(
    ("token", "act", "kind"),
    [
        ("wrong", lambda client: client.session(), errors.Unauthenticated),
        (STATIC, lambda client: client.members(), errors.Forbidden),
        (ADMIN, lambda client: client.remove_member("nobody"), errors.NotFound),
        (ADMIN, lambda client: client.issue_grant(NewGrant(minutes=61)), errors.Invalid),
        (ADMIN, lambda client: client.add_member(NewMember(id="\udcff")), errors.Invalid),
        (ADMIN, lambda client: client.access("\udcff"), errors.Invalid),
        (ADMIN, lambda c: [c.add_member(NewMember(id="twin")) for _ in "ab"], errors.Conflict),
        (STATIC, lambda client: client.rpc({"op": "read"}), errors.Malformed),
    ],
)
def test_a_refusal_comes_back_as_its_class(url, token, act, kind):
    with CenterClient(url, token) as client, pytest.raises(kind):
        act(client)


def test_a_limit_says_how_long_to_wait(url):
    with CenterClient(url, ADMIN) as client:
        with pytest.raises(errors.WrongPassword):
            client.unlock("a guess")
        with pytest.raises(errors.LimitReached) as refusal:
            client.unlock("another")
    assert refusal.value.retry_after == 2


@pytest.mark.parametrize(
    ("url", "because"),
    [
        ("http://center.example", "https"),
        ("http://127.0.0.1.example", "https"),
        ("https://center.example/v1", "origin"),
        ("https://me:hunter2@center.example", "origin"),
        ("https://center.example?a=b", "origin"),
        ("https://center.example#a", "origin"),
        ("center.example", "looks like"),
        ("https://center.example:99999", "looks like"),
        ("https://[", "looks like"),
        ("", "looks like"),
    ],
)
def test_a_url_is_an_origin_and_https_unless_loopback(url, because):
    with pytest.raises(errors.Invalid, match=because) as refusal:
        CenterClient(url)
    assert "hunter2" not in str(refusal.value)


def test_the_token_is_in_no_repr_and_no_refusal():
    with CenterClient("HTTP://[::1]:80/", "hunter2") as client:
        assert repr(client) == "CenterClient('http://[::1]')"
    with pytest.raises(errors.Invalid) as refusal:
        CenterClient("http://localhost", "hunter2\r\nx: y")
    assert "hunter2" not in str(refusal.value)


def test_an_id_cannot_leave_its_route(other):
    with CenterClient(other.url, "token") as client:
        for name in ("..", "", "a/approve"):
            with pytest.raises(errors.Invalid):
                client.cancel(name)
        with pytest.raises(errors.Unavailable):
            client.cancel("a?b#c %")
    assert [request.path for request in other.requests] == ["/v1/requests/a%3Fb%23c%20%25/cancel"]


def test_a_given_client_follows_no_redirect_and_stays_open(other):
    other.routes["/v1/admin/status"] = Reply(status=307, headers={"location": "/elsewhere"})
    with httpx.Client(follow_redirects=True) as http:
        with (
            CenterClient(other.url, "token", http=http) as client,
            pytest.raises(errors.Unavailable, match="redirects"),
        ):
            client.status()
        assert not http.is_closed
    assert len(other.requests) == 1


@pytest.mark.parametrize(
    "reply", [Reply(b"<html>"), Reply({"locked": "no"}), Reply(b"<html>", 502), hangs_up, stalls]
)
def test_what_is_not_a_centers_answer_is_unavailable(other, reply):
    other.reply = reply
    with CenterClient(other.url, timeout=0.1) as client, pytest.raises(errors.Unavailable):
        client.status()


def test_an_unreachable_center_is_unavailable_with_the_cause():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with (
            CenterClient(f"http://127.0.0.1:{unheard.getsockname()[1]}") as client,
            pytest.raises(errors.Unavailable, match="Cannot reach") as refusal,
        ):
            client.status()
    assert isinstance(refusal.value.__cause__, httpx.ConnectError)


def test_a_loopback_bearer_goes_through_no_proxy(url, other, monkeypatch):
    monkeypatch.setenv("http_proxy", other.url)
    monkeypatch.setenv("no_proxy", "")
    with CenterClient(url, ADMIN) as client:
        assert not client.status().locked
    assert other.requests == []


def test_a_certificate_is_checked_unless_told_otherwise(tmp_path):
    with TlsSite(tmp_path).running() as site:
        site.reply = UNLOCKED
        with CenterClient(site.url) as client, pytest.raises(errors.Unavailable):
            client.status()
        assert site.requests == []
        for trust in ({"ca_file": site.ca_file}, {"insecure": True}):
            with CenterClient(site.url, **trust) as client:
                assert not client.status().locked
        with pytest.raises(errors.Invalid, match="PEM"):
            CenterClient(site.url, ca_file=__file__)


def test_audit_entries_are_fetched_page_by_page(other):
    def page(sequence, more):
        entry = {"action": "a", "sequence": sequence, "timestamp": 0, "prev_hash": None, "hash": ""}
        return Reply({"entries": [entry], "next": more})

    other.routes["/v1/audit?after=0&limit=1000"], other.reply = page(1, 1), page(2, None)
    with CenterClient(other.url) as client:
        assert [entry.sequence for entry in client.audit_entries()] == [1, 2]
        other.reply = page(1, 1)
        with pytest.raises(errors.Unavailable, match="same page"):
            list(client.audit_entries())
