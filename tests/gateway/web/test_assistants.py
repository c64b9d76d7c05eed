"""An assistant that has been authorized more than once is still one assistant."""

import re
from dataclasses import replace
from html import unescape

import pytest

from tests.support.browser import form_on
from tests.support.site import DELETE, READ, REDIRECT, WRITE, open_site, refusal
from tests.support.visitors import owner_of

PAGE = "/app/connections"


@pytest.fixture
async def owner(site):
    return await owner_of(site)


async def asked(owner, assistant, **parameters):
    page = await owner.get(assistant.authorization_url(**parameters))
    fields = form_on(page).fields
    return page, (fields.get("scope"), fields.get("target"))


def actions(page, name):
    return re.findall(rf'action="({PAGE}/\w+/{name})"', page.text)


async def test_authorizing_again_says_so_and_preselects_what_it_has(site, owner):
    assistant = await site.register()
    assert "already connected" not in (await asked(owner, assistant))[0].text
    await assistant.connect([READ], "work")
    page, preselected = await asked(owner, assistant)
    assert "already connected" in page.text and preselected == ([READ], ["work"])
    second_machine = await replace(assistant).connect()
    assert "memory_save" not in await second_machine.tools()
    assert await assistant.has_access() and (await assistant.refresh()).status_code == 200


async def test_after_a_revocation_no_more_than_the_usual_is_preselected(site, owner):
    assistant = await site.connect([READ, DELETE], "work")
    await owner.post(*actions(await owner.get(PAGE), "revoke"))
    page, preselected = await asked(owner, assistant)
    assert "already connected" not in page.text and preselected == ([READ], ["work"])


async def test_registering_anew_is_the_same_assistant_but_borrowing_its_name_is_not(site, owner):
    def register(*redirects):
        return site.register(client_name="Editor", redirect_uris=redirects)

    first = await register(REDIRECT, "http://localhost:5001/cb")
    await first.redeem(await first.code([READ], "work"))
    again = await register("http://127.0.0.1:5002/cb", REDIRECT)
    page, preselected = await asked(owner, again)
    assert "already connected" in page.text and preselected == ([READ], ["work"])
    namesake = await register(REDIRECT, "http://localhost:5001/cb", "https://other.test/cb")
    page, preselected = await asked(owner, namesake)
    assert "already connected" not in page.text and preselected == ([READ, WRITE], ["default"])
    await again.connect()
    await namesake.connect()
    assert len(actions(await owner.get(PAGE), "revoke")) == 2


async def test_clients_without_a_name_stay_apart(site, owner):
    for _ in range(2):
        await site.connect(client_name=None)
    assert len(actions(await owner.get(PAGE), "revoke")) == 2


async def test_revoke_ends_all_of_it_and_a_code_that_is_waiting(site, owner):
    laptop, other = await site.connect(client_name="Editor"), await site.connect()
    desktop = await replace(laptop).connect([READ], "work")
    anew = await site.register(client_name="Editor")
    code = await anew.code()
    assert len(actions(await owner.get(PAGE), "revoke")) == 2
    every = await site.services.oauth.connections.established()
    newer = next(each.id for each in every if each.target_name == "work")
    page = await owner.post(f"{PAGE}/{newer}/revoke")
    assert not await laptop.has_access() and not await desktop.has_access()
    assert refusal(await anew.redeem(code)) == (400, "invalid_grant")
    assert await other.has_access() and page.text.count("<h3><bdi>Editor") == 1


async def test_narrow_binds_all_of_it_and_widens_none(site, owner):
    wide = await site.connect([READ, WRITE, DELETE])
    reader, writer = await replace(wide).connect([READ]), await replace(wide).connect([WRITE])
    (narrow,) = actions(await owner.get(PAGE), "narrow")
    await owner.post(narrow, scope=[READ, DELETE])
    assert (await wide.refresh()).json()["scope"] == f"{READ} {DELETE}"
    assert (await reader.refresh()).json()["scope"] == READ
    assert not await writer.has_access()
    assert (await owner.post(narrow, scope=[READ, WRITE])).status_code == 400


async def test_the_chart_and_what_it_saved_cover_all_of_it(site, owner):
    laptop, other = await site.connect(), await site.connect()
    desktop, at_work = await replace(laptop).connect(), await replace(laptop).connect(None, "work")
    for assistant, drink in [(laptop, "oolong"), (desktop, "sencha"), (at_work, "matcha")]:
        await assistant.call("memory_save", content=f"{drink} tea")
    await other.call("memory_save", content="rooibos tea")
    page = await owner.get(PAGE)
    (entry,) = [each for each in page.text.split("<li") if "3 writes in 14 days" in each]
    found = set()
    for link in re.findall(r'href="([^"]+)">What it saved', entry):
        for query in ("", "&q=tea"):
            listed = (await owner.get(unescape(link) + query)).text
            found.add(frozenset(re.findall("oolong|sencha|matcha|rooibos", listed)))
    assert found == {frozenset({"oolong", "sencha"}), frozenset({"matcha"})}


@pytest.mark.parametrize("name", ["work", "WORK", " Work ", "Default"])
async def test_a_new_vault_is_never_an_existing_one(site, owner, name):
    await (await site.connect(target="work")).call("memory_save", content="The launch is in May.")
    page, _ = await asked(owner, await site.register())
    for scope in (READ, None):
        refused = await owner.browser.submit(
            page, decision="allow", scope=scope, target="", new_vault=name
        )
        assert refused.status_code == 400 and "is taken" in refused.text
        fields = form_on(refused).fields
        assert (fields["target"], fields["new_vault"]) == ([""], [name.strip()])


async def test_a_memory_that_is_gone_is_not_swapped_for_another(tmp_path):
    upstream = {"AGENTMEMORY_URL": "http://agentmemory.invalid", "AGENTMEMORY_SECRET": "secret"}
    async with open_site(tmp_path, **upstream) as site:
        assistant = await site.connect([READ], "agentmemory")
    async with open_site(tmp_path) as site:
        owner = await owner_of(site)
        page, preselected = await asked(owner, assistant)
        assert preselected == ([READ], None)
        assert "Choose a memory" in (await owner.browser.submit(page, decision="allow")).text
