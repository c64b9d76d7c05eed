"""The resolver and the transport are always injected: nothing here opens a socket."""

import asyncio
import socket

import httpx
import pytest

from gateway.errors import BadSettings
from gateway.runtime import outbound

URL, PUBLIC, PUBLIC_V6 = "https://client.test/id.json", "93.184.216.34", "2606:2800:220:1::1"
NOT_PUBLIC = """
    127.0.0.1 0.0.0.0 10.0.0.1 172.16.0.1 192.168.0.1 169.254.1.1 100.64.0.1 192.0.0.9 198.18.0.1
    224.0.0.1 255.255.255.255 :: ::1 fd00::1 fe80::1%eth0 fec0::1 ff02::1 ::ffff:10.0.0.1
    ::10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:a00:1:: 2001::1 2001:db8::1
"""


async def chunks(count):
    for _ in range(count):
        yield b"x" * 512


class Network(httpx.AsyncBaseTransport):
    def __init__(self, *addresses, status=200, body=None, down=(), exempt=()):
        self.addresses, self.status, self.body, self.down = addresses, status, body, down
        self.requests = []
        self.client = outbound.GuardedClient(self, exempt, self.resolve)

    async def resolve(self, host, port):
        if not self.addresses:
            raise socket.gaierror
        return list(self.addresses)

    async def handle_async_request(self, request):
        self.requests.append(request)
        if request.url.host in self.down:
            raise httpx.ConnectError("refused")
        return httpx.Response(
            self.status, headers={"location": URL}, content=self.body or chunks(2)
        )

    async def refusal(self, url=URL):
        with pytest.raises(ConnectionError) as refusal:
            await self.client.get(url, 1024)
        return str(refusal.value)


async def test_it_connects_to_the_checked_addresses_under_the_hosts_name():
    network = Network(PUBLIC_V6, PUBLIC, down=[PUBLIC_V6])
    body, _ = await network.client.get("https://Client.test:8443/id.json", 1024)
    assert body == b"x" * 1024
    assert [request.url.host for request in network.requests] == [PUBLIC_V6, PUBLIC]
    assert network.requests[1].headers["host"] == "client.test:8443"
    assert network.requests[1].extensions["sni_hostname"] == "client.test"


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
async def test_a_host_with_any_private_address_looks_unknown(address):
    network = Network(PUBLIC, address)
    assert await network.refusal() == await Network().refusal()
    assert network.requests == []


async def test_only_the_named_host_is_exempt():
    network = Network("10.0.0.1", exempt=["client.test"])
    await network.refusal("https://sub.client.test/id.json")
    await network.client.get(URL, 1024)
    assert len(network.requests) == 1


@pytest.mark.parametrize(
    "url", ["http://a.test/", "file:///x", "https://u:p@a.test/", "https://", "https://a.test/\n"]
)
async def test_only_a_plain_https_url_is_fetched(url):
    network = Network(PUBLIC)
    await network.refusal(url)
    assert network.requests == []


@pytest.mark.parametrize("status", [204, 302, 307, 404, 500])
async def test_only_a_200_counts_and_no_redirect_is_followed(status):
    network = Network(PUBLIC, status=status)
    assert str(status) in await network.refusal()
    assert len(network.requests) == 1


async def test_size_and_time_are_bounded(monkeypatch):
    async def stalled():
        yield b"x"
        await asyncio.Event().wait()

    assert "larger than 1 KiB" in await Network(PUBLIC, body=chunks(3)).refusal()
    monkeypatch.setattr(outbound, "TIMEOUT", 0.01)
    assert "too long" in await Network(PUBLIC, body=stalled()).refusal()


def test_a_ca_file_that_is_not_pem_names_its_variable(tmp_path):
    (tmp_path / "ca.pem").write_text("not a certificate")
    with pytest.raises(BadSettings, match="OUTBOUND_CA_FILE"):
        outbound.tls_context(tmp_path / "ca.pem")
