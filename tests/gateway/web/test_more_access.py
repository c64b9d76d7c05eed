"""Asking for more access, using it in the pages, and managing grants."""

import re

import pytest

from center.access.principal import OPERATOR
from tests.support.accounts import connect, ok
from tests.support.clock import DAY, MINUTE
from tests.support.teams import MEMBERS, invited
from tests.support.visitors import ESCAPED, HOSTILE, member_of, owner_of

PAGE, ASK, GRANTS = "/app/access", "/app/access/requests/new", "/app/access/grants"


@pytest.fixture
async def owner(site):
    return await owner_of(site)


@pytest.fixture
async def reader(site, owner):
    return await invited(site, owner)


async def ask(member, **fields):
    reply = await member.post(ASK, **{"scope": "read_write", "minutes": 15} | fields)
    return re.search(r'action="([^"]+)/cancel"', reply.text)[1]


async def lend(owner, member, **fields):
    request = await ask(member, **fields)
    await owner.post(f"{request}/approve")
    return await member.post(f"{request}/start")


async def can_write(member, **fields):
    return (await member.post("/app/new", title="Tea", **fields)).is_success


async def signals(visitor, path="/app/"):
    return re.findall(r"(\d+) requests? (?:is|are) waiting", (await visitor.get(path)).text)


async def test_an_approved_request_is_used_in_the_page_and_not_by_assistants(site, owner, reader):
    assistant, request = await connect(site, reader), await ask(reader)
    assert (await reader.post(f"{request}/start")).status_code == 409
    await owner.post(f"{request}/approve")
    assert (await owner.post(f"{request}/start")).status_code == 403
    assert not await can_write(reader)
    started = await reader.post(f"{request}/start")
    assert "Your access until <time" in started.text and "mgr_" not in started.text
    assert await can_write(reader) and "by a grant" in (await owner.get("/app/")).text
    assert (await assistant.attempt("memory_save", content="No.")).status_code == 403
    log = (await reader.center.overview.audit(OPERATOR)).entries
    assert [entry.action for entry in log[-2:]] == ["grant.issue", "request.claim"]


@pytest.mark.parametrize("end", ["time", "given up", "revoked", "changed"])
async def test_it_ends(site, owner, reader, end):
    await lend(owner, reader)
    assert await can_write(reader)
    (grant,) = (await reader.center.grants.find(OPERATOR)).grants
    if end == "time":
        site.clock.advance(15 * MINUTE)
    elif end == "given up":
        await reader.post(f"{PAGE}/give-up")
    elif end == "revoked":
        await owner.post(f"{GRANTS}/{grant.id}/revoke")
    else:
        path = f"{MEMBERS}/{reader.principal.subject}"
        await owner.post(path, role="reader", reach="some", more_projects="shop")
    assert not await can_write(reader, project="shop")
    assert "Your access until" not in (await reader.get("/app/")).text
    assert not (await reader.center.grants.find(OPERATOR)).grants


async def test_it_keeps_its_fence_and_a_second_replaces_it(owner, reader):
    await lend(owner, reader, reach="some", more_projects="shop")
    assert await can_write(reader, project="shop") and not await can_write(reader, project="blog")
    await lend(owner, reader, scope="allow_all")
    assert await can_write(reader, project="blog")
    assert len((await reader.center.grants.find(OPERATOR)).grants) == 1
    assert (await reader.get(MEMBERS)).status_code == 403


async def test_an_approval_is_taken_back_before_it_is_used(owner, reader):
    request = await ask(reader)
    await owner.browser.submit(await owner.post(f"{request}/approve"), f"{request}/retract")
    assert (await reader.post(f"{request}/start")).status_code == 409
    assert not await can_write(reader)


async def test_a_bad_request_keeps_its_reason(reader):
    refused = await reader.post(ASK, scope="read_write", minutes="61", reason=HOSTILE)
    assert refused.is_client_error and ESCAPED in refused.text and "60" in refused.text


async def test_a_waiting_request_is_signalled_to_whoever_can_act_on_it(site, owner, reader):
    admin, elsewhere = await invited(site, owner, "admin"), await member_of(site, "other", "read")
    assert await signals(owner) == []
    await ask(elsewhere)
    await ask(elsewhere)
    request = await ask(reader, scope="allow_all")
    # The closed menu, each vault in it, then the navigation.
    assert await signals(owner) == ["2", "1", "2", "1"]
    assert await signals(admin) == await signals(reader) == []
    await owner.post(f"{request}/approve")
    assert (await signals(owner), await signals(reader)) == (["2", "2"], ["1"])
    await reader.post(f"{request}/decline")
    assert await signals(reader) == []
    site.clock.advance(7 * DAY)
    assert await signals(await owner_of(site)) == []


async def test_removal_ends_a_members_requests(owner, reader):
    request = await ask(reader)
    await reader.center.members.remove(OPERATOR, reader.principal.subject)
    assert await signals(owner) == []
    late = await owner.post(f"{request}/approve")
    assert late.status_code == 409 and "cancelled" in late.text and "claim" not in late.text


async def test_grants_are_issued_found_and_revoked_together(site, owner, reader):
    name, tokens = reader.principal.subject, []
    for grantee in ("", name, name):
        fields = {"scope": "read", "minutes": 5, "reach": "some", "more_projects": "shop"}
        page = await owner.post(f"{GRANTS}/new", grantee=grantee, **fields)
        tokens += re.findall(r"mgr_[\w-]+", page.text)
    session = await ok(site, "GET /v1/session", tokens[1])
    assert (session["subject"], session["projects"]) == (name, ["shop"])
    found = re.findall(
        r'name="selected" value="([^"]+)', (await owner.get(f"{GRANTS}?q={name}")).text
    )
    assert (await reader.post(f"{PAGE}/revocations", selected=found)).status_code == 403
    assert (await reader.post(f"{GRANTS}/new", scope="read", minutes=5)).status_code == 403
    after = await owner.post(f"{PAGE}/revocations", selected=[*found, "g.ended"])
    assert "Revoked 2 grants" in after.text and "1 active grant" in after.text
