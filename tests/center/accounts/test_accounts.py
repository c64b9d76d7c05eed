import asyncio
import base64
import os
import threading

import pytest
from sqlalchemy import select

from center.access import grants, sessions
from center.store import tables
from center.transfer.sources.detection import read_upload
from gateway.identity.passwords import Hasher
from gateway.web.app import transfer
from tests.support.accounts import (
    NEW_PASSWORD,
    PASSWORD,
    auth,
    is_live,
    new_account,
    ok,
    open_host,
    send,
)
from tests.support.api import ADMIN
from tests.support.clock import DAY, MINUTE
from tests.support.site import EMAIL, open_site, refusal
from tests.support.site import PASSWORD as OWNERS_PASSWORD
from tests.support.visitors import owner_of


async def reset_code(account):
    issued = await ok(account.site, "POST /v1/auth/reset-code", ADMIN, identity=account.identity)
    return issued["code"]


async def upload(account, size):
    data = base64.urlsafe_b64encode(os.urandom(size)).decode()
    return await send(
        account.site, "POST /v1/memories", account.token, kind="file", title="a", body=data
    )


async def test_an_account_is_an_owner_role_member_with_a_random_id_and_a_fresh_vault(host):
    ada, bob = await new_account(host, "ada-lovelace"), await new_account(host)
    member = await ada.member()
    assert (member["role"], member["scope"]) == ("owner", "allow_all")
    assert ada.vault != bob.vault and "lovelace" not in str(member)
    assert (await ok(host, "GET /v1/session", ada.token))["vault"] == ada.vault
    assert set((await ada.login()).json()) == {"token", "expires_at", "vault"}


@pytest.mark.parametrize("chosen", ["vault", "scope", "role", "id"])
async def test_an_account_chooses_no_vault_scope_or_role(host, chosen):
    wanted = {"username": "chooser", "password": PASSWORD}
    assert (await auth(host, "register", **wanted, **{chosen: "default"})).status_code == 422
    assert (await auth(host, "login", identity="chooser", password=PASSWORD)).status_code == 401


async def test_identities_are_trimmed_and_ascii_lowercased(host):
    await new_account(host, " Kelvin\n")
    assert (await auth(host, "login", identity="\tKELVIN ", password=PASSWORD)).is_success
    assert (await auth(host, "login", identity="\u212aelvin", password=PASSWORD)).status_code == 401
    assert (await auth(host, "register", username="kelVin", password=PASSWORD)).status_code == 409


async def test_a_username_is_3_to_64_letters_digits_hyphens_or_underscores(host):
    for good in ("a-_", "9" * 64):
        await new_account(host, good)
    for bad in ("ab", "a" * 65, "a b", "a.b", "adé", "ab\0", "ada@example.com", ""):
        response = await auth(host, "register", username=bad, password=PASSWORD)
        assert response.status_code == 400 and "3 to 64" in response.text, bad


async def test_a_password_is_12_to_256_utf8_bytes(host):
    statuses = {"a" * 11: 400, "é" * 6: 200, "é" * 128: 200, "é" * 128 + "a": 400}
    for n, (password, status) in enumerate(statuses.items()):
        response = await auth(host, "register", username=f"bytes-{n}", password=password)
        assert response.status_code == status, password


async def test_a_password_is_stored_as_argon2id_and_no_secret_is_on_disk(host):
    assert (await Hasher().hash(PASSWORD)).startswith("$argon2id$v=19$m=65536,t=3,p=1$")
    ada = await new_account(host)
    stored = await host.services.center.store.execute(select(tables.accounts.c.password_hash))
    assert all(password_hash.startswith("$argon2id$") for password_hash in stored.scalars())
    code = await reset_code(ada)
    disk = b"".join(path.read_bytes() for path in host.folder.rglob("*") if path.is_file())
    assert ada.identity.encode() in disk
    assert not [secret for secret in (PASSWORD, ada.token, code) if secret.encode() in disk]


async def test_of_two_registrations_for_one_name_one_wins(host):
    both = [auth(host, "register", username="wanted", password=PASSWORD) for _ in range(2)]
    assert sorted(response.status_code for response in await asyncio.gather(*both)) == [200, 409]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b'{"identity": "%s", "password": "p"}' % (b"a" * 4096), 413),
        (b'{"identity": "\\ud800", "password": "p"}', 400),
        (b'{"identity": "a\\u0000", "password": "\\u0000"}', 401),
        (b'{"identity": 5, "password": "p"}', 422),
        (b"", 422),
    ],
    ids=["past 4 KiB", "lone surrogate", "NUL", "a number", "empty"],
)
async def test_a_body_is_json_of_at_most_4_kib(host, body, status):
    assert (await host.http.post("/v1/auth/login", content=body)).status_code == status


async def test_a_wrong_password_and_an_unknown_identity_get_one_reply_for_one_hash(
    host, monkeypatch
):
    ada, hasher, hashed = await new_account(host), host.services.oauth.owner.hasher, []
    run = hasher._run
    monkeypatch.setattr(hasher, "_run", lambda work: hashed.append(work) or run(work))
    replies = set()
    for n, identity in enumerate((ada.identity, "nobody", EMAIL), 1):
        response = await auth(host, "login", identity=identity, password=OWNERS_PASSWORD)
        replies.add((response.status_code, response.text))
        assert len(hashed) == n
    assert [status for status, _ in replies] == [401]


async def test_a_session_ends_at_logout_or_after_a_week(host):
    ada = await new_account(host)
    other = (await ada.login()).json()
    assert other["expires_at"] == host.clock() + 7 * DAY
    assert (await auth(host, "logout", ada.token)).is_success
    host.clock.advance(7 * DAY - 1)
    assert [await is_live(host, token) for token in (ada.token, other["token"])] == [False, True]
    host.clock.advance(1)
    assert not await is_live(host, other["token"])


async def test_past_the_limit_the_oldest_session_ends(host, monkeypatch):
    monkeypatch.setattr(sessions, "MAX_PER_MEMBER", 2)
    ada = await new_account(host)
    host.clock.advance(1)
    tokens = [ada.token, *[(await ada.login()).json()["token"] for _ in range(2)]]
    assert [await is_live(host, token) for token in tokens] == [False, True, True]


async def test_changing_the_password_ends_the_other_sessions(host):
    ada, bob = await new_account(host), await new_account(host)
    other = (await ada.login()).json()["token"]
    wrong = await auth(host, "password", ada.token, password="wrong", new_password=NEW_PASSWORD)
    short = await auth(host, "password", ada.token, password=PASSWORD, new_password="short")
    assert (wrong.status_code, short.status_code, await is_live(host, other)) == (403, 400, True)
    await ok(
        host, "POST /v1/auth/password", ada.token, password=PASSWORD, new_password=NEW_PASSWORD
    )
    live = [await is_live(host, token) for token in (ada.token, other, bob.token)]
    assert live == [True, False, True]
    assert [(await ada.login(p)).status_code for p in (PASSWORD, NEW_PASSWORD)] == [401, 200]


async def test_a_grant_cannot_change_the_password_or_sign_out(host):
    ada = await new_account(host)
    grant = (await ok(host, "POST /v1/grants", ada.token, scope="all"))["token"]
    changing = await auth(host, "password", grant, password=PASSWORD, new_password=NEW_PASSWORD)
    assert (changing.status_code, (await auth(host, "logout", grant)).status_code) == (403, 403)


async def test_a_sign_in_that_a_new_password_overtakes_gets_no_session(host, monkeypatch):
    ada, hasher = await new_account(host), host.services.oauth.owner.hasher
    code, verify = await reset_code(ada), hasher.verify

    async def overtaken(stored, password):
        await ok(host, "POST /v1/auth/reset", code=code, password=NEW_PASSWORD)
        return await verify(stored, password)

    monkeypatch.setattr(hasher, "verify", overtaken)
    assert (await ada.login()).status_code == 401


async def test_a_reset_code_sets_a_password_once_and_keeps_the_vault(host):
    ada = await new_account(host)
    saved = await ok(host, "POST /v1/memories", ada.token, title="Tea", body="Green.")
    grant = (await ok(host, "POST /v1/grants", ada.token))["token"]
    code = await reset_code(ada)
    assert (await ada.login()).is_success
    assert (await auth(host, "reset", code=code, password="short")).status_code == 400
    both = [auth(host, "reset", code=code, password=NEW_PASSWORD) for _ in range(2)]
    won, lost = sorted(await asyncio.gather(*both), key=lambda response: response.status_code)
    assert (won.status_code, lost.status_code) == (200, 401)
    kept = await ok(host, f"GET /v1/memories/{saved['id']}", won.json()["token"])
    assert kept["body"] == "Green."
    assert not await is_live(host, ada.token) and not await is_live(host, grant)
    assert [(await ada.login(p)).status_code for p in (PASSWORD, NEW_PASSWORD)] == [401, 200]


async def test_a_reset_code_ends_with_a_newer_one_or_after_a_day(host):
    ada = await new_account(host)
    older, newer = await reset_code(ada), await reset_code(ada)
    assert (await auth(host, "reset", code=older, password=NEW_PASSWORD)).status_code == 401
    host.clock.advance(DAY)
    assert (await auth(host, "reset", code=newer, password=NEW_PASSWORD)).status_code == 401


async def test_only_the_operator_issues_a_reset_code_and_never_for_the_owner(host):
    ada = await new_account(host)
    for token, identity, status in [
        (None, ada.identity, 401),
        (ada.token, ada.identity, 403),
        (ADMIN, EMAIL, 404),
    ]:
        assert (await auth(host, "reset-code", token, identity=identity)).status_code == status


async def test_an_identity_has_3_registrations_in_15_minutes(host):
    async def register():
        return await auth(host, "register", username="thrice", password=PASSWORD)

    assert [(await register()).status_code for _ in range(4)] == [200, 409, 409, 429]
    assert (await register()).headers["retry-after"] == "900"
    host.clock.advance(15 * MINUTE)
    assert (await register()).status_code == 409


async def test_an_identity_has_10_sign_ins_which_the_page_and_the_routes_share(host):
    ada, browser = await new_account(host), host.new_browser()
    page = await browser.open("/sign-in")
    for _ in range(5):
        assert (await ada.login("wrong")).status_code == 401
        assert (await browser.submit(page, email=ada.identity, password="no")).status_code == 401
    assert (await ada.login()).status_code == 429
    assert (await browser.submit(page, email=ada.identity, password=PASSWORD)).status_code == 429
    host.clock.advance(15 * MINUTE)
    assert (await ada.login()).is_success


async def test_there_are_60_attempts_a_minute_overall(host):
    burst = [auth(host, "login", identity=f"stranger-{n}", password="wrong") for n in range(61)]
    statuses = sorted(response.status_code for response in await asyncio.gather(*burst))
    assert statuses == [401] * 60 + [429]
    assert (await auth(host, "register", username="late", password=PASSWORD)).status_code == 429
    host.clock.advance(MINUTE)
    await new_account(host, "late")


async def test_accounts_known_browsers_share_60_a_minute_even_when_they_succeed(host):
    ada = await new_account(host)
    visitor = await ada.in_a_browser()
    form = {"_csrf_token": visitor.csrf, "email": ada.identity, "password": PASSWORD}
    posts = [await visitor.browser.http.post("/sign-in", data=form) for _ in range(61)]
    assert [response.status_code for response in posts] == [303] * 60 + [429]


async def test_mcp_answers_while_sign_ins_wait_for_their_two_hashing_threads(host, monkeypatch):
    assistant, release, hashing = await host.connect(), threading.Event(), asyncio.Queue()
    loop, hasher = asyncio.get_running_loop(), host.services.oauth.owner.hasher
    run = hasher._run

    def held(work):
        loop.call_soon_threadsafe(hashing.put_nowait, None)
        assert release.wait(60)
        return work()

    monkeypatch.setattr(hasher, "_run", lambda work: run(lambda: held(work)))
    logins = [auth(host, "login", identity=f"stranger-{n}", password="wrong") for n in range(8)]
    burst = asyncio.gather(*logins)
    try:
        await asyncio.wait_for(asyncio.gather(hashing.get(), hashing.get()), 60)
        await assistant.call("memory_save", content="Saved during a burst.")
        assert (await assistant.call("memory_recall", query="burst"))["results"]
        assert hashing.empty()
    finally:
        release.set()
    assert {response.status_code for response in await burst} == {401}


async def test_an_account_holds_at_most_100_active_grants(host, monkeypatch):
    assert grants.MAX_ACTIVE_PER_ACCOUNT == 100
    monkeypatch.setattr(grants, "MAX_ACTIVE_PER_ACCOUNT", 2)
    ada, bob = await new_account(host), await new_account(host)
    parent = await ok(host, "POST /v1/grants", ada.token, scope="all", minutes=2)
    await ok(host, "POST /v1/grants", parent["token"], minutes=1)
    assert (await send(host, "POST /v1/grants", ada.token)).status_code == 429
    await ok(host, "POST /v1/grants", bob.token)
    host.clock.advance(MINUTE)
    await ok(host, "POST /v1/grants", ada.token)


async def test_accounts_cannot_use_up_the_servers_grants(host, monkeypatch):
    assert grants.MAX_ACTIVE_OF_ALL_ACCOUNTS == grants.MAX_ACTIVE // 2
    monkeypatch.setattr(grants, "MAX_ACTIVE", 4)
    monkeypatch.setattr(grants, "MAX_ACTIVE_OF_ALL_ACCOUNTS", 2)
    ada, bob = await new_account(host), await new_account(host)
    for token in (ADMIN, ada.token, bob.token):
        await ok(host, "POST /v1/grants", token, minutes=1)
    refused = await send(host, "POST /v1/grants", ada.token, minutes=1)
    assert refused.status_code == 429 and "accounts" in refused.text
    await ok(host, "POST /v1/grants", ADMIN, minutes=1)
    host.clock.advance(MINUTE)
    await ok(host, "POST /v1/grants", ada.token, minutes=1)


async def test_accounts_cannot_take_every_turn_at_importing(host, monkeypatch):
    reading, finish = asyncio.Queue(), asyncio.Event()

    async def read_slowly(upload):
        if upload.data == b"slow":
            reading.put_nowait(upload)
            await finish.wait()
        return read_upload(upload.data, upload.name, upload.format)

    monkeypatch.setattr(transfer, "read_in_subprocess", read_slowly)
    ada, owner = await (await new_account(host)).in_a_browser(), await owner_of(host)
    path = "/app/transfer/import"
    slow = asyncio.create_task(ada.post(path, pasted="slow"))
    await reading.get()
    statuses = [(await each.post(path, pasted="tea")).status_code for each in (ada, owner)]
    finish.set()
    assert [*statuses, (await slow).status_code] == [429, 200, 200]


async def test_webhooks_are_refused_in_an_accounts_vault(host):
    ada, wanted = await new_account(host), {"op": "webhook_allow", "url": "https://hooks.test/a"}
    lent = await ok(host, "POST /v1/grants", ADMIN, vault=ada.vault, scope="all")
    for token in (ada.token, lent["token"]):
        assert refusal(await send(host, "POST /v1/rpc", token, **wanted)) == (403, "forbidden")
    owners = await ok(host, "POST /v1/grants", ADMIN, scope="all")
    await ok(host, "POST /v1/rpc", owners["token"], **wanted)


async def test_a_vault_holds_max_vault_mib_as_it_is_now_configured(tmp_path):
    async with open_host(tmp_path, max_vault_mib=1) as site:
        ada, bob = await new_account(site), await new_account(site)
        assert (await upload(ada, 600_000)).is_success
        full = await upload(ada, 600_000)
        assert full.status_code == 413 and "past its 1 MiB" in full.text
        assert (await upload(bob, 600_000)).is_success
    async with open_host(tmp_path, max_vault_mib=2) as ada.site:
        assert (await upload(ada, 600_000)).is_success


async def test_max_accounts_counts_those_that_remain(tmp_path):
    async with open_host(tmp_path, max_accounts=1) as site:
        ada = await new_account(site)
        full = await auth(site, "register", username="bob", password=PASSWORD)
        assert full.status_code == 403 and "no room" in full.text
        await ok(site, f"DELETE /v1/members/{(await ada.member())['id']}", ADMIN)
        await new_account(site, "bob")


async def test_closing_registration_keeps_accounts_and_no_auth_config_shuts_them_out(tmp_path):
    async with open_host(tmp_path) as site:
        ada = await new_account(site)
    async with open_host(tmp_path, registration_enabled=False, registration_mode="email") as site:
        ada.site = site
        config = await ok(site, "GET /v1/auth/config")
        assert config == {"registration_enabled": False, "registration_mode": "email"}
        assert (await auth(site, "register", username="bob", password=PASSWORD)).status_code == 403
        assert (await site.browser.open("/sign-up")).status_code == 403
        assert await is_live(site, ada.token) and (await ada.login()).is_success
    async with open_site(tmp_path) as ada.site:
        assert not await is_live(ada.site, ada.token)
        assert (await ada.login()).status_code == 403


async def test_a_locked_store_registers_and_signs_in_nobody(tmp_path):
    async with open_host(tmp_path) as site:
        ada = await new_account(site)
        await ok(site, "POST /v1/admin/lock", ADMIN)
        registering = await auth(site, "register", username="bob", password=PASSWORD)
        page = await site.browser.open("/sign-in")
        at_the_page = await site.browser.submit(page, email=ada.identity, password=PASSWORD)
        assert refusal(registering) == refusal(await ada.login()) == (503, "locked")
        assert at_the_page.status_code == 503
        assert (await auth(site, "logout", ada.token)).is_success
