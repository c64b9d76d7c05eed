"""/mcp/transfer gives a connection import and export only if the person allowed just that."""

import pytest

from tests.support.browser import form_on
from tests.support.site import READ, WRITE, query_of
from tests.support.visitors import member_of, owner_of

pytestmark = pytest.mark.anyio

TRANSFER, SECRETS, LOOPBACK = "memory:transfer", "memory:secrets", "http://127.0.0.1/callback"
IMPORT = {"op": "import", "records": [{"key": "tea", "body": "green tea"}]}
EXPORT = {"op": "export"}


async def terminal(site, *scopes):
    client = await site.register(redirect_uris=[LOOPBACK])
    code = await client.code(list(scopes), redirect_uri=LOOPBACK, scope=" ".join(scopes))
    assert (await client.redeem(code)).json()["scope"].split() == list(scopes)
    return client


async def send(client, body, route="/mcp/transfer"):
    headers = {"authorization": f"Bearer {client.access_token}"}
    return await client.site.http.post(route, json=body, headers=headers)


async def test_it_runs_import_and_export_and_nothing_else(site):
    client = await terminal(site, READ, WRITE, TRANSFER)
    assert (await send(client, IMPORT)).json()["outcomes"][0]["result"] == "added"
    assert [each["body"] for each in (await send(client, EXPORT)).json()["records"]] == [
        "green tea"
    ]
    assert (await send(client, {"op": "list"})).status_code == 403
    assert (await send(client, EXPORT | {"vault": "other"})).status_code == 403
    assert (await send(client, EXPORT, "/v1/rpc")).status_code == 401
    assert "vault_export" not in await client.tools()
    await client.revoke(client.refresh_token)
    assert (await send(client, EXPORT)).status_code == 401


async def test_it_needs_its_own_scope_and_the_usual_rights(site):
    assert (await send(await terminal(site, READ, WRITE), EXPORT)).status_code == 403
    assert (await send(await terminal(site, WRITE, TRANSFER), EXPORT)).status_code == 403
    reader = await terminal(site, READ, TRANSFER)
    assert (await send(reader, EXPORT)).status_code == 200
    assert (await send(reader, IMPORT)).status_code == 403
    assert (await site.http.post("/mcp/transfer", json=EXPORT)).status_code == 401


async def test_the_scope_is_offered_unticked_and_only_to_a_loopback_client(site):
    owner, asked = await owner_of(site), f"{READ} {TRANSFER}"
    local, hosted = await site.register(redirect_uris=[LOOPBACK]), await site.register()
    form = form_on(await owner.get(local.authorization_url(redirect_uri=LOOPBACK, scope=asked)))
    assert (form.choices["scope"], form.fields["scope"]) == ([READ, TRANSFER], [READ])
    page = await owner.get(hosted.authorization_url(scope=asked))
    assert form_on(page).choices["scope"] == [READ]
    forced = await owner.browser.submit(page, scope=[READ, TRANSFER], decision="allow")
    tokens = await hosted.redeem(query_of(forced.headers["location"])["code"])
    assert tokens.json()["scope"] == READ


@pytest.mark.parametrize(
    ("allowed", "statuses"),
    [
        ("memory_recall,memory_save", [403, 403]),
        ("memory_list,memory_get", [403, 200]),
        ("vault_import", [200, 403]),
    ],
)
async def test_it_gives_nothing_that_the_allowlist_withholds(make_site, allowed, statuses):
    client = await terminal(await make_site(ALLOWED_TOOLS=allowed), READ, WRITE, TRANSFER)
    assert [(await send(client, body)).status_code for body in (IMPORT, EXPORT)] == statuses


async def test_private_notes_stay_out_even_with_the_secrets_scope(make_site):
    site = await make_site(ALLOWED_TOOLS="memory_list,memory_get,vault_import")
    client = await terminal(site, READ, WRITE, SECRETS, TRANSFER)
    member = await member_of(site, "default", "allow_all")
    await member.note("therapy", private=True)
    await member.note("tea")
    assert [each["body"] for each in (await send(client, EXPORT)).json()["records"]] == ["tea"]
    assert (await send(client, IMPORT | {"private": True})).status_code == 403
