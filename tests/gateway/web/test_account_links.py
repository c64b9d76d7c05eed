"""Links that no longer work, a relay that was down, and a mistyped password."""

import pytest

from tests.support.accounts import NEW_PASSWORD, PASSWORD, auth, new_account, ok, open_host
from tests.support.api import ADMIN
from tests.support.mail import run_relay

ADA, SPENT, DIFFER = "ada@example.com", "wrong, used or expired", "two passwords differ"


@pytest.fixture
def relay(tmp_path):
    with run_relay(tmp_path) as relay:
        yield relay


@pytest.fixture
async def mailing(tmp_path, relay):
    async with open_host(tmp_path, relay.table()) as site:
        yield site


@pytest.fixture
async def host(tmp_path):
    async with open_host(tmp_path) as site:
        yield site


def is_spent(page):
    return SPENT in page.text and 'type="password"' not in page.text


async def reset_link(host, account):
    reply = await ok(host, "POST /v1/auth/reset-code", ADMIN, identity=account.identity)
    return f"/reset?code={reply['code']}"


async def test_a_reset_link_survives_a_typo_and_says_when_it_is_used_or_expired(host):
    ada, browser, other = await new_account(host), host.new_browser(), host.new_browser()
    link = await reset_link(host, ada)
    left_open = await other.open(link)
    typo = await browser.submit(await browser.open(link), password=NEW_PASSWORD, repeated="x" * 12)
    assert typo.status_code == 400 and DIFFER in typo.text
    done = await browser.submit(typo, password=NEW_PASSWORD, repeated=NEW_PASSWORD)
    assert done.url.path.startswith("/app")
    assert is_spent(await other.open(link))
    assert is_spent(await other.submit(left_open, password=PASSWORD))

    link = await reset_link(host, ada)
    assert not is_spent(await other.open(link))
    host.clock.advance(86401)
    assert is_spent(await other.open(link))


async def test_a_mailed_link_says_when_it_is_used_and_tells_no_address_from_another(mailing, relay):
    await auth(mailing, "register", email=ADA)
    browser, link = mailing.new_browser(), relay.link_for(ADA)
    typo = await browser.submit(await browser.open(link), password=PASSWORD, repeated="x" * 12)
    assert DIFFER in typo.text
    await browser.submit(typo, password=PASSWORD, repeated=PASSWORD)
    await auth(mailing, "register", email="waiting@example.com")
    others = [f"/verify?email={name}@example.com&code=x" for name in ("waiting", "new", "%00")]
    pages = [await browser.open(each) for each in (link, *others)]
    assert all(is_spent(page) and page.status_code == 410 for page in pages)
    assert len({page.text.partition("<h1>")[2].partition("Start again")[0] for page in pages}) == 1


async def test_a_typo_neither_makes_an_account_nor_changes_a_password(host):
    browser = host.new_browser()
    form = await browser.open("/sign-up")
    typo = await browser.submit(form, username="ada", password=PASSWORD, repeated="x" * 12)
    assert DIFFER in typo.text
    await browser.submit(typo, password=PASSWORD, repeated=None)
    typed = {"password": PASSWORD, "new_password": NEW_PASSWORD}
    typo = await browser.submit(await browser.open("/password"), **typed, repeated=PASSWORD)
    assert DIFFER in typo.text
    assert "is changed" in (await browser.submit(typo, **typed, repeated=NEW_PASSWORD)).text


async def test_failed_mails_lock_out_neither_a_new_address_nor_a_known_one(mailing, relay):
    await auth(mailing, "register", email=ADA)
    await auth(mailing, "verify", email=ADA, code=relay.code_for(ADA), password=PASSWORD)
    for email in (ADA, "new@example.com"):
        relay.refusals["RCPT"] = "451 Try later"
        down = [(await auth(mailing, "register", email=email)).status_code for _ in range(4)]
        relay.refusals.clear()
        up = [(await auth(mailing, "register", email=email)).status_code for _ in range(4)]
        assert (down, up) == ([503] * 4, [202, 202, 202, 429])
    assert len(relay.sent_to("new@example.com")) == 1


@pytest.mark.parametrize(
    ("asked", "switched_to", "written_in"),
    [("en", "zh-Hans", "zh-CN"), ("zh-CN", "en", "en"), ("fr", "", "fr"), ("zh-TW", "", "zh-TW")],
)
async def test_mail_is_in_the_pages_language(mailing, relay, asked, switched_to, written_in):
    browser = mailing.new_browser()
    browser.http.headers["accept-language"] = asked
    if switched_to:
        await browser.open(f"/language?to={switched_to}&next=/sign-up")
    await browser.submit(await browser.open("/sign-up"), "/sign-up", email=ADA)
    assert relay.sent_to(ADA)[0]["Content-Language"] == written_in


async def test_a_second_click_on_verify_or_reset_signs_in_as_the_first_did(mailing, relay):
    await auth(mailing, "register", email=ADA)

    async def click_twice(link, password):
        browser = mailing.new_browser()
        form = await browser.open(link)
        for _click in range(2):
            home = await browser.submit(form, password=password, repeated=password)
            assert home.url.path.startswith("/app")

    await click_twice(relay.link_for(ADA), PASSWORD)
    reset = await ok(mailing, "POST /v1/auth/reset-code", ADMIN, identity=ADA)
    await click_twice(f"/reset?code={reset['code']}", NEW_PASSWORD)
