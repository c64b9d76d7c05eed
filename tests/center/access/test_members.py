import hashlib

import pytest

from center.access.grants import NewGrant
from center.access.members import MemberChange, NewMember
from center.access.principal import OPERATOR
from center.access.statics import StaticGrant
from center.errors import Conflict, Forbidden, Invalid, NotFound, Unauthenticated
from tests.support.center import on_disk

STATIC = "a-static-token-that-is-long-enough-0123456789"


async def test_a_member_id_is_short_ascii_unreserved_and_unique(team):
    for name in ("", "a" * 65, "é", "a b", "a\n", "static:1", "center-admin", "Center-Admin"):
        with pytest.raises(Invalid):
            await team.add(name)
    with pytest.raises(Conflict):
        await team.add("ann")
    assert (await team.add("A-_9" * 16)).scope == "read"


async def test_a_vault_is_created_when_first_named_and_its_name_ignores_case(team):
    first, second = await team.add("a", vault="Team"), await team.add("b", vault="TEAM")
    assert first.vault_id == second.vault_id == (await team.add("c", vault=first.vault_id)).vault_id
    with pytest.raises(NotFound):
        await team.add("d", vault="v." + "0" * 24)


async def test_a_role_caps_a_members_scope(team):
    with pytest.raises(Forbidden):
        await team.add("a", "rwd", role="editor")
    with pytest.raises(Forbidden):
        await team.set("ann", role="reader")
    assert (await team.set("rita", scope="rw")).role == "editor"


async def test_only_the_operator_manages_members(team):
    owner, members = await team.who("olga"), team.members
    for call in (
        members.find(owner),
        members.add(owner, NewMember(id="a")),
        members.set(owner, "ed", MemberChange(scope="all")),
        members.remove(owner, "ed"),
    ):
        with pytest.raises(Forbidden):
            await call


async def test_the_operator_has_no_content_and_no_session(team):
    for call in (team.user("op"), team.overview.session(OPERATOR)):
        with pytest.raises(Unauthenticated):
            await call


async def test_a_write_scope_sees_its_session_and_reads_nothing_back(team):
    grant = await team.issue("op", scope="w")
    session = await team.overview.session(await team.who(grant))
    assert (session.can_read, session.can_write, session.can_delete) == (False, True, False)
    assert (session.vault, session.role, session.expires_at) == ("default", "editor", grant.expiry)
    writer = await team.user(grant)
    await writer.save("a walnut")
    with pytest.raises(Forbidden):
        await writer.find("walnut")


async def test_bearers_are_stored_as_sha_256(team):
    tokens = [team.tokens["ann"], (await team.issue("ann")).token]
    stored = on_disk(
        team.folder, "SELECT token_hash FROM members UNION SELECT token_hash FROM grants"
    )
    files = b"".join(path.read_bytes() for path in team.folder.rglob("*.db*"))
    for token in tokens:
        assert (hashlib.sha256(token.encode()).hexdigest(),) in stored
        assert token.encode() not in files


async def test_a_change_applies_to_a_request_authenticated_but_not_yet_dispatched(team):
    request = await team.ask("ann")
    stale = [await team.user("ann"), await team.user(await team.issue("ann"))]
    await team.set("ann", vault="other")
    assert (await team.who("ann")).vault.name == "other"
    for user in stale:
        by = user.caller.principal
        for call in (
            user.find("a"),
            user.save("a"),
            team.grants.issue(by, NewGrant(minutes=1)),
            team.grants.find(by),
            team.requests.get(by, request.id),
            team.overview.session(by),
            team.overview.audit(by),
            team.overview.audit_head(by),
        ):
            with pytest.raises(Unauthenticated):
                await call


async def test_a_generation_survives_removal_so_a_recreated_id_revives_nothing(team):
    token, before = team.tokens["ed"], await team.user("ed")
    grant, request = await team.issue("ann", grantee="ed"), await team.approved("ed")
    await team.members.remove(OPERATOR, "ed")
    await team.restart()
    assert (await team.add("ed", "rw")).generation > before.caller.principal.generation + 1
    assert await team.alive(token, grant, "ed") == [False, False, True]
    with pytest.raises(Forbidden):
        await team.do("ed", "claim", request)


async def test_an_update_revokes_grants_by_or_to_the_member_their_descendants_and_no_others(team):
    by, to = await team.issue("ann", grantee="ed"), await team.issue("olga", grantee="ann")
    child, other = await team.issue(to, grantee="rita"), await team.issue("olga", grantee="ed")
    await team.set("ann", scope="rwd")
    assert await team.alive(by, to, child, other) == [False, False, False, True]
    revoked = {entry.object for entry in await team.log() if entry.action == "grant.revoke"}
    assert revoked == {by.id, to.id, child.id}


@pytest.mark.parametrize(
    ("text", "scope", "vault"),
    [("t", "read", "default"), ("t:rw", "read_write", "default"), ("t::x", "read", "x")],
)
def test_a_static_grant_defaults_to_read_and_the_default_vault(text, scope, vault):
    assert StaticGrant.parse(text) == StaticGrant("t", scope, vault)


async def test_a_static_subject_is_opaque_and_stable_across_restarts(team):
    await team.restart(MEMORIES_CENTER_GRANTS=f"{STATIC}:rwd")
    subject, grant = (await team.who(STATIC)).subject, await team.issue(STATIC)
    await team.restart(MEMORIES_CENTER_GRANTS=f"{STATIC}:rwd")
    assert subject.startswith("static:")
    assert (await team.who(STATIC)).subject == (await team.who(grant)).subject == subject


async def test_a_removed_static_grant_ends_its_grants_and_approvals_for_good(team):
    await team.restart(MEMORIES_CENTER_GRANTS=f"{STATIC}:rwd")
    grant, request = await team.issue(STATIC, grantee="ed"), await team.approved("ed", STATIC)
    await team.restart()
    assert await team.alive(STATIC) == [False]
    await team.restart(MEMORIES_CENTER_GRANTS=f"{STATIC}:rwd")
    assert await team.alive(STATIC, grant) == [True, False]
    with pytest.raises(Forbidden, match="approver"):
        await team.do("ed", "claim", request)


async def test_colliding_bearers_stop_the_start(team):
    for tokens in ([STATIC, STATIC], [team.tokens["op"]], [team.tokens["ed"]]):
        with pytest.raises(Invalid, match="own bearer"):
            await team.center.start([StaticGrant.parse(token) for token in tokens])
