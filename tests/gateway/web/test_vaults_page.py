from center.access.principal import OPERATOR
from center.store.vaults import find_vault
from tests.support.accounts import connect
from tests.support.teams import invited
from tests.support.visitors import ESCAPED, HOSTILE, member_of, owner_of

PAGE = "/app/vaults"


async def page_of(site, name):
    return f"{PAGE}/{(await find_vault(site.services.center.store, name)).id}"


async def test_the_owner_creates_a_vault_and_is_told_why_a_name_is_refused(site):
    owner = await owner_of(site)
    made = await owner.browser.submit(await owner.get(PAGE), PAGE, name=" Work ")
    assert "Created work." in made.text and made.url.params["vault"] == "work"
    taken, bad = await owner.post(PAGE, name="work"), await owner.post(PAGE, name=HOSTILE)
    assert taken.status_code == 409 and "already" in taken.text
    assert bad.status_code == 400 and ESCAPED in bad.text and "ASCII letters" in bad.text
    default = await owner.get(await page_of(site, "default"))
    assert "cannot be renamed" in default.text and "/delete" not in default.text


async def test_a_renamed_vault_keeps_its_assistant(site):
    assistant, owner = await site.connect(target="work"), await owner_of(site)
    await assistant.call("memory_save", content="green tea")
    after = await owner.post(f"{await page_of(site, 'work')}/rename?vault=work", name="job")
    assert after.status_code == 200 and after.url.params["vault"] == "job"
    assert (await assistant.refresh()).status_code == 200
    assert "green tea" in str(await assistant.call("memory_recall", query="tea"))
    [connection] = await site.services.oauth.connections.established()
    assert connection.target_name == "job"
    assert await find_vault(site.services.center.store, "work") is None


async def test_a_deleted_vaults_assistant_does_not_come_back_with_the_name(site):
    assistant, other = await site.connect(target="work"), await site.connect()
    owner, page = await owner_of(site), await page_of(site, "work")
    await assistant.call("memory_save", content="green tea")
    shown = (await owner.get(page)).text
    for counted in ("Memories</dt><dd>1<", "Assistants</dt><dd>1<", "/app/transfer?vault=work"):
        assert counted in shown
    assert (await owner.post(f"{page}/delete", confirm="wor")).status_code == 400
    assert await assistant.has_access()

    assert "Deleted work." in (await owner.post(f"{page}/delete?vault=work", confirm="work")).text
    await owner.post(PAGE, name="work")
    assert not await assistant.has_access() and await other.has_access()
    assert (await assistant.refresh()).status_code == 400
    assert (await owner.get(page)).status_code == 404
    assert (await owner.get("/app/connections")).status_code == 200


async def test_the_sweep_ends_connections_that_a_crash_left(site):
    assistant, vaults = await site.connect(target="work"), site.services.center.vaults
    vaults.listeners.clear()
    await vaults.delete(OPERATOR, "work", "work")
    await site.services.sweep()
    assert not await assistant.has_access()


async def test_a_member_is_not_offered_it(site):
    member = await member_of(site, "team", "allow_all")
    page = await page_of(site, "team")
    assert PAGE not in (await member.get("/app/")).text
    replies = [await member.get(PAGE), await member.get(page), await member.post(PAGE, name="x")]
    replies.append(await member.post(f"{page}/delete", confirm="team"))
    assert [reply.status_code for reply in replies] == [403] * 4


async def test_a_removed_members_assistant_is_not_counted(site):
    owner = await owner_of(site)
    member = await invited(site, owner)
    await connect(site, member)
    page = await page_of(site, "default")
    assert "Assistants</dt><dd>1<" in (await owner.get(page)).text
    await site.services.center.members.remove(OPERATOR, member.principal.subject)
    assert "Assistants</dt><dd>0<" in (await owner.get(page)).text
