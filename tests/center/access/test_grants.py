import msgspec
import pytest

from center import wire
from center.access import grants
from center.access.grants import NewGrant
from center.access.requests import NewRequest
from center.errors import Forbidden, Invalid, LimitReached, NotFound
from tests.support.center import on_disk


@pytest.mark.parametrize("shape", [NewGrant, NewRequest])
@pytest.mark.parametrize("minutes", [0, 61])
def test_a_grant_lasts_1_to_60_minutes(shape, minutes):
    with pytest.raises(Invalid):
        wire.convert({"minutes": minutes}, shape)


async def test_active_grants_are_limited(team, monkeypatch):
    assert grants.MAX_ACTIVE == 10_000
    monkeypatch.setattr(grants, "MAX_ACTIVE", 1)
    await team.issue("op", minutes=1)
    with pytest.raises(LimitReached):
        await team.issue("ann")
    team.clock.advance(60)
    assert await team.alive(await team.issue("ann")) == [True]


async def test_a_grant_outlasts_a_restart_then_expires_with_its_descendants_and_is_swept(team):
    parent = await team.issue("ann", minutes=1)
    child = await team.issue(parent, minutes=1)
    await team.restart()
    team.clock.advance(59)
    assert await team.alive(parent, child) == [True, True]
    team.clock.advance(1)
    assert await team.alive(parent, child) == [False, False]
    await team.sweep()
    assert on_disk(team.folder, "SELECT id FROM grants") == []


async def test_readers_and_editors_cannot_issue_whatever_their_scope(team):
    for bearer in ("rita", "ed", await team.issue("olga", scope="all", grantee="ed")):
        with pytest.raises(Forbidden, match="admin or owner"):
            await team.issue(bearer, minutes=1)


async def test_an_issuer_cannot_exceed_its_role_or_scope_leave_its_vault_or_outlive_its_parent(
    team,
):
    for bearer, wanted, because in [
        (await team.issue("olga", scope="all", grantee="ann"), {"scope": "all"}, "more than"),
        (await team.issue("ann", scope="w"), {"scope": "r"}, "more than"),
        ("olga", {"vault": "other"}, "bound to"),
        (await team.issue("ann"), {"minutes": 16}, "outlive"),
    ]:
        with pytest.raises(Forbidden, match=because):
            await team.issue(bearer, **wanted)


async def test_delegation_stops_at_depth_two(team):
    first = await team.issue("ann")
    second = await team.issue(first)
    assert [(g.depth, g.parent) for g in (first, second)] == [(1, None), (2, first.id)]
    with pytest.raises(Forbidden, match="levels deep"):
        await team.issue(second)


async def test_revoking_a_grant_ends_its_descendants(team):
    parent, other = await team.issue("ann"), await team.issue("ann")
    child = await team.issue(parent)
    assert await team.revoke("abe", parent) == [parent.id, child.id]
    assert await team.alive(parent, child, other) == [False, False, True]
    with pytest.raises(NotFound):
        await team.revoke("abe", parent)


async def test_a_named_grantee_is_in_the_vault_and_no_higher_than_the_issuer(team):
    refusals = {"nobody": NotFound, "zoe": NotFound, "olga": Forbidden, "center-admin": Forbidden}
    for grantee, refusal in refusals.items():
        with pytest.raises(refusal):
            await team.issue("ann", grantee=grantee)


async def test_the_grantee_defaults_to_the_issuer_and_an_operators_grant_is_anonymous(team):
    assert (await team.issue("ann")).subject == "ann"
    anonymous = await team.issue("op")
    assert (anonymous.subject, anonymous.issued_by) == (anonymous.id, "center-admin")


async def test_a_grant_records_a_role_no_higher_than_its_grantees_or_its_issuers(team):
    assert (await team.issue("op", scope="all", grantee="rita")).role == "reader"
    assert (await team.do("olga", "claim", await team.approved("olga", "ann"))).role == "admin"


async def test_a_delegated_grant_keeps_its_true_issuer(team):
    parent = await team.issue("olga", grantee="ann")
    assert (await team.issue(parent)).issued_by == "olga"
    entry = (await team.log())[-1]
    assert (entry.actor, entry.subject, entry.via_grant) == ("olga", "ann", parent.id)


async def test_a_list_shows_one_vault_and_no_token_or_hash(team):
    grant, _ = await team.issue("ann"), await team.issue("zoe")
    [(digest,)] = on_disk(team.folder, "SELECT token_hash FROM grants WHERE id = ?", grant.id)
    abe = await team.who("abe")
    for listing in (await team.grants.find(abe), await team.overview.access(abe, "default")):
        assert [listed.id for listed in listing.grants] == [grant.id]
        text = msgspec.json.encode(listing).decode()
        assert not any(hidden in text for hidden in (grant.token, digest, "zoe"))


async def test_receiving_a_grant_does_not_let_a_non_admin_list_or_revoke_it(team):
    grant = await team.issue("ann", grantee="ed")
    assert (await team.grants.find(await team.who("ed"))).grants == []
    for bearer in ("ed", grant, "zoe"):
        by = await team.who(bearer)
        for call in (team.grants.revoke(by, grant.id), team.overview.access(by, "default")):
            with pytest.raises(Forbidden):
                await call
