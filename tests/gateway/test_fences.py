"""Choosing a fence and handing it on: at consent, on Connections, and at /v1."""

import secrets

import pytest

from tests.support.api import ADMIN, bearer
from tests.support.browser import form_on
from tests.support.doors import open_house
from tests.support.samples import perform
from tests.support.site import query_of
from tests.support.visitors import ESCAPED, HOSTILE, owner_of


@pytest.fixture(scope="module")
async def house(tmp_path_factory):
    async with open_house(tmp_path_factory.mktemp("fences")) as house:
        for project in ("shop", "blog", "therapy", "", HOSTILE):
            await house.owner.save(f"about {project or 'all'}", project=project)
        yield house


async def consent(site, client, **answer):
    page = await site.browser.open(client.authorization_url())
    back = await site.browser.submit(page, "/consent", decision="allow", **answer)
    if back.status_code == 303:
        await client.redeem(query_of(back.headers["location"])["code"])
    return back


async def path_of(site, client):
    access = await site.services.access_tokens.authenticate(client.access_token)
    return f"/app/connections/{access.connection.id}/projects"


async def seen_by(client):
    memories = (await client.call("memory_list"))["memories"]
    return {memory.get("project", "") for memory in memories}


async def call(house, token, route, status=200, **body):
    method, path = route.split()
    sent = {} if method == "GET" else {"json": body}
    reply = await house.site.http.request(method, f"/v1{path}", headers=bearer(token), **sent)
    assert reply.status_code == status, reply.text
    return reply.json()


async def member(house, scope, **more):
    return await call(house, ADMIN, "POST /members", id=secrets.token_hex(4), scope=scope, **more)


async def projects_of(house, token):
    return set((await call(house, token, "POST /rpc", op="facets"))["projects"])


async def test_a_fence_is_chosen_at_consent_offered_again_and_narrowed(house):
    site, owner = house.site, await owner_of(house.site)
    client = await site.register()
    refused = await consent(site, client, reach="some")
    assert "Name at least one project" in refused.text and ESCAPED in refused.text
    await consent(site, client, reach="some", project="shop", more_projects="Blog, ")
    assert await seen_by(client) == {"shop", "blog", ""}
    again = form_on(await site.browser.open(client.authorization_url()), "/consent").fields
    assert (again["reach"], again["project"]) == (["some"], ["Blog", "shop"])

    path = await path_of(site, client)
    narrowed = await owner.browser.submit(await owner.get(path), path, project="shop", general=None)
    assert "Only <bdi>shop</bdi>" in narrowed.text
    for wider in ({"project": "blog"}, {"project": "shop", "general": "on"}):
        assert "connect it again" in (await owner.post(path, reach="some", **wider)).text
    assert (await owner.post(path, reach="all")).is_client_error
    await client.refresh()
    assert await seen_by(client) == {"shop"}


async def test_fencing_a_connection_ends_the_hooks_that_it_set(house):
    client, url = house.visitors[-1].client, "https://hooks.test/in"
    await perform(house.owner, "webhook_allow", {"url": url})
    await client.call("vault_hook_set", event="created", url=url)
    assert (await perform(house.owner, "hook_list", {}))["hooks"]
    owner = await owner_of(house.site)
    await owner.post(await path_of(house.site, client), reach="some", project="shop")
    await house.owner.save("more", project="therapy")
    await house.owner.center.deliveries.idle()
    assert not house.posted.called


async def test_a_members_fence_is_set_kept_and_lifted(house):
    added = await member(house, "read", projects=["shop"])
    token, change = added["token"], f"PATCH /members/{added['id']}"
    assert (await call(house, ADMIN, change, scope="rw"))["projects"] == ["shop"]
    assert (await call(house, ADMIN, change, general=True))["general"]
    assert await projects_of(house, token) == {"shop"}
    assert (await call(house, token, "GET /session"))["projects"] == ["shop"]
    await call(house, ADMIN, change, 400, projects=[])
    await call(house, ADMIN, change, projects=None)
    assert "therapy" in await projects_of(house, token)


async def test_what_a_fenced_member_delegates_or_receives_is_fenced_as_tightly(house):
    admin = await member(house, "rwd", projects=["shop", "blog"])
    token = admin["token"]
    other = await call(house, ADMIN, "POST /grants", projects=["therapy"])
    for issuer, wanted, reach in (
        (token, {}, {"shop", "blog"}),
        (token, {"projects": ["Shop"]}, {"shop"}),
        (ADMIN, {"grantee": admin["id"]}, {"shop", "blog"}),
    ):
        grant = await call(house, issuer, "POST /grants", **wanted)
        assert await projects_of(house, grant["token"]) == reach
    for route in ("POST /grants", "POST /requests"):
        await call(house, token, route, 403, projects=["therapy"])
        await call(house, token, route, 403, projects=["shop"], general=True)
    assert "therapy" not in repr(await call(house, token, "GET /grants"))
    await call(house, token, f"DELETE /grants/{other['id']}", 404)
    for route in ("GET /audit", "GET /audit/head", "GET /access/default"):
        await call(house, token, route, 403)


async def test_a_request_keeps_its_fence_and_needs_an_approver_who_has_that_much(house):
    asker = (await member(house, "read", projects=["shop"]))["token"]
    elsewhere = (await member(house, "rwd", projects=["blog"]))["token"]
    path = f"/requests/{(await call(house, asker, 'POST /requests', scope='rw'))['id']}"
    assert (await call(house, elsewhere, "GET /requests"))["requests"] == []
    await call(house, elsewhere, f"POST {path}/approve", 403)
    await call(house, ADMIN, f"POST {path}/approve")
    grant = await call(house, asker, f"POST {path}/claim")
    assert await projects_of(house, grant["token"]) == {"shop"}


async def test_a_fenced_members_pages_open_and_name_no_other_project(house):
    moved = await house.owner.save("therapy notes", project="therapy")
    await house.owner.save("ship it", moved, project="shop")
    token = (await member(house, "allow_all", projects=["shop"], general=True))["token"]
    browser = house.site.new_browser()
    await browser.submit(await browser.open("/sign-in/token"), token=token)
    pages = ("", "review", "cards", "graph", "trash", "secrets", "access", "connections")
    for path in (*pages, f"memories/{moved}", f"memories/{moved}/history"):
        page = await browser.open(f"/app/{path}")
        assert page.status_code == 200 and "therapy" not in page.text, path
