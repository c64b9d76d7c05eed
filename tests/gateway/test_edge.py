import pytest

from gateway import rate_limit
from gateway.edge import client_address
from gateway.settings import Settings
from tests.support.clock import Clock


@pytest.mark.parametrize(
    ("trust", "peer", "forwarded", "address"),
    [
        ("", "10.0.0.1", "192.0.2.1", "10.0.0.1"),
        ("0", "10.0.0.1", "192.0.2.1", "10.0.0.1"),
        ("1", "10.0.0.1", "192.0.2.66, 192.0.2.1", "192.0.2.1"),
        ("1", "10.0.0.1", "", "10.0.0.1"),
        ("1", "10.0.0.1", "192.0.2.66, unknown", "10.0.0.1"),
        ("10.0.0.0/8", "10.0.0.1", "192.0.2.66, 192.0.2.1, 10.0.0.2", "192.0.2.1"),
        ("10.0.0.0/8", "192.0.2.1", "192.0.2.66", "192.0.2.1"),
        ("10.0.0.1", "::ffff:10.0.0.1", "192.0.2.1", "192.0.2.1"),
        ("10.0.0.1", "2001:db8::1:2", "192.0.2.66", "2001:db8::/64"),
        ("", "::1", "", "::/64"),
    ],
)
def test_a_forwarded_address_is_believed_only_from_a_trusted_proxy(trust, peer, forwarded, address):
    trusted = Settings.load({"TRUST_PROXY": trust}).trust_proxy
    assert client_address(peer, forwarded.split(","), trusted) == address


async def test_every_response_has_its_own_request_id(site):
    chosen = {"x-request-id": "mine"}
    replies = [await site.http.get(path, headers=chosen) for path in ("/", "/mcp", "/nowhere")]
    assert len({reply.headers["x-request-id"] for reply in replies} - {"mine"}) == 3
    assert {reply.headers["x-content-type-options"] for reply in replies} == {"nosniff"}


def test_a_rate_limit_counts_each_key_within_its_window():
    clock = Clock()
    limit = rate_limit.RateLimit(2, clock)
    assert [limit.hit(key) for key in "aaab"] == [0, 0, 60, 0]
    clock.advance(59.5)
    assert limit.hit("a") == 1
    clock.advance(0.5)
    assert [limit.hit("a") for _ in range(3)] == [0, 0, 60]
    clock.advance(-3600)
    assert limit.hit("a") == 0


def test_a_flood_of_keys_pushes_the_oldest_out(monkeypatch):
    monkeypatch.setattr(rate_limit, "_MAX_KEYS", 2)
    limit = rate_limit.RateLimit(1, Clock())
    assert [limit.hit(key) for key in "abcca"] == [0, 0, 0, 60, 0]
