import pytest

from gateway.config.settings import Settings
from gateway.identity import rate_limit
from gateway.runtime.edge import client_address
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


@pytest.mark.parametrize(
    ("trust", "is_believed"),
    [
        ("X-Real-IP", True),
        ("x-real-ip,192.0.2.9", True),
        ("x-real-ip,10.0.0.0/8", False),
        ("1", False),
        ("", False),
    ],
)
async def test_x_real_ip_is_counted_only_where_it_is_trusted(make_site, trust, is_believed):
    proxy = (await make_site(TRUST_PROXY=trust)).http_from("192.0.2.9")

    async def fail(client):
        # As on Railway, where the last hop is one of its own.
        headers = {"x-real-ip": client, "x-forwarded-for": f"{client}, 203.0.113.1"}
        return (await proxy.post("/token", headers=headers)).status_code

    assert [await fail("198.51.100.1") for _ in range(61)] == [400] * 60 + [429]
    assert await fail("198.51.100.2") == (400 if is_believed else 429)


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
