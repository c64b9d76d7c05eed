import re
import secrets

import pytest

from center.access.principal import OPERATOR
from gateway.web.app.sections import SECTIONS
from tests.support.site import DELETE, READ, WRITE
from tests.support.upstream import Upstream
from tests.support.visitors import ESCAPED, HOSTILE, member_of, owner_of

PAGE = "/app/connections"


@pytest.fixture
async def owner(shared_site):
    return await owner_of(shared_site)


async def path_of(site, assistant):
    every = await site.services.oauth.connections.established()
    return next(f"{PAGE}/{each.id}" for each in every if each.client_id == assistant.client_id)


async def connected(site, **metadata):
    """An assistant in a vault of its own, and its connection's path."""
    assistant = await site.connect([READ, WRITE], secrets.token_hex(4), **metadata)
    return assistant, await path_of(site, assistant)


async def titles(assistant):
    return {memory["title"] for memory in (await assistant.call("memory_list"))["memories"]}


async def test_names_and_titles_stay_text_beside_the_days_writes(shared_site, owner):
    assistant, path = await connected(shared_site, client_name=HOSTILE)
    for content in ("green tea", "a red bicycle"):
        await assistant.call("memory_save", content=content, title=HOSTILE)
    listing, preview = await owner.get(PAGE), await owner.get(f"{path}/undo")
    assert "2 writes in 14 days" in listing.text and "Last used" in listing.text
    assert ESCAPED in listing.text and preview.text.count(ESCAPED) == 3
    assert "<img src=x" not in listing.text + preview.text


async def test_narrowing_binds_the_next_call_and_cannot_widen(shared_site, owner):
    assistant, path = await connected(shared_site)
    await assistant.call("memory_save", content="green tea")
    await owner.browser.submit(await owner.get(PAGE), f"{path}/narrow", scope=READ)
    for scopes, why in [([READ, WRITE], "connect it again"), (DELETE, "again"), ([], "revoke it")]:
        refused = await owner.post(f"{path}/narrow", scope=scopes)
        assert refused.status_code == 400 and why in refused.text
    assert (await assistant.attempt("memory_save", content="black tea")).status_code == 403
    assert len(await titles(assistant)) == 1


async def test_a_revoked_connection_is_undone_from_the_moment_previewed(shared_site, owner):
    assistant, path = await connected(shared_site)
    await assistant.call("memory_save", content="before", title="Kept")
    shared_site.clock.advance(3601)
    await assistant.refresh()
    await assistant.call("memory_save", content="after", title="Undone")
    await owner.post(f"{path}/revoke")
    assert not await assistant.has_access()

    preview = await owner.get(f"{path}/undo?since=hour")
    assert "Undone" in preview.text and "Kept" not in preview.text
    assert "Revert 2 items" in (await owner.get(f"{path}/undo?since=all")).text
    shared_site.clock.advance(3601)
    since = re.findall(r'type="hidden" name="since" value="(.+?)"', preview.text)
    assert "Reverted 1 item." in (await owner.post(f"{path}/undo", since=since)).text
    left = await owner.get(f"{path}/undo?since=all")
    assert "Kept" in left.text and "Revert 1 item" in left.text


async def test_a_time_that_is_none_or_still_to_come_undoes_nothing(shared_site, owner):
    assistant, path = await connected(shared_site)
    await assistant.call("memory_save", content="green tea")
    for since in ("", "yesterday", "2026-13-01", "9999-12-31T23:59", "\0"):
        assert (await owner.post(f"{path}/undo", since=since)).status_code == 400, since
    assert await titles(assistant)


async def test_only_its_own_person_with_a_csrf_token_touches_a_connection(shared_site, owner):
    assistant = await shared_site.connect([READ, WRITE], "shared", client_name="Not theirs")
    path = await path_of(shared_site, assistant)
    await assistant.call("memory_save", content="green tea")
    colleague = await member_of(shared_site, "shared", "allow_all")
    assert "Not theirs" not in (await colleague.get(PAGE)).text
    assert (await colleague.get(f"{path}/undo")).status_code == 404
    for action in ("narrow", "undo", "revoke"):
        form = {"scope": READ, "since": "all"}
        assert (await colleague.post(f"{path}/{action}", **form)).status_code == 404
        assert (await owner.post(f"{PAGE}/%2500/{action}", **form)).status_code == 404
        forger = await owner_of(shared_site)
        forged = await forger.post(f"{path}/{action}", _csrf_token=colleague.csrf, **form)
        assert forged.status_code == 403
    await assistant.call("memory_save", content="a red bicycle")
    assert len(await titles(assistant)) == 2


async def test_a_locked_store_does_not_stop_a_revocation(site):
    assistant, path = await connected(site)
    owner = await owner_of(site)
    await site.services.center.locking.lock(OPERATOR)
    await owner.browser.submit(await owner.get(PAGE), f"{path}/revoke")
    assert not await assistant.has_access()


async def test_with_only_agentmemory_it_and_status_are_the_only_pages(make_site):
    with Upstream().running() as upstream:
        site = await make_site(
            AGENTMEMORY_URL=upstream.url,
            AGENTMEMORY_SECRET="a secret",
            MEMORIES_CENTER_DATA="",
            MEMORIES_CENTER_VAULT_PASSWORD="",
        )
        assistant, owner = await site.connect(), await owner_of(site)
        page, path = await owner.get("/app/"), await path_of(site, assistant)
        assert page.url.path == PAGE and "AgentMemory" in page.text
        assert "/undo" not in page.text and "server-readable" not in page.text
        assert re.findall(r'<a href="(?!/language)(.+?)"', page.text.partition('"Main"')[2]) == [
            PAGE,
            "/app/status",
            "/password",
        ]
        for section in SECTIONS:
            shown = await owner.get(section.path)
            assert shown.url.path in (PAGE, "/app/status") or shown.status_code == 403, section.path
        assert (await owner.get(f"{path}/undo")).status_code == 404
        await owner.browser.submit(page, f"{path}/revoke")
        assert not await assistant.has_access()
