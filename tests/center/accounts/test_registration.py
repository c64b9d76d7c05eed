import asyncio
import secrets

import pytest

from center.accounts import registration
from tests.support.accounts import PASSWORD, auth, is_live, ok, open_host
from tests.support.api import ADMIN
from tests.support.clock import DAY, MINUTE
from tests.support.mail import run_relay
from tests.support.site import EMAIL, ORIGIN, query_of, refusal


@pytest.fixture(scope="module")
def module_relay(tmp_path_factory):
    with run_relay(tmp_path_factory.mktemp("relay")) as relay:
        yield relay


@pytest.fixture
def relay(module_relay):
    module_relay.refusals.clear()
    return module_relay


@pytest.fixture(scope="module")
async def module_host(tmp_path_factory, module_relay):
    async with open_host(tmp_path_factory.mktemp("host"), module_relay.table()) as site:
        yield site


@pytest.fixture
def email():
    return f"ada+{secrets.token_hex(4)}@example.com"


async def ask(host, email, **body):
    return await auth(host, "register", email=email, **body)


async def verify(host, email, code):
    return await auth(host, "verify", email=email, code=code, password=PASSWORD)


async def register(host, relay, email):
    await ask(host, email)
    return (await verify(host, email, relay.code_for(email))).raise_for_status().json()


async def members(host):
    return (await ok(host, "GET /v1/members", ADMIN))["members"]


async def test_the_config_says_whether_and_how_and_nothing_of_smtp(host):
    config = await ok(host, "GET /v1/auth/config")
    assert config == {"registration_enabled": True, "registration_mode": "email"}


async def test_the_account_and_its_password_come_at_verification(host, relay, email):
    before = await members(host)
    assert (await ask(host, email, password=PASSWORD)).status_code == 422
    assert (await ask(host, f" {email.upper()} ")).status_code == 202
    assert await members(host) == before
    code = relay.code_for(email)
    assert relay.link_for(email).startswith(f"{ORIGIN}/verify?")
    assert query_of(relay.link_for(email)) == {"email": email, "code": code}
    assert (await auth(host, "verify", email=email, code=code, password="short")).status_code == 400
    assert await is_live(host, (await verify(host, email, f" {code}\r\n")).json()["token"])
    assert (await auth(host, "login", identity=email, password=PASSWORD)).is_success


async def test_a_corrected_clock_does_not_hold_up_a_second_code(host, relay, email):
    host.clock.advance(DAY)
    await ask(host, email)
    early = relay.code_for(email)
    host.clock.advance(-DAY)
    await host.services.sweep()
    host.clock.advance(15 * MINUTE)
    assert (await verify(host, email, early)).status_code == 401
    assert await is_live(host, (await register(host, relay, email))["token"])


async def test_a_server_registers_in_its_one_mode(host):
    assert (await auth(host, "register", username="ada", password=PASSWORD)).status_code == 403


async def test_an_address_is_one_plain_ascii_mailbox(host, relay):
    commands = len(relay.commands)
    for bad in (
        "adé@example.com",
        "ada@exämple.com",
        "ada",
        "ada@localhost",
        "a@example.com,b@example.com",
        "Ada <a@example.com>",
        "a@example.com\r\nBcc: b@example.com",
        "=?utf-8?q?b?=@example.com",
        "a" * 65 + "@example.com",
    ):
        assert refusal(await ask(host, bad)) == (400, "invalid"), bad
    assert len(relay.commands) == commands


async def test_a_code_is_hashed_at_rest_and_good_once_for_its_own_address(host, relay, email):
    await ask(host, email)
    await ask(host, f"other.{email}")
    code = relay.code_for(email)
    disk = b"".join(path.read_bytes() for path in host.folder.rglob("*") if path.is_file())
    assert email.encode() in disk and code.encode() not in disk
    assert (await verify(host, f"other.{email}", code)).status_code == 401
    both = await asyncio.gather(verify(host, email, code), verify(host, email, code))
    assert sorted(response.status_code for response in both) == [200, 401]


async def test_a_code_is_good_for_15_minutes_and_a_repeat_in_them_gets_no_mail(host, relay, email):
    await ask(host, email)
    expired = relay.code_for(email)
    host.clock.advance(15 * MINUTE - 1)
    assert (await ask(host, email, locale="fr")).status_code == 202
    assert len(relay.sent_to(email)) == 1
    host.clock.advance(1)
    assert (await verify(host, email, expired)).status_code == 401
    await ask(host, email)
    host.clock.advance(15 * MINUTE - 1)
    assert (await verify(host, email, relay.code_for(email))).is_success


async def test_a_known_address_and_the_owners_get_the_same_reply_and_no_mail(host, relay, email):
    await register(host, relay, email)
    replies = [await ask(host, address) for address in (f"new.{email}", email, EMAIL.upper())]
    assert {(reply.status_code, reply.text) for reply in replies} == {(202, '{"ok":true}')}
    assert [len(relay.sent_to(address)) for address in (email, EMAIL)] == [1, 0]
    guesses = [await verify(host, address, "guess") for address in (f"new.{email}", email, EMAIL)]
    assert len({(guess.status_code, guess.text) for guess in guesses}) == 1


@pytest.mark.parametrize("hand_over", [0.125, 2])
async def test_a_known_address_gets_the_same_dialogue_and_waits_as_long(
    host, relay, email, monkeypatch, hand_over
):
    timer = iter([0, hand_over]).__next__
    monkeypatch.setattr(host.services.center.registration.mailer, "timer", timer)
    relay.commands.clear()
    await register(host, relay, email)
    await ask(host, email)
    assert relay.commands == ["AUTH", "RCPT", "DATA", "AUTH", "RCPT"]
    after_mail, in_place_of_mail = host.pauses[-2:]
    assert in_place_of_mail == hand_over + after_mail == max(hand_over, 0.25)


async def test_a_known_address_fails_as_a_new_one_does_when_mail_is_down(host, relay, email):
    relay.refusals["RCPT"] = "451 Try later"
    new, known = await ask(host, email), await ask(host, EMAIL)
    assert (new.status_code, new.text) == (503, known.text)


async def test_one_refused_message_does_not_mark_known_addresses(host, relay, email):
    relay.refusals["DATA"] = "550 Not to that address"
    assert (await ask(host, email)).status_code == 503
    relay.refusals.clear()
    assert (await ask(host, EMAIL)).status_code == 202


@pytest.mark.parametrize("step", ["RCPT", "DATA"])
async def test_a_failed_send_is_503_and_creates_nothing(host, relay, email, step, caplog):
    before, relay.refusals[step] = await members(host), f"550 No such user {email}"
    assert refusal(await ask(host, email)) == (503, "unavailable")
    assert await members(host) == before
    assert "No such user" in caplog.text and email not in caplog.text
    relay.refusals.clear()
    await register(host, relay, email)


async def test_a_failed_repeat_leaves_the_first_code_good(host, relay, email):
    await ask(host, email)
    relay.refusals["RCPT"] = "451 Try later"
    assert (await ask(host, email)).status_code == 503
    assert (await verify(host, email, relay.code_for(email))).is_success


async def test_the_locale_chooses_the_language_and_bypasses_no_limit(host, relay, email):
    statuses = [
        (await ask(host, email, locale=tag)).status_code for tag in ["ja", "fr", "de", "es"]
    ]
    assert statuses == [202, 202, 202, 429]
    assert [letter["Content-Language"] for letter in relay.sent_to(email)] == ["ja"]


async def test_verifications_count_as_sign_ins(host, relay, email):
    await ask(host, email)
    for _ in range(5):
        assert (await verify(host, email, "guess")).status_code == 401
        assert (await auth(host, "login", identity=email, password="guess")).status_code == 401
    assert (await verify(host, email, relay.code_for(email))).status_code == 429


async def test_at_most_1024_codes_are_pending_and_a_known_address_counts(host, email, monkeypatch):
    assert registration.MAX_PENDING == 1024
    monkeypatch.setattr(registration, "MAX_PENDING", 2)
    statuses = [(await ask(host, to)).status_code for to in (EMAIL, email, f"third.{email}")]
    assert statuses == [202, 202, 429]
    host.clock.advance(15 * MINUTE)
    assert (await ask(host, f"third.{email}")).status_code == 202


async def test_an_address_signs_in_after_a_change_of_mode_and_no_smtp_closes_registration(
    tmp_path, relay, email
):
    async with open_host(tmp_path, relay.table()) as site:
        await register(site, relay, email)
    async with open_host(tmp_path) as site:
        assert (await auth(site, "login", identity=email, password=PASSWORD)).is_success
    async with open_host(tmp_path, registration_mode="email") as site:
        assert not (await ok(site, "GET /v1/auth/config"))["registration_enabled"]
        assert (await ask(site, f"new.{email}")).status_code == 403


async def test_the_mailed_link_goes_on_to_the_consent_that_was_waiting(host, relay, email):
    assistant, browser = await host.register(), host.new_browser()
    browser.http.headers["accept-language"] = "de-CH,de;q=0.9,en;q=0.8"
    signing_in = await browser.open(assistant.authorization_url())
    asked = await browser.submit(
        await browser.open(f"/sign-up?{signing_in.url.query.decode()}"), email=email
    )
    assert "Check your e-mail" in asked.text
    assert relay.sent_to(email)[0]["Content-Language"] == "de"
    await host.new_browser().open(relay.link_for(email))  # A mail scanner uses nothing up.
    onward = await browser.submit(await browser.open(relay.link_for(email)), password=PASSWORD)
    assert onward.url.path == "/consent" and f"Signed in as {email}" in onward.text
