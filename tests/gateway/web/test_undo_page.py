import re
import secrets

from tests.support.site import READ, WRITE
from tests.support.visitors import owner_of

HIDDEN = r'type="hidden" name="(since|until-.+?)" value="(.+?)"'


async def texts(assistant):
    return {memory["content"] for memory in (await assistant.call("memory_list"))["memories"]}


async def test_what_was_previewed_is_reverted_and_taken_back_in_one_step(shared_site):
    owner = await owner_of(shared_site)
    assistant = await shared_site.connect([READ, WRITE], secrets.token_hex(4), client_name="Undone")
    access = await shared_site.services.access_tokens.authenticate(assistant.access_token)
    path = f"/app/connections/{access.connection.id}"
    kept = (await assistant.call("memory_save", content="Lives in Porto", title="Home"))["memory"]
    shared_site.clock.advance(3601)
    await assistant.refresh()
    await assistant.call("memory_update", id=kept["id"], content="Lives on Mars")
    await assistant.call("memory_save", content="Owns a rocket")

    preview = await owner.get(f"{path}/undo?since=hour")
    assert "Returns: <ins" in preview.text and "Lives in Porto" in preview.text
    await assistant.call("memory_save", content="Drinks tea")
    form = dict(re.findall(HIDDEN, preview.text)) | {"_submission": secrets.token_hex(8)}
    for _click in range(2):
        done = await owner.post(f"{path}/undo", **form)
        assert "Reverted 2 items." in done.text
    assert await texts(assistant) == {"Lives in Porto", "Drinks tea"}

    assert "left alone" not in done.text
    [link] = re.findall(r'href="(.+?/redo.+?)"', done.text)
    assert "Owns a rocket" in (await owner.get(link.replace("&amp;", "&"))).text
    back = await owner.browser.submit(done, f"{path}/redo")
    assert "Took the undo back for 2 items." in back.text and "/redo" not in back.text
    assert await texts(assistant) == {"Lives on Mars", "Owns a rocket", "Drinks tea"}
