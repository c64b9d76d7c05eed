import asyncio

import pytest

from center.errors import Conflict, Forbidden, Invalid, LimitReached, NotFound
from tests.support.clock import DAY


async def seeing(team, request):
    lists = {name: await team.requests.find(await team.who(name)) for name in team.tokens}
    return {name for name, found in lists.items() if request in found.requests}


async def test_with_no_approvers_every_eligible_admin_or_owner_sees_it(team):
    assert await seeing(team, await team.ask("rita")) == {"rita", "op", "olga", "ann", "abe"}
    assert await seeing(team, await team.ask("rita", scope="all")) == {"rita", "op", "olga"}


async def test_named_approvers_alone_see_and_decide_it(team):
    request = await team.ask("rita", approvers=("ann",))
    assert await seeing(team, request) == {"rita", "ann"}
    for call, refusal in [
        (team.do("olga", "approve", request), Forbidden),
        (team.do("olga", "get", request), NotFound),
        (team.ask("rita", approvers=("ed",)), Invalid),
        (team.ask("rita", approvers=("zoe",)), Invalid),
    ]:
        with pytest.raises(refusal):
            await call


@pytest.mark.parametrize("verb", ["approve", "reject"])
async def test_an_approver_is_bound_by_its_vault_role_scope_and_remaining_life(team, verb):
    request = await team.ask("rita", scope="rw")
    narrow, brief = await team.issue("ann"), await team.issue("ann", scope="rw", minutes=14)
    for bearer in ("zoe", "ed", narrow, brief):
        with pytest.raises(Forbidden):
            await team.do(bearer, verb, request)


async def test_nobody_decides_their_own_request_and_only_the_requester_cancels(team):
    request, own = await team.ask("ann"), await team.issue("ann")
    for bearer, verb in [("ann", "approve"), (own, "approve"), ("ann", "reject"), ("op", "cancel")]:
        with pytest.raises(Forbidden):
            await team.do(bearer, verb, request)
    assert (await team.do("ann", "cancel", request)).status == "cancelled"


async def test_a_bearer_whose_subject_is_not_its_issuer_may_only_create_a_request(team):
    borrowed = await team.issue("ann", grantee="abe")
    laundered = [await team.issue(borrowed), await team.issue(borrowed, grantee="ann")]
    for bearer in (borrowed, *laundered):
        own, other = await team.ask(bearer), await team.ask("rita")
        for verb, request in [("approve", other), ("reject", other), ("cancel", own)]:
            with pytest.raises(Forbidden, match="someone else"):
                await team.do(bearer, verb, request)


async def test_approval_issues_nothing_and_only_the_requesters_member_bearer_claims(team):
    request = await team.approved("abe")
    assert (await team.grants.find(await team.who("op"))).grants == []
    for bearer in ("ann", "op", await team.issue("abe"), await team.issue("ann", grantee="abe")):
        with pytest.raises(Forbidden):
            await team.do(bearer, "claim", request)
    with pytest.raises(Conflict, match="pending"):
        await team.do("abe", "claim", await team.ask("abe"))


async def one_winner(calls):
    results = await asyncio.gather(*calls, return_exceptions=True)
    [winner] = [result for result in results if not isinstance(result, Conflict)]
    return winner


async def test_of_20_parallel_decisions_one_wins(team):
    request = await team.ask("rita")
    moves = [("ann", "approve"), ("abe", "reject"), ("op", "approve"), ("rita", "cancel")] * 5
    winner = await one_winner(team.do(bearer, verb, request) for bearer, verb in moves)
    assert await team.do("rita", "get", request) == winner
    assert len([entry for entry in await team.log() if entry.request_id]) == 2


async def test_of_20_parallel_claims_one_wins_also_after_a_restart(team):
    request = await team.approved()
    grant = await one_winner(team.do("rita", "claim", request) for _ in range(20))
    await team.restart()
    with pytest.raises(Conflict):
        await team.do("rita", "claim", request)
    assert [g.id for g in (await team.grants.find(await team.who("op"))).grants] == [grant.id]


async def test_the_grants_clock_starts_at_the_claim_capped_by_the_approvers_expiry(team):
    approver = await team.issue("ann", minutes=20)
    free, capped = await team.approved(), await team.approved(approver=approver)
    team.clock.advance(600)
    assert (await team.do("rita", "claim", free)).expiry == team.clock() + 900
    grant = await team.do("rita", "claim", capped)
    assert (grant.expiry, grant.parent) == (approver.expiry, approver.id)


@pytest.mark.parametrize("ended", ["rita", "ann", "revoked parent", "expired parent"])
async def test_a_changed_generation_or_a_dead_parent_blocks_the_claim(team, ended):
    parent = await team.issue("ann")
    request = await team.approved(approver=parent if "parent" in ended else "ann")
    if ended == "revoked parent":
        await team.revoke("op", parent)
    elif ended == "expired parent":
        team.clock.advance(900)
    else:
        await team.set(ended, scope="rwd")
    with pytest.raises(Forbidden, match="Ask again"):
        await team.do("rita", "claim", request)


async def test_a_claimed_grant_neither_raises_the_role_nor_delegates(team):
    for requester, role in [("rita", "reader"), ("ann", "admin")]:
        grant = await team.do(requester, "claim", await team.approved(requester, "olga", scope="*"))
        assert (grant.scope, grant.role) == ("allow_all", role)
        with pytest.raises(Forbidden):
            await team.issue(grant, minutes=1)


async def test_at_most_20_are_pending_per_requester_and_200_per_vault(team):
    for number in range(10):
        member = await team.add(f"m{number}")
        pending = [await team.ask(member) for _ in range(20)]
        with pytest.raises(LimitReached, match="You have 20"):
            await team.ask(member)
    with pytest.raises(LimitReached, match="vault has 200"):
        await team.ask("rita")
    await team.ask("zoe")
    await team.do("ann", "approve", pending[0])
    await team.ask(member)


async def test_open_requests_expire_after_7_days_and_finished_ones_go_after_30(team):
    pending, approved = await team.ask("rita"), await team.approved()
    team.clock.advance(7 * DAY - 1)
    assert (await team.do("rita", "get", pending)).status == "pending"
    team.clock.advance(1)
    for call in (team.do("ann", "approve", pending), team.do("rita", "claim", approved)):
        with pytest.raises(Conflict, match="expired"):
            await call
    assert [(e.action, e.actor) for e in await team.log()][-2:] == [
        ("request.expire", "system")
    ] * 2
    team.clock.advance(30 * DAY - 1)
    assert (await team.do("rita", "get", pending)).status == "expired"
    team.clock.advance(1)
    with pytest.raises(NotFound):
        await team.do("rita", "get", pending)
