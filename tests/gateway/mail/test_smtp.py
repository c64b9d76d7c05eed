import socket

import pytest

from gateway.mail import smtp
from tests.support.accounts import PASSWORD, auth, ok, open_host
from tests.support.api import ADMIN
from tests.support.mail import SENDER, SMTP_PASSWORD, run_relay
from tests.support.site import refusal

ADA = "ada@example.com"


@pytest.mark.parametrize(("tls", "logs_in"), [("starttls", True), ("tls", True), ("tls", False)])
async def test_mail_goes_over_verified_tls(tmp_path, tls, logs_in):
    with run_relay(tmp_path, tls) as relay:
        table = relay.table() if logs_in else relay.table(username=None, password_env=None)
        async with open_host(tmp_path, table) as site:
            assert (await auth(site, "register", email=ADA)).status_code == 202
            code = relay.code_for(ADA)
            await ok(site, "POST /v1/auth/verify", email=ADA, code=code, password=PASSWORD)
    [letter] = relay.letters
    assert (letter["From"], letter["To"], "AUTH" in relay.commands) == (SENDER, ADA, logs_in)


@pytest.mark.parametrize(
    ("server", "changes", "logged"),
    [
        ({"tls": "starttls"}, {"ca_file": None}, "CERTIFICATE_VERIFY_FAILED"),
        ({"tls": "tls"}, {"ca_file": None}, "CERTIFICATE_VERIFY_FAILED"),
        ({"tls": "starttls", "name": "other.test"}, {}, "mismatch"),
        ({"tls": "tls", "name": "other.test"}, {}, "mismatch"),
        ({"offers_tls": False}, {}, "STARTTLS"),
        ({}, {"username": "other"}, "535"),
    ],
    ids=["unknown CA", "unknown CA, tls", "other name", "other name, tls", "no TLS", "bad login"],
)
async def test_a_relay_that_cannot_be_trusted_or_used_gives_503_and_no_account(
    tmp_path, caplog, server, changes, logged
):
    with run_relay(tmp_path, **server) as relay:
        async with open_host(tmp_path, relay.table(**changes)) as site:
            assert refusal(await auth(site, "register", email=ADA)) == (503, "unavailable")
            assert (await ok(site, "GET /v1/members", ADMIN))["members"] == []
    assert set(relay.commands) == ({"AUTH"} if "username" in changes else set())
    assert logged in caplog.text and SMTP_PASSWORD not in caplog.text


async def test_a_relay_that_never_answers_is_named_in_the_log(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(smtp, "_TIMEOUT_SECONDS", 0.1)
    with run_relay(tmp_path) as relay, socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        async with open_host(tmp_path, relay.table(port=port)) as site:
            assert refusal(await auth(site, "register", email=ADA)) == (503, "unavailable")
    assert f"port {port}" in caplog.text and "block outbound SMTP" in caplog.text


async def test_a_relay_that_has_stopped_gives_503(tmp_path):
    with run_relay(tmp_path) as relay:
        pass
    async with open_host(tmp_path, relay.table()) as site:
        assert refusal(await auth(site, "register", email=ADA)) == (503, "unavailable")
