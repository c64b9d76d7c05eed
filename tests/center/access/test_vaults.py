"""Creating, renaming and deleting vaults."""

import pytest
from sqlalchemy import func, select

from center.access import vaults
from center.access.grants import NewGrant
from center.access.messages import AuditFilter
from center.access.principal import OPERATOR
from center.credentials.delivering import CredentialCopy
from center.credentials.profiles import CredentialSet
from center.errors import Conflict, Forbidden, Invalid, Locked, NotFound
from center.store import clearing, tables
from center.team.messages import NewInvitation
from center.vault.assets import Read
from gateway.errors import BadSettings
from tests.center.access.team import team_in
from tests.support.center import user_of

# Every other table needs a `vault` column, which is how a deletion finds its rows.
WITHOUT_A_VAULT = {
    "vaults": "Keeps a row, with no name and no keys.",
    "sessions": "Deleted by member.",
    "store": "The server's.",
    "registrations": "Come before a vault.",
    "attempts": "Hashes that expire.",
    "spent_tickets": "Ids that expire.",
}


async def names(team):
    return [vault.name for vault in (await team.overview.vaults(OPERATOR)).vaults]


async def actions(team, bearer):
    return [(entry.action, entry.vault) for entry in await team.log(bearer)]


async def rows_of(store, vault_id):
    """Counts by table, leaving out the empty ones."""
    counts = {}
    for table in tables.metadata.sorted_tables:
        if "vault" in table.c:
            query = select(func.count()).where(table.c.vault == vault_id)
            counts[table.name] = (await store.execute(query)).scalar()
    return {name: count for name, count in counts.items() if count}


def test_every_table_can_be_cleared_by_vault_or_is_accounted_for():
    others = {table.name for table in tables.metadata.sorted_tables if "vault" not in table.c}
    assert others == set(WITHOUT_A_VAULT)


async def test_a_name_must_be_valid_and_free(team):
    made = await team.vaults.create(OPERATOR, "Work")
    assert made.name == "work" and await names(team) == ["default", "other", "work"]
    for bad in ("", "a b", "é", "x" * 65, made.id):
        with pytest.raises(Invalid):
            await team.vaults.create(OPERATOR, bad)
        with pytest.raises(Invalid):
            await team.vaults.rename(OPERATOR, "work", bad)
    with pytest.raises(Conflict):
        await team.vaults.create(OPERATOR, "WORK")
    with pytest.raises(Conflict):
        await team.vaults.rename(OPERATOR, "work", "other")
    assert await team.vaults.rename(OPERATOR, "work", "work") == made


async def test_no_member_manages_vaults_and_nobody_does_while_locked(team):
    def attempts(by):
        yield team.vaults.create(by, "new")
        yield team.vaults.rename(by, "other", "new")
        yield team.vaults.delete(by, "other", "other")

    for attempt in attempts(await team.who("zoe")):
        with pytest.raises(Forbidden):
            await attempt
    await team.locking.lock(OPERATOR)
    for attempt in attempts(OPERATOR):
        with pytest.raises(Locked):
            await attempt
    assert await names(team) == ["default", "other"]


async def test_a_vault_that_the_settings_name_stays_as_it_is(team):
    await team.restart(MEMORIES_CENTER_GRANTS="a-static-token:read:other")
    for name, why in (("default", "none is named"), ("other", "MEMORIES_CENTER_GRANTS")):
        with pytest.raises(Conflict, match=why):
            await team.vaults.rename(OPERATOR, name, "new")
        with pytest.raises(Conflict, match=why):
            await team.vaults.delete(OPERATOR, name, name)


async def test_a_rename_keeps_access_and_the_old_name_makes_no_empty_vault(team):
    grant, note = await team.issue("zoe"), await (await team.user("zoe")).save("green tea")
    await team.vaults.rename(OPERATOR, "other", "work")
    for bearer in ("zoe", grant):
        assert (await team.who(bearer)).vault.name == "work"
        assert await (await team.user(bearer)).find("tea") == [note]
    with pytest.raises(NotFound, match="renamed or deleted"):
        await team.add("yan", vault="other")
    with pytest.raises(BadSettings, match="renamed or deleted"):
        await team.restart(MEMORIES_CENTER_GRANTS="a-static-token:read:other")
    await team.restart()
    assert await names(team) == ["default", "work"]


async def test_the_audit_log_follows_a_vault_and_not_its_name(team):
    under_way = await team.who("zoe")
    await team.vaults.rename(OPERATOR, "other", "work")
    await team.vaults.create(OPERATOR, "other")
    await team.add("yan", "all", vault="other")
    late = await team.issue("zoe")
    await team.grants.revoke(under_way, late.id)
    await team.grants.issue(under_way, NewGrant())
    await team.vaults.delete(OPERATOR, "other", "other")
    await team.vaults.rename(OPERATOR, "work", "other")
    await team.vaults.create(OPERATOR, "work")
    await team.add("xi", "all", vault="work")
    for _ in ("as it ran", "after a restart"):
        assert await actions(team, "zoe") == [
            ("member.add", "other"),
            ("vault.rename", "other"),
            *[(f"grant.{verb}", "work") for verb in ("issue", "revoke", "issue")],
            ("vault.rename", "work"),
        ]
        assert await actions(team, "xi") == [("vault.create", "work"), ("member.add", "work")]
        await team.restart()


async def test_deleting_ends_all_access_and_leaves_no_row_but_removed_members(team, monkeypatch):
    monkeypatch.setattr(clearing, "_BATCH_ROWS", 2)
    zoe, ed = await team.user("zoe"), await team.user("ed")
    vault, kept = zoe.caller.vault, await ed.save("green tea")
    await team.add("yan", "r", vault="other")
    await team.ask("yan")
    await team.invitations.create(OPERATOR, NewInvitation(id="xi", vault="other"))
    grant = await team.issue("zoe")
    session = await team.sessions.for_member_token(team.tokens["yan"])
    for number in range(5):
        await zoe.save(f"tea {number}")
    await zoe.run(CredentialSet(title="Key", secret="1234"))
    held, others = await team.vaults.summary(OPERATOR, "other"), ed.caller.vault
    assert (held.memories, held.credentials, held.revisions, held.members) == (5, 1, 6, 2)
    assert {"invitations", "requests", "grants"} < (await rows_of(team.store, vault)).keys()
    before = await rows_of(team.store, others)

    with pytest.raises(Invalid, match="confirm its name"):
        await team.vaults.delete(OPERATOR, "other", "default")
    assert await team.alive("zoe", grant, session) == [True] * 3
    assert not (await team.vaults.delete(OPERATOR, vault, "other")).erasure_pending

    assert await rows_of(team.store, vault) == {"members": 2}
    assert await rows_of(team.store, others) == before and await ed.find("tea") == [kept]
    assert not (await team.store.execute(select(tables.sessions))).all()
    ending = ["member.remove", "request.cancel", "member.remove", "grant.revoke", "vault.delete"]
    assert [entry.action for entry in await team.log()][-5:] == ending
    again = await team.vaults.create(OPERATOR, "other")
    assert again.id != vault and await team.alive("zoe", grant, session) == [False] * 3
    assert (await team.add("zoe", "all", vault="other")).generation > 1
    assert await (await team.user("zoe")).find("tea") == []
    with pytest.raises(NotFound):
        await team.vaults.summary(OPERATOR, vault)


async def test_the_sweep_finishes_a_long_deletion_even_after_a_restart(team, monkeypatch):
    monkeypatch.setattr(vaults, "_BATCHES_BEFORE_REPLYING", 1)
    zoe = await team.user("zoe")
    await zoe.save("green tea")
    assert (await team.vaults.delete(OPERATOR, "other", "other")).erasure_pending
    await team.restart()
    assert await names(team) == ["default"]
    assert "revisions" in await rows_of(team.store, zoe.caller.vault)
    await team.sweep()
    assert await rows_of(team.store, zoe.caller.vault) == {"members": 1}


async def test_on_postgresql_replicas_follow_a_rename_and_a_deletion(tmp_path, postgres_url):
    async with (
        team_in(tmp_path, DATABASE_URL=postgres_url) as one,
        team_in(tmp_path, cast={}, DATABASE_URL=postgres_url) as replica,
    ):
        await replica.add("zoe", "all", vault="other")
        user = await user_of(replica.center, "other")
        note = await user.save("green tea")
        assert await user.find("tea") == [note]
        await one.vaults.rename(OPERATOR, "other", "work")
        assert len(await replica.log("zoe", wanted=AuditFilter(person="zoe"))) == 1
        assert (await replica.overview.mentioned_in_audit(await replica.who("zoe"))).actions == [
            "vault.rename",
            "member.add",
        ]
        await one.vaults.delete(OPERATOR, "work", "work")
        assert await rows_of(one.store, user.caller.vault) == {"members": 1}
        replica.clock.advance(1)
        for attempt in (user.find("tea"), user.run(Read(note)), user.save("more")):
            with pytest.raises(NotFound, match="no such vault"):
                await attempt


async def test_no_ciphertext_or_key_of_a_deleted_vault_is_left_in_sqlites_files(team):
    zoe = await team.user("zoe")
    await zoe.save("green tea " * 2000)
    its_keys = select(tables.vaults.c.wrapped_keys).where(tables.vaults.c.name == "other")
    queries = (its_keys, select(tables.revisions.c.sealed))
    traces = [(await team.store.execute(query)).scalar()[-32:] for query in queries]

    def found():
        files = b"".join(path.read_bytes() for path in team.folder.rglob("*") if path.is_file())
        return [trace in files for trace in traces]

    assert found() == [True, True]
    await team.vaults.delete(OPERATOR, "other", "other")
    assert found() == [False, False]


async def test_the_log_is_filtered_by_exact_values(team):
    await team.add("Ann", "all")
    start, olga = team.store.now(), await team.user("olga")
    secret = (await olga.run(CredentialSet(title="Key", secret="1234"))).asset
    await team.ask("rita", reason='","actor":"ann" \\u0000 100%')
    team.clock.advance(10)
    await olga.run(CredentialCopy(secret))
    await team.issue("ann", grantee="rita")

    async def matching(**wanted):
        entries = await team.log("olga", wanted=AuditFilter(**wanted))
        by = await team.who("olga")
        newest = await team.overview.newest_audit(by, AuditFilter(**wanted), None, 50)
        assert newest.entries == entries[::-1] and newest.total == len(entries)
        return [entry.action for entry in entries]

    assert await matching(person="ann") == ["member.add", "grant.issue"]
    assert await matching(person="rita", action="grant") == ["grant.issue"]
    assert await matching(objects=(secret, "other")) == ["credential.copy"]
    assert await matching(since=start + 10) == ["credential.copy", "grant.issue"]
    assert await matching(person="rita", until=start + 10) == ["member.add", "request.create"]
    for nothing in ("%", "gran", "grant.iss", "\0", "zoe"):
        assert await matching(action=nothing) == await matching(person=nothing) == []
    mentioned = await team.overview.mentioned_in_audit(await team.who("olga"))
    assert mentioned.secrets == [secret] and "rita" in mentioned.people
    assert "zoe" not in mentioned.people
