import asyncio

import pytest

from tests.support.browser import form_on
from tests.support.clock import DAY, MINUTE
from tests.support.site import EMAIL, PASSWORD, open_site


async def sign_in(browser, email=EMAIL, password=PASSWORD, **changes):
    page = await browser.open("/sign-in")
    return await browser.submit(page, email=email, password=password, **changes)


async def is_signed_in(browser):
    return "Signed in as" in (await browser.open("/")).text


async def guess(browser, times, email=EMAIL):
    return [(await sign_in(browser, email, "wrong")).status_code for _ in range(times)]


async def test_the_address_is_read_whatever_its_case_and_spaces(shared_site):
    browser = shared_site.new_browser()
    assert not await is_signed_in(browser)
    await sign_in(browser, f" {EMAIL.upper()} ")
    assert await is_signed_in(browser)


async def test_an_unknown_user_and_a_wrong_password_get_the_same_page_for_the_same_work(
    site, monkeypatch
):
    hasher, hashed = site.services.oauth.owner.hasher, []
    run = hasher._run
    monkeypatch.setattr(hasher, "_run", lambda work: hashed.append(work) or run(work))
    wrong = await sign_in(site.browser, password="wrong")
    assert len(hashed) == 1
    unknown = await sign_in(site.browser, "other@example.com")
    assert len(hashed) == 2
    assert wrong.status_code == unknown.status_code == 401
    tokens = [form_on(page).fields["_submission"][0] for page in (unknown, wrong)]
    assert wrong.text == unknown.text.replace("other@example.com", EMAIL).replace(*tokens)
    assert not await is_signed_in(site.browser)


async def test_cookies_are_host_only_secure_and_hidden_from_scripts(shared_site):
    http = shared_site.new_browser().http
    page = await http.get("/sign-in")
    form = form_on(page).fields | {"email": EMAIL, "password": PASSWORD}
    response = await http.post("/sign-in", data=form, headers={"origin": "null"})
    cookies = page.headers.get_list("set-cookie") + response.headers.get_list("set-cookie")
    assert (response.status_code, len(cookies)) == (303, 3)
    for cookie in cookies:
        assert cookie.startswith("__Host-")
        assert {"secure", "httponly", "samesite=lax", "path=/"} <= set(cookie.lower().split("; "))


async def test_signing_in_works_on_plain_loopback(make_site):
    site = await make_site(PUBLIC_URL="http://127.0.0.1:8080")
    assert await (await site.connect()).has_access()


@pytest.mark.parametrize(
    "then", ["https://other.test/", "//other.test", "/\\other.test", "/consent?a\r\nb: c", "/token"]
)
async def test_signing_in_is_no_open_redirect(shared_site, then):
    page = await sign_in(shared_site.new_browser(), next=then)
    assert (page.status_code, page.url.path) == (200, "/")


@pytest.mark.parametrize("token", [None, "forged", "é" * 200])
async def test_signing_in_needs_the_pages_csrf_token(shared_site, token):
    browser = shared_site.new_browser()
    assert (await sign_in(browser, _csrf_token=token)).status_code == 403
    assert not await is_signed_in(browser)


@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("application/json", b"{}"),
        ("application/x-www-form-urlencoded", b"\xff=%ff&_csrf_token=a&_csrf_token=b"),
        ("application/x-www-form-urlencoded", b"a" * 70_000),
        ("multipart/form-data", b"no boundary"),
        ("multipart/form-data; boundary=b", b"--b\r\n\xff"),
    ],
    ids=["JSON", "not UTF-8", "oversized", "no boundary", "broken parts"],
)
async def test_a_malformed_form_is_refused(shared_site, content_type, body):
    browser = shared_site.new_browser()
    await browser.open("/sign-in")
    response = await browser.http.post(
        "/sign-in", content=body, headers={"content-type": content_type}
    )
    assert response.status_code in (400, 403, 413)


async def test_a_typed_address_stays_text(shared_site):
    typed = '"><script>alert(1)</script>'
    page = await sign_in(shared_site.new_browser(), typed)
    assert "<script>" not in page.text
    assert form_on(page).fields["email"] == [typed]


async def test_signing_out_ends_the_session_on_the_server(shared_site):
    browser, copy = shared_site.new_browser(), shared_site.new_browser()
    home = await sign_in(browser)
    copy.http.cookies.update(dict(browser.http.cookies))
    assert (await browser.submit(home, "/sign-out", _csrf_token=None)).status_code == 403
    assert await is_signed_in(copy)
    await browser.submit(await browser.open("/"), "/sign-out")
    assert not await is_signed_in(copy)


async def test_a_session_lasts_a_week(shared_site):
    browser = shared_site.new_browser()
    await sign_in(browser)
    shared_site.clock.advance(7 * DAY - 1)
    assert await is_signed_in(browser)
    shared_site.clock.advance(1)
    assert not await is_signed_in(browser)


async def test_a_password_reset_ends_sessions_and_the_old_password(site):
    await sign_in(site.browser)
    await site.services.oauth.owner.reset_password("a new password, long enough")
    assert not await is_signed_in(site.browser)
    assert (await sign_in(site.browser)).status_code == 401
    await sign_in(site.browser, password="a new password, long enough")
    assert await is_signed_in(site.browser)


async def test_an_identity_has_ten_attempts_in_fifteen_minutes_across_restarts(tmp_path):
    async with open_site(tmp_path) as site:
        guesses = await asyncio.gather(*(guess(site.new_browser(), 1) for _ in range(12)))
        assert sorted(guesses) == [[401]] * 10 + [[429]] * 2
    async with open_site(tmp_path, site.clock) as site:
        limited = await sign_in(site.browser, EMAIL.upper())
        assert (limited.status_code, limited.headers["retry-after"]) == (429, "900")
        site.clock.advance(15 * MINUTE)
        await sign_in(site.browser)
        assert await is_signed_in(site.browser)


async def test_success_resets_the_count(site):
    await guess(site.browser, 9)
    await sign_in(site.browser)
    assert await guess(site.new_browser(), 11) == [401] * 10 + [429]


async def test_strangers_share_sixty_a_minute_and_cannot_lock_out_a_known_browser(site):
    await sign_in(site.browser)
    site.clock.advance(MINUTE)
    stranger = site.new_browser()
    for email in (EMAIL, *(f"{n}@example.com" for n in range(5))):
        assert await guess(stranger, 10, email) == [401] * 10
    assert await guess(stranger, 1, "new@example.com") == [429]
    assert (await sign_in(site.browser)).status_code == 200
    assert await guess(site.browser, 11) == [401] * 10 + [429]
