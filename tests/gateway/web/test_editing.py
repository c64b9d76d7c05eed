"""Edits beside other edits, forms that reach another replica, files, and old versions."""

import re

import pytest

from tests.support.browser import form_on
from tests.support.vaults import encoded
from tests.support.visitors import ESCAPED, HOSTILE


def path_of(written, below=""):
    return f"/app/memories/{written.asset}{below}"


async def save(member, page, action, file=None, **typed):
    """Without its submission token, so that this process knows it no better than a replica."""
    fields = form_on(page, action).fields | typed | {"_submission": ""}
    fields.pop("file", None)
    if shown := re.search(r"<textarea.*?>\n(.*?)</textarea>", page.text, re.DOTALL):
        fields.setdefault("body", shown[1])
    return await member.post(action, file and {"file": file}, **fields)


async def stored(member):
    listed = (await member.run("list")).assets
    return [await member.run("read", asset=each.id) for each in listed]


async def test_a_change_of_text_leaves_what_another_tab_made_private(join):
    member = await join("allow_all")
    edit = path_of(await member.note(), "/edit")
    page = await member.get(edit)
    await save(member, page, edit, private="on")
    assert "Saved." in (await save(member, page, edit, body="black tea")).text
    assert [(each.body, each.private) for each in await stored(member)] == [("black tea", True)]


async def test_a_clash_is_named_with_the_other_value_and_saving_again_keeps_the_rest(join):
    member = await join("allow_all")
    edit = path_of(await member.note(), "/edit")
    page = await member.get(edit)
    await save(member, page, edit, private="on", body=HOSTILE)
    refused = await save(member, page, edit, body="black tea", title="Mine")
    assert refused.status_code == 409
    assert re.findall(r"<dt.*?>(.*?)</dt>\s*<dd.*?>(.*?)</dd>", refused.text) == [("Text", ESCAPED)]
    await save(member, refused, edit)
    [saved] = await stored(member)
    assert (saved.title, saved.body, saved.private) == ("Mine", "black tea", True)


async def test_an_edit_that_is_sent_again_is_saved_once(join):
    member = await join()
    note = await member.note()
    page = await member.get(edit := path_of(note, "/edit"))
    for _ in range(2):
        assert "Saved." in (await save(member, page, edit, body="black tea")).text
    assert len((await member.run("history", asset=note.asset)).revisions) == 2


@pytest.mark.parametrize("scope", ["rw", "w"])
async def test_a_new_memory_changed_after_a_lost_reply_is_one_memory(join, scope):
    member, reader = await join(scope), await join()
    page = await member.get("/app/new")
    for _ in range(2):
        await save(member, page, "/app/new", body="tea", tags="饮食，健康")
    assert [each.tags for each in await stored(reader)] == [("饮食", "健康")]
    refused = await save(member, page, "/app/new", body="green tea", date="never")
    assert refused.status_code == 400
    assert "Saved." in (await save(member, refused, "/app/new", date="")).text
    assert [(each.body, each.tags) for each in await stored(reader)] == [("green tea", ())]


async def test_a_resend_neither_unhides_a_memory_nor_is_lost_with_a_deleted_one(join):
    member = await join("allow_all")
    page = await member.get("/app/new")
    await save(member, page, "/app/new", body="tea")
    [first] = await stored(member)
    await member.run("put", asset=first.id, content={"private": True})
    await save(member, page, "/app/new", body="green tea")
    assert [(each.body, each.private) for each in await stored(member)] == [("green tea", True)]
    await member.run("delete", asset=first.id)
    refused = await save(member, page, "/app/new", body="black tea")
    assert "keep yours as a new memory" in refused.text
    await save(member, refused, "/app/new")
    assert [each.body for each in await stored(member)] == ["black tea"]


async def test_a_creation_key_is_its_writers_own(join):
    one, other = await join(), await join()
    put = {"content": {"body": "tea"}, "creation_key": "k"}
    first, again, theirs = [await each.run("put", **put) for each in (one, one, other)]
    assert (again.asset, again.revision, again.duplicate) == (first.asset, first.revision, True)
    assert theirs.asset != first.asset


async def test_a_typed_link_is_stored_and_a_missing_one_opens_the_editor(join):
    member = await join()
    tea = await member.note(title="Tea")
    await save(member, await member.get("/app/new?title=Cups"), "/app/new", body="For [[Tea]]")
    assert ("Cups", (tea.asset,)) in [(each.title, each.links) for each in await stored(member)]


async def test_upload_restore_and_delete_are_done_once_on_any_replica(join):
    member = await join("allow_all")
    page = await member.get("/app/files")
    for _ in range(2):
        assert "Uploaded." in (await save(member, page, "/app/files", ("a.txt", b"one"))).text
    [file] = await stored(member)
    path = f"/app/memories/{file.id}"
    await member.run("put", asset=file.id, content={"title": "b.txt"})
    page = await member.get(f"{path}/history?revision={file.revision}")
    for _ in range(2):
        assert "Restored." in (await save(member, page, f"{path}/restore")).text
    page = await member.get(path)
    for _ in range(2):
        assert "Moved to the trash." in (await save(member, page, f"{path}/delete")).text
    assert len((await member.run("archive_history", asset=file.id)).revisions) == 4


async def test_a_file_is_replaced_in_place_and_its_old_bytes_can_be_had(join):
    member = await join("allow_all")
    file = await member.run("put", content={"kind": "file", "title": "a", "body": encoded(b"one")})
    page = await member.get(edit := path_of(file, "/edit"))
    await save(member, page, edit, title="plan.txt", tags="work")
    await save(member, page, edit, ("other.txt", b"two"))
    assert (await save(member, page, edit, ("third.txt", b"three"))).status_code == 409
    [now] = await stored(member)
    assert (now.id, now.title, now.tags) == (file.asset, "plan.txt", ("work",))
    assert (await member.get(path_of(file, "/download"))).content == b"two"
    history = await member.get(path_of(file, f"/history?revision={file.revision}"))
    link = re.search(r'href="([^"]+)">Download this version', history.text)[1]
    assert (await member.get(link)).content == b"one"
    assert "plan.txt" in (await member.get("/app/files?q=work")).text
    assert "No file matches" in (await member.get("/app/files?q=play")).text


async def test_an_old_version_is_read_whole_and_restoring_says_what_stays(join):
    member = await join("allow_all")
    lines = "\n\n".join(f"line {number}" for number in range(20))
    note = await member.note(lines)
    old = await member.run("put", asset=note.asset, content={"body": f"{lines}\n\n**end**"})
    now = {"body": "new", "private": True, "pinned": True}
    await member.run("put", asset=note.asset, content=now)
    page = await member.get(path_of(note, f"/history?revision={old.revision}&view=whole"))
    assert "<p>line 3</p>" in page.text and "<strong>end</strong>" in page.text
    done = await save(member, page, path_of(note, "/restore"))
    for each in (page, done):
        assert "It stays private" in each.text and "It stays pinned." in each.text
    [restored] = await stored(member)
    assert restored.private and restored.pinned and restored.body.endswith("**end**")
