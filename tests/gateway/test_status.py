"""A server's status: over HTTP, and on the owner's page."""

from importlib.metadata import version

import pytest
from sqlalchemy import insert, text

from center.store.tables import unfinished
from tests.support import needs
from tests.support.accounts import new_account, ok, open_host
from tests.support.api import ACCESS, ADMIN, STATIC, bearer
from tests.support.upstream import Reply, Upstream
from tests.support.visitors import member_of, owner_of

pytest_plugins = ["tests.support.postgres"]


async def status_of(site):
    return await ok(site, "GET /v1/admin/server", ADMIN)


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
async def test_it_counts_what_is_live_and_agrees_with_each_vault(make_site, database, postgres_url):
    place = {"DATABASE_URL": postgres_url} if database == "postgresql" else {}
    site = await make_site(**ACCESS, **place)
    ada, bob = [await member_of(site, vault, "allow_all") for vault in ("team", "gone")]
    notes = [await ada.note(f"note {number}") for number in range(3)]
    await ada.run("delete", asset=notes[0].asset)
    for kind in ("card", "card", "credential"):
        await ada.run("put", content={"kind": kind, "title": kind, "body": "text"})
    await bob.note()
    assert (await status_of(site))["holdings"]["memories"] == 3
    await ok(site, "DELETE /v1/vaults/gone?confirm=gone", ADMIN)

    found, team = await status_of(site), await ok(site, "GET /v1/vaults/team", ADMIN)
    size = team["stored_bytes"]
    assert found["holdings"] == {
        "vaults": 2,
        "memories": 2,
        "cards": 2,
        "files": 0,
        "credentials": 1,
        "stored_bytes": size,
        "account_vaults": 0,
        "account_bytes": 0,
        "long_operations": {},
        "largest": [
            {"name": "team", "memories": 2, "stored_bytes": size},
            {"name": "default", "memories": 0, "stored_bytes": 0},
        ],
    }
    assert (found["state"], found["version"]) == ("running", version("memories-gateway"))
    assert found["database"] == database and found["database_bytes"] > size > 0
    assert (found["disk"] is None) == (found["backup"] is None) == (database == "postgresql")
    page = await (await owner_of(site)).get("/app/status")
    assert "2 memories" in page.text and ("pg_dump" in page.text) == (database == "postgresql")


async def test_counting_reads_no_rows_of_assets(make_site, monkeypatch):
    site = await make_site(**ACCESS)
    store, plans = site.services.center.store, []
    execute = store.execute

    async def explaining(statement, parameters=None):
        sql = statement.compile(compile_kwargs={"literal_binds": True})
        plans.extend(row[-1] for row in await execute(text(f"EXPLAIN QUERY PLAN {sql}")))
        return await execute(statement, parameters)

    monkeypatch.setattr(store, "execute", explaining)
    await status_of(site)
    of_assets = [step for step in plans if " assets " in step]
    assert len(of_assets) == 2 and all("COVERING INDEX" in step for step in of_assets), plans


async def test_it_is_for_the_operator_and_the_owner_only(make_site):
    site = await make_site(**ACCESS)
    member = await member_of(site, "default", "allow_all")
    for token, refusal in ((None, 401), (STATIC, 403), (member.token, 403)):
        answer = await site.http.get("/v1/admin/server", headers=bearer(token))
        assert answer.status_code == refusal
    assert (await member.get("/app/status")).status_code == 403
    assert "/app/status" not in (await member.get("/app/")).text
    assert "/app/status" in (await (await owner_of(site)).get("/app/")).text


async def test_an_accounts_vault_is_only_a_number_and_a_size(tmp_path):
    async with open_host(tmp_path) as site:
        account = await new_account(site, "marmalade")
        await ok(site, "POST /v1/memories", account.token, title="quince", body="quince")
        found, page = await status_of(site), await (await owner_of(site)).get("/app/status")
        assert (await (await account.in_a_browser()).get("/app/status")).status_code == 403
    held = found["holdings"]
    assert (held["account_vaults"], held["memories"]) == (1, 0) and held["account_bytes"] > 0
    assert "Accounts&#39; vaults" in page.text
    for word in ("marmalade", "quince", account.vault):
        assert word not in str(found) + page.text


async def test_it_lists_the_long_operations_of_the_owners_vaults_only(tmp_path):
    async with open_host(tmp_path) as site:
        ada, account = await member_of(site, "team", "read"), await new_account(site)
        vaults = [ada.principal.vault.id] * 2 + [(await account.member())["vault_id"]]
        rows = [{"vault": it, "id": str(n), "sealed": b"unread"} for n, it in enumerate(vaults)]
        async with site.services.center.store.write() as transaction:
            await transaction.execute(insert(unfinished), rows)
        assert (await status_of(site))["holdings"]["long_operations"] == {"team": 2}
        assert "2 are under way" in (await (await owner_of(site)).get("/app/status")).text


async def test_it_answers_while_locked_even_before_the_owner_has_a_vault(make_site):
    site = await make_site(MEMORIES_CENTER_ADMIN_TOKEN=ADMIN)
    owner = await owner_of(site)
    await ok(site, "POST /v1/admin/lock", ADMIN)
    found, page = await status_of(site), await owner.get("/app/status")
    assert (found["state"], found["holdings"]["vaults"]) == ("locked", 0)
    assert page.status_code == 200 and "<code>memories center unlock</code>" in page.text


async def test_it_answers_while_the_database_does_not(make_site):
    site = await make_site(**ACCESS, MEMORIES_METRICS_TOKEN="watching")
    async with site.services.center.store.write() as transaction:
        await transaction.execute(text("ALTER TABLE assets RENAME TO lost"))
    found = await status_of(site)
    assert (found["state"], found["holdings"]) == ("not_ready", None) and found["disk"]


async def test_a_gateway_without_vaults_reports_its_agentmemory(make_site):
    with Upstream().running() as upstream:
        upstream.reply = Reply({"tools": []})
        site = await make_site(
            MEMORIES_CENTER_ADMIN_TOKEN=ADMIN,
            MEMORIES_CENTER_VAULT_PASSWORD="",
            MEMORIES_CENTER_DATA="",
            AGENTMEMORY_URL=upstream.url,
            AGENTMEMORY_SECRET="its secret",
        )
        assert (await status_of(site))["state"] == "running"
    found, page = await status_of(site), await (await owner_of(site)).get("/app/status")
    assert (found["state"], found["holdings"], found["search"]) == ("not_ready", None, None)
    assert "does not answer" in page.text


@pytest.mark.slow
async def test_it_names_the_model_and_follows_its_backlog(make_site):
    site = await make_site(**ACCESS, MEMORIES_EMBEDDING_MODEL=needs.model())
    ada, monitor = await member_of(site, "default", "allow_all"), site.services.monitor
    await ada.note()
    assert (monitor.search.model, monitor.search.backlog) == (needs.model(), 1)
    await site.services.center.embedder.settle(ada.principal.vault.id)
    assert (await status_of(site))["search"]["backlog"] == 0
    assert needs.model() in (await (await owner_of(site)).get("/app/status")).text
