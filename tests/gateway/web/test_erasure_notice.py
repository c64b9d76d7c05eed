from gateway.storage import sqlite
from tests.center.test_leftovers import being_read
from tests.support.accounts import sign_in
from tests.support.site import DELETE, EMAIL, PASSWORD, READ, WRITE


async def test_the_trash_does_not_say_for_good_while_a_copy_is_on_disk(site, monkeypatch):
    monkeypatch.setattr(sqlite, "_CHECKPOINT_TRIES", 1)
    assistant = await site.connect([READ, WRITE, DELETE])
    asset = (await assistant.call("memory_save", content="a walnut"))["memory"]["id"]
    await assistant.call("memory_forget", id=asset)
    owner = await sign_in(site, email=EMAIL, password=PASSWORD)
    trash = await owner.get("/app/trash")
    with being_read(site.folder / "center"):
        page = await owner.browser.submit(trash, f"/app/trash/{asset}/purge")
    assert "an encrypted copy is still" in page.text and "Erased for good." not in page.text
