"""Inviting people, and changing, rotating and removing them."""

import asyncio
import re

import pytest
from sqlalchemy import select

from center.access.messages import NewGrant
from center.access.principal import OPERATOR
from center.errors import Conflict, Forbidden
from center.store import tables
from center.team.messages import NewInvitation
from tests.support.accounts import auth, connect, is_signed_in, new_account, ok, open_host, sign_in
from tests.support.api import ACCESS, ADMIN, open_api
from tests.support.browser import Browser, form_on
from tests.support.clock import DAY
from tests.support.site import DELETE, READ, WRITE, refusal
from tests.support.teams import MEMBERS, PASSWORD, accept, invite, invited, link_on
from tests.support.visitors import member_of, owner_of

REMOVE = "/app/access/removals"


@pytest.fixture
async def owner(site):
    return await owner_of(site)


def page_of(member):
    return f"{MEMBERS}/{member.principal.subject}"


async def can_sign_in(site, name, password=PASSWORD):
    browser = site.new_browser()
    await browser.submit(await browser.open("/sign-in"), email=name, password=password)
    return (await browser.open("/app/")).url.path != "/sign-in"


async def is_cut_off(assistant):
    refreshed = await assistant.refresh()
    return refusal(refreshed) == (400, "invalid_grant") and not await assistant.has_access()


async def test_a_link_outlasts_being_opened_works_once_and_is_stored_hashed(site, owner):
    link = link_on(await invite(owner, "Ada", "editor"))
    store, stranger = site.services.center.store, site.new_browser()
    pages = [await stranger.open(link) for _ in range(2)]
    assert link.partition("=")[2] not in str(
        (await store.execute(select(tables.invitations))).all()
    )
    assert (await stranger.submit(pages[0], "/join", password="short")).status_code == 400
    mistyped = await stranger.submit(pages[0], "/join", password=PASSWORD, repeated=PASSWORD[1:])
    assert "differ" in mistyped.text
    assert "1 link is waiting" in (await owner.get(MEMBERS)).text

    ada = await accept(site, link)
    assert "Saved." in (await ada.post("/app/new", title="Tea")).text
    late = await stranger.submit(pages[1], "/join", password="another long password")
    for page in (late, await stranger.open(link)):
        assert "used already" in page.text and 'name="password"' not in page.text
    assert await can_sign_in(site, " ADA ")
    assert not await can_sign_in(site, "ada", "another long password")
    log = (await site.services.center.overview.audit(OPERATOR)).entries
    actions = [entry.action for entry in log if entry.subject == "Ada"]
    assert actions == ["invitation.create", "invitation.accept", "member.add"]


async def test_of_many_who_use_one_link_at_once_one_joins(site, owner):
    code = link_on(await invite(owner, "ada")).partition("=")[2]
    tries = [site.services.center.passwords.accept(code, f"{PASSWORD} {n}") for n in range(6)]
    outcomes = await asyncio.gather(*tries, return_exceptions=True)
    assert sum(isinstance(each, Conflict) for each in outcomes) == 5


async def test_a_link_that_was_cancelled_expired_or_mistyped_says_which(site, owner):
    cancelled = link_on(await invite(owner, "ada"))
    listed = await owner.get(MEMBERS)
    await owner.post(re.search(r'action="([^"]+/cancel)"', listed.text)[1])
    expired = link_on(await invite(owner, "ada", hours=24))
    site.clock.advance(DAY)
    said = {cancelled: "was cancelled", expired: "has expired", expired[:-1]: "not an invitation"}
    for link, words in said.items():
        assert words in (await site.new_browser().open(link)).text
    assert "No members" in (await owner.get(MEMBERS)).text


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"name": "<b>Ada L"}, "ASCII letters"),
        ({"name": "system"}, "reserved"),
        ({"name": "CI"}, "called ci already"),
        ({"name": "BEA"}, "invited already"),
        ({"role": "king"}, "A role is one of"),
        ({"hours": "9999"}, "168"),
        ({"reach": "some"}, "at least one project"),
    ],
)
async def test_a_bad_invitation_says_why_and_keeps_what_was_typed(site, owner, fields, words):
    await member_of(site, "other", "read", "ci")
    await invite(owner, "bea")
    page = await invite(owner, **{"name": "ada"} | fields)
    assert page.is_client_error and words in page.text and "<b>" not in page.text
    assert form_on(page, "/app/access/invitations/new").fields["name"] == [
        fields.get("name", "ada")
    ]


async def test_the_sign_in_page_takes_names_only_while_someone_has_joined(site, owner):
    async def takes_names():
        return "or username" in (await site.new_browser().open("/sign-in")).text

    link = link_on(await invite(owner, "ada"))
    assert not await takes_names() and not await can_sign_in(site, "ada")
    await accept(site, link)
    assert await takes_names()
    await owner.post(REMOVE, selected="ada")
    assert not await takes_names() and not await can_sign_in(site, "ada")


async def test_a_token_is_asked_for_only_once_someone_has_one(site, owner):
    await invited(site, owner)
    assert "/sign-in/token" not in (await site.new_browser().open("/sign-in")).text
    await member_of(site, "default", "read")
    assert "/sign-in/token" in (await site.new_browser().open("/sign-in")).text


async def test_an_assistant_has_no_more_than_its_member_with_no_auth_config(site, owner):
    ada = await invited(site, owner, "editor")
    assistant = await connect(site, ada, scope=[READ, WRITE, DELETE])
    assert set((await assistant.refresh()).json()["scope"].split()) == {READ, WRITE}
    for project in ("shop", "blog"):
        await assistant.call("memory_save", content=f"Tea for the {project}.", project=project)

    await ada.post(page_of(ada), role="owner")
    await owner.post(page_of(ada), role="reader", reach="some", more_projects="shop")
    assert (await assistant.attempt("memory_save", content="No.")).status_code == 403
    recalled = str(await assistant.call("memory_recall", query="tea"))
    assert "the shop" in recalled and "the blog" not in recalled

    await owner.post(REMOVE, selected=ada.principal.subject)
    assert await is_cut_off(assistant) and not await is_signed_in(ada)
    await accept(site, link_on(await invite(owner, ada.principal.subject)), "a namesake's password")
    assert await is_cut_off(assistant) and not await can_sign_in(site, ada.principal.subject)


async def test_rotating_ends_every_way_in_at_once_and_only_the_last_link_works(site, owner):
    ada = await invited(site, owner, "admin")
    name, assistant = ada.principal.subject, await connect(site, ada)
    grant = await ada.center.grants.issue(ada.principal, NewGrant())
    theirs = link_on(await invite(ada, "accomplice"))
    first, second = [link_on(await owner.post(f"{page_of(ada)}/link")) for _ in range(2)]
    assert await is_cut_off(assistant) and not await is_signed_in(ada)
    assert not await can_sign_in(site, name)
    assert await ada.center.bearers.grant(ada.center.store, grant.id) is None
    for link in (first, theirs):
        assert "was cancelled" in (await site.new_browser().open(link)).text
    again = await accept(site, second, "a brand new password")
    assert again.principal.role == "admin" and await is_cut_off(assistant)
    assert await can_sign_in(site, name, "a brand new password")


async def test_an_admins_link_for_a_reader_does_not_follow_a_promotion(site, owner):
    admin, reader = await invited(site, owner, "admin"), await invited(site, owner)
    link = link_on(await admin.post(f"{page_of(reader)}/link"))
    await owner.post(page_of(reader), role="owner")
    assert "was cancelled" in (await site.new_browser().open(link)).text


async def test_a_member_changes_their_password(site, owner):
    ada = await invited(site, owner)
    name, assistant = ada.principal.subject, await connect(site, ada)
    elsewhere, new = await sign_in(site, email=name, password=PASSWORD), "a brand new password"
    page = await ada.get("/password")
    wrong = await ada.browser.submit(page, "/password", password="no", new_password=new)
    assert wrong.status_code == 403
    await ada.browser.submit(wrong, "/password", password=PASSWORD, new_password=new)
    assert await is_signed_in(ada) and not await is_signed_in(elsewhere)
    assert await is_cut_off(assistant) and await can_sign_in(site, name, new)


async def test_a_token_gains_nothing_until_the_owner_gives_its_holder_a_password(site, owner):
    ci = await member_of(site, "default", "all", "ci")
    reader = await invited(site, owner)
    asked = await ci.get((await site.register()).authorization_url())
    assert asked.url.path == "/sign-in" and "Ask the owner for a link" in asked.text
    assert (await invite(ci, "bea")).status_code == 403
    assert (await ci.post(REMOVE, selected=reader.principal.subject)).status_code == 403

    token = re.search(r"mem_[\w-]+", (await owner.post(f"{MEMBERS}/ci/token")).text)[0]
    assert not await is_signed_in(ci)
    assert await ok(site, "GET /v1/session", token)
    person = await accept(site, link_on(await owner.post(f"{MEMBERS}/ci/link")))
    for old in (ci.token, token):
        reply = await site.http.get("/v1/session", headers={"authorization": f"Bearer {old}"})
        assert reply.status_code == 401
    assert await (await connect(site, person)).has_access()


async def test_an_admin_manages_only_invited_people_below_it_in_its_own_vault(site, owner):
    admin, peer = await invited(site, owner, "admin"), await invited(site, owner, "admin")
    fenced = await invited(site, owner, "admin", reach="some", more_projects="shop")
    editor, ci = await invited(site, admin, "editor"), await member_of(site, "default", "read")
    await member_of(site, "other", "read")
    outsider = await invited(site, owner, query="?vault=other")
    for other in (admin, peer, ci, outsider):
        replies = [
            await admin.post(page_of(other), role="reader"),
            await admin.post(f"{page_of(other)}/link"),
            await admin.post(f"{page_of(other)}/token"),
            await admin.post(REMOVE, selected=[editor.principal.subject, other.principal.subject]),
        ]
        assert {reply.status_code for reply in replies} <= {403, 404}
        assert await is_signed_in(other) and await is_signed_in(editor)
    assert (await admin.post(page_of(editor), role="admin")).status_code == 403
    for by, role in ((admin, "admin"), (fenced, "reader"), (editor, "reader")):
        assert (await invite(by, "bea", role)).status_code == 403
    grant = await admin.center.grants.issue(admin.principal, NewGrant(scope="rwd"))
    with pytest.raises(Forbidden):
        bearer = await admin.center.bearers.authenticate(grant.token)
        await admin.center.invitations.create(bearer, NewInvitation(id="bea"))
    assert "Removed 1 member" in (await admin.post(REMOVE, selected=editor.principal.subject)).text


async def test_saving_a_member_keeps_a_narrower_scope_and_unchanged_ends_nothing(site, owner):
    ci = await member_of(site, "default", "write")
    path = page_of(ci)
    assert "Nothing was changed" in (await owner.browser.submit(await owner.get(path), path)).text
    await owner.post(path, role="editor", reach="some", more_projects="shop")
    now = await ci.center.bearers.authenticate(ci.token)
    assert (now.scope, now.fence.projects, now.generation) == ("write", ("shop",), 2)


async def test_members_are_found_and_paged(site, owner):
    for number in range(55):
        await site.services.center.members.add(OPERATOR, NewInvitation(id=f"bot-{number:02}"))
    first, second = [(await owner.get(f"{MEMBERS}?page={n}")).text for n in ("x", "99")]
    assert "55 members" in first and "bot-49" in first and "bot-50" not in first
    assert "bot-50" in second and "bot-49" not in second
    assert ">5 members" in (await owner.get(f"{MEMBERS}?q=BOT-5+reader")).text
    assert (await owner.post(REMOVE)).status_code == 400


async def test_access_is_taken_away_but_not_given_while_locked(site, owner):
    ada, link = await invited(site, owner), link_on(await invite(owner, "bea"))
    await site.services.center.locking.lock(OPERATOR)
    for path in (MEMBERS, page_of(ada), "/app/access", "/app/access/grants"):
        assert (await owner.get(path)).status_code == 200, path
    assert (await invite(owner, "cy")).status_code == 503
    browser = site.new_browser()
    assert (await browser.submit(await browser.open(link), password=PASSWORD)).status_code == 503
    assert "Removed" in (await owner.post(REMOVE, selected=ada.principal.subject)).text


async def test_an_account_invites_nobody_and_shares_no_name_with_a_member(tmp_path):
    async with open_host(tmp_path, variables=ACCESS) as site:
        owner, account = await owner_of(site), await new_account(site, "ada")
        assert (await invite(await account.in_a_browser(), "bea")).status_code == 403
        assert (await invite(owner, "Ada")).status_code == 409
        raced = link_on(await invite(owner, "cyd"))
        await new_account(site, "cyd")
        browser = site.new_browser()
        assert (
            await browser.submit(await browser.open(raced), password=PASSWORD)
        ).status_code == 409
        await accept(site, link_on(await invite(owner, "Bea")))
        assert (await auth(site, "register", username="bea", password=PASSWORD)).status_code == 409
        assert await can_sign_in(site, "bea")


async def test_the_operator_invites_to_a_center_that_runs_alone(tmp_path):
    async with open_api(tmp_path) as api:
        issued = await ok(api, "POST /v1/invitations", ADMIN, id="ada", vault="team", scope="rw")
        browser = Browser(api.http)
        await browser.submit(await browser.open(f"/join?code={issued['code']}"), password=PASSWORD)
        api.http.cookies.clear()
        home = await browser.submit(await browser.open("/sign-in"), email="ada", password=PASSWORD)
        assert home.url.path == "/app/"
        listed = (await ok(api, "GET /v1/invitations", ADMIN))["invitations"]
        assert [each["status"] for each in listed] == ["used"] and "code" not in listed[0]


async def test_a_stale_form_does_not_lift_a_limit_that_was_set_meanwhile(site, owner):
    member = await invited(site, owner)
    path, center = f"{MEMBERS}/{member.principal.subject}", member.center
    stale = await owner.get(path)
    await owner.post(path, role="reader", reach="some", more_projects="shop")
    refused = await owner.browser.submit(stale, path, role="editor")
    assert refused.status_code == 409 and "changed after you opened it" in refused.text
    await owner.browser.submit(refused, path, role="editor")
    now = await center.bearers.named(center.store, member.principal.subject)
    assert (now.role, now.fence.projects) == ("editor", ("shop",))
