"""A form takes effect once, in a browser without script."""

import asyncio
import re

from gateway.web import submissions
from tests.support.accounts import NEW_PASSWORD, PASSWORD, is_signed_in, open_host
from tests.support.browser import form_on
from tests.support.visitors import Visitor


async def send(browser, page, action, files=None, **changes):
    """The reply itself, and not the page that it leads to."""
    data = form_on(page, action).fields | changes
    data.pop("file", None)
    return await browser.http.post(action, data=data, files=files, follow_redirects=False)


async def send_thrice(*form, **changes):
    """Twice at once, and again later. All get one reply."""
    replies = [*await asyncio.gather(send(*form, **changes), send(*form, **changes))]
    replies.append(await send(*form, **changes))
    seen = {(each.status_code, each.text, each.headers.get("set-cookie")) for each in replies}
    assert len(seen) == 1
    return replies[0]


async def test_an_upload_is_stored_once_and_another_file_is_another_upload(join):
    member = await join()
    form = member.browser, await member.get("/app/files"), "/app/files"
    assert (await send_thrice(*form, files={"file": ("a.txt", b"one")})).status_code == 303
    assert [each.size for each in (await member.run("list")).assets] == [3]
    await send(*form, files={"file": ("a.txt", b"other")})
    assert sorted(each.size for each in (await member.run("list")).assets) == [3, 5]


async def test_a_second_click_on_delete_reports_the_first(join):
    member = await join("rwd")
    path = f"/app/memories/{(await member.note()).asset}"
    reply = await send_thrice(member.browser, await member.get(path), f"{path}/delete")
    assert reply.status_code == 303 and "trash" in reply.headers["set-cookie"]


async def test_a_refusal_is_not_remembered(join):
    member = await join("rwd")
    note = await member.note()
    path = f"/app/memories/{note.asset}"
    form = member.browser, await member.get(path), f"{path}/pin"
    await member.run("delete", asset=note.asset)
    assert (await send(*form)).status_code == 404
    await member.run("reapply", asset=note.asset, revision=note.revision)
    assert (await send(*form)).status_code == 303
    assert (await member.run("read", asset=note.asset)).pinned


async def test_a_reply_is_for_its_own_session(join):
    member, reader = await join("rwd"), await join("r")
    path = f"/app/memories/{(await member.note()).asset}"
    form = member.browser, await member.get(path), f"{path}/pin"
    assert (await send(*form)).status_code == 303
    await member.browser.submit(await member.get("/sign-in/token"), token=reader.token)
    assert (await send(*form)).status_code == 403


async def test_a_secret_is_revealed_anew_each_time(join):
    member = await join("allow_all")
    secret = await member.run("put", content={"kind": "credential", "title": "K", "body": "b25l"})
    page = await member.get(f"/app/memories/{secret.asset}")
    form = member.browser, page, f"/app/secrets/{secret.asset}/reveal"
    assert ">one<" in (await send(*form)).text
    await member.run("delete", asset=secret.asset)
    assert (await send(*form)).status_code == 404


async def test_signing_in_again_from_the_same_page_gives_a_live_session(shared_site, join):
    token, browser = (await join()).token, shared_site.new_browser()
    page = await browser.open("/sign-in/token")
    await browser.submit(await browser.submit(page, token=token), "/sign-out")
    assert (await browser.submit(page, token=token)).url.path == "/app/"


async def test_an_account_is_made_and_its_password_changed_once(tmp_path):
    async with open_host(tmp_path) as site:
        browser, stranger = site.new_browser(), site.new_browser()
        page, typed = await browser.open("/sign-up"), {"username": "ada", "password": PASSWORD}
        assert (await send_thrice(browser, page, "/sign-up", **typed)).status_code == 303
        assert await is_signed_in(Visitor(browser, ""))

        theirs = await stranger.open("/sign-up")
        token = form_on(page, "/sign-up").fields["_submission"]
        taken = await send(stranger, theirs, "/sign-up", _submission=token, **typed)
        assert taken.status_code == 409 and not await is_signed_in(Visitor(stranger, ""))

        page = await browser.open("/password")
        typed = {"password": PASSWORD, "new_password": NEW_PASSWORD}
        assert (await send_thrice(browser, page, "/password", **typed)).status_code == 200


def test_remembered_replies_are_encrypted_and_bounded(monkeypatch):
    monkeypatch.setattr(submissions, "MAX_REMEMBERED_BYTES", 10_000)
    replies, reply = submissions._Replies(), submissions._Reply(303, [(b"set-cookie", b"session")])
    fingerprints = [bytes([number]) * 64 for number in range(100)]
    for fingerprint in fingerprints:
        replies.keep(fingerprint, reply)
    assert replies.find(fingerprints[0]) is None and replies.find(fingerprints[-1]) == reply
    assert not any(b"session" in sealed for sealed in replies._sealed.values())


async def test_a_second_click_on_approve_reports_the_first(join):
    admin, reader = await join("allow_all"), await join("r")
    await reader.post("/app/access/requests/new", scope="read_write", minutes=15)
    page = await admin.get("/app/access")
    action = re.search(r'action="([^"]+/approve)"', page.text)[1]
    assert "Approved" in (await send_thrice(admin.browser, page, action)).headers["set-cookie"]


async def test_a_second_click_on_import_gets_the_report_with_its_undo(join):
    member = await join("rwd")
    form = member.browser, await member.get("/app/transfer"), "/app/transfer/import"
    reply = await send_thrice(*form, step="import", pasted="Likes tea\nLives in Oslo")
    assert "Take it back" in reply.text


async def test_a_new_card_or_secret_is_stored_once_when_its_reply_is_forgotten(join):
    """As by another replica, or after a restart."""
    member = await join("rwd")
    await member.run("type_create", name="Safe", fields=[{"name": "pin", "kind": "secret"}])
    [safe] = (await member.run("type_list")).types
    for path, typed, assets in [
        (f"/app/types/{safe.id}/card", {"value": "1234"}, 2),
        ("/app/secrets/new?form=login", {"password": "hunter2"}, 2),
        ("/app/secrets/new?form=credential", {"secret": "hunter2"}, 1),
    ]:
        form = member.browser, await member.get(path), path
        for title in ("One", "Another"):
            before = len((await member.run("list")).assets)
            for _ in range(2):
                reply = await send(*form, title=title, _submission=submissions.new_token(), **typed)
                assert reply.status_code == 303
            assert len((await member.run("list")).assets) == before + assets
