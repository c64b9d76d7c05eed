"""The Review page, and outdated memories on the other pages."""

import re
from html import unescape

from tests.support.browser import form_on
from tests.support.visitors import ESCAPED, HOSTILE

OLD, NEW = "The spare key is under the red pot", "The spare key is under the blue pot"


async def rivals(member):
    older, newer = await member.note(f"{OLD} {HOSTILE}"), await member.note(f"{NEW} {HOSTILE}")
    return newer.asset, older.asset, f"newer={newer.asset}&older={older.asset}"


async def test_keeping_the_newer_is_one_step_and_so_is_taking_it_back(join):
    member = await join()
    newer, older, pair = await rivals(member)
    page = await member.get("/app/review")
    assert ESCAPED in page.text and "<img src=x" not in page.text
    done = await member.browser.submit(page, f"/app/review?{pair}", choice="keep_newer")
    assert "Kept the newer" in done.text and "Nothing to review" in done.text
    stale = await member.browser.submit(page, f"/app/review?{pair}", choice="keep_older")
    assert stale.status_code == 409 and "nothing was done" in stale.text

    listed = (await member.get("/app/")).text
    assert ">Outdated<" in listed and f'/{newer}">Replaced' in listed
    assert "red pot" not in (await member.get("/app/?q=spare+key")).text
    assert "red pot" in (await member.get("/app/?q=spare+key&outdated=on")).text
    history = (await member.get(f"/app/memories/{older}/history")).text
    assert f'superseded by <a href="/app/memories/{newer}"' in history
    assert "Superseded at" not in history and "<img src=x" not in history

    own = await member.get(f"/app/memories/{older}")
    back = await member.browser.submit(own, f"/app/memories/{older}/current")
    assert "It is current again." in back.text and ">Outdated<" not in back.text
    assert "No longer marked" in (await member.get(f"/app/memories/{older}/history")).text
    assert pair in unescape((await member.get("/app/review")).text)


async def test_a_refused_merge_keeps_the_draft(join):
    member = await join()
    newer, older, pair = await rivals(member)
    merge = f"/app/review/merge?{pair}"
    form = await member.get(merge)
    await member.run("put", asset=newer, content={"body": "The key is in the shed"})
    refused = await member.browser.submit(form, merge, body="My words")
    assert refused.status_code == 409
    assert "in the shed" in refused.text and "My words</textarea>" in refused.text
    assert "Merged" in (await member.browser.submit(refused, merge, body="My words")).text
    assert (await member.run("read", asset=newer)).body == "My words"
    assert (await member.run("read", asset=older)).superseded_by == newer
    late = await member.browser.submit(refused, merge, body="Other words")
    assert "Other words</textarea>" in late.text and form_on(late, "/app/new")


async def test_a_reader_sees_the_pairs_and_cannot_settle_them(join):
    member, reader = await join(), await join("read")
    _, _, pair = await rivals(member)
    page = (await reader.get("/app/review")).text
    assert "red pot" in page and "Keep both" not in page
    assert (await reader.post(f"/app/review?{pair}", choice="keep_both")).status_code == 403


async def test_the_editor_sets_a_date_and_an_expiry_which_one_step_lifts(join):
    member = await join()
    for wrong, why in (({"date": "Tuesday"}, "absolute date"), ({"expires": "soon"}, "from 1970")):
        refused = await member.post("/app/new", body="Dentist", **wrong)
        assert refused.status_code == 400 and why in refused.text and "Dentist" in refused.text
    page = await member.post("/app/new", body="Dentist", date="2020-08", expires="2020-08-18")
    assert "Aug 2020" in page.text and "It has expired." in page.text
    path = page.url.path
    fields = form_on(await member.get(f"{path}/edit"), f"{path}/edit").fields
    assert (fields["date"], fields["expires"]) == (["2020-08"], ["2020-08-18"])
    history = await member.get(f"{path}/history")
    assert re.search(r"<ins>\s*<time [^>]*>2020-08-18 23:59 UTC", history.text)
    await member.browser.submit(page, f"{path}/current")
    now = await member.run("read", asset=path.rpartition("/")[2])
    assert (now.date, now.expires) == ("2020-08", 0)


async def test_pinning_does_not_credit_the_text_to_who_pinned_it(join):
    author, member = await join(), await join()
    note = await author.note()
    page = await member.post(f"/app/memories/{note.asset}/pin", pinned="on")
    for shown in (page, await member.get("/app/")):
        assert f"<span>{author.principal.subject} · <time" in shown.text
    assert "<dt>Last changed</dt><dd>You" in page.text


async def test_putting_back_what_get_gave_keeps_an_outdated_memory_as_it_is(join):
    member = await join()
    old = await member.note(OLD, date="2026", expires=2**33)
    await member.run("put", content={"body": NEW}, supersedes=[old.asset])
    http, path = member.browser.http, f"/v1/memories/{old.asset}"
    bearer = {"authorization": f"Bearer {member.token}"}
    got = (await http.get(path, headers=bearer)).json()
    put = (await http.put(path, json=got, headers=bearer)).json()
    assert got["superseded_by"] and put == got | {"revision": put["revision"]}
