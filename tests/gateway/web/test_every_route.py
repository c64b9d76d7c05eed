"""What holds for each route of the web app, whichever is added next."""

import re
from types import SimpleNamespace

import pytest
from httpx2 import Cookies
from msgspec import structs

from center.access.members import MemberChange
from center.access.principal import OPERATOR
from gateway.web.app.sections import SECTIONS
from tests.support.api import open_api
from tests.support.browser import Browser
from tests.support.samples import SECRET as SEED
from tests.support.visitors import ESCAPED, HOSTILE, owner_of

ROUTES = [
    f"{route.method} {route.path.replace('{id:str}', '{id}')}"
    for section in SECTIONS
    for route in section.routes
]
HELD = {"read": "r", "write": "w", "rw": "rw", "rwd": "rwd", "allow_all": "rwda"}

# The rights that it needs, what it is about, and what is sent. The other routes go by role or by
# whose connection it is, and have tests of their own.
CONTENT = {
    "GET /app": ("", "note", {}),
    "GET /app/suggestions": ("r", "note", {}),
    "GET /app/new": ("w", None, {}),
    "POST /app/new": ("w", None, {"title": HOSTILE}),
    "GET /app/memories/{id}": ("r", "note", {}),
    "GET /app/memories/{id}/download": ("r", "note", {}),
    "GET /app/memories/{id}/history": ("r", "note", {}),
    "GET /app/memories/{id}/edit": ("rw", "note", {}),
    "POST /app/memories/{id}/edit": ("rw", "note", {"title": HOSTILE}),
    "POST /app/memories/{id}/unlink": ("rw", "hub", {"link": "none"}),
    "POST /app/memories/{id}/pin": ("rw", "note", {"pinned": "on"}),
    "POST /app/memories/{id}/restore": ("rw", "note", {}),
    "POST /app/memories/{id}/delete": ("rd", "note", {}),
    "POST /app/memories/{id}/current": ("rw", "note", {}),
    "POST /app/selection": ("rw", None, {"do": "retag", "chosen": "none", "add_tags": HOSTILE}),
    "POST /app/selection/undo": ("rw", None, {"changed": "1-1"}),
    "GET /app/progress": ("r", None, {}),
    "POST /app/progress": ("r", None, {"operation": HOSTILE}),
    "GET /app/review": ("r", None, {}),
    "POST /app/review": ("rw", "pair", {"choice": "keep_both"}),
    "GET /app/review/merge": ("rw", "pair", {}),
    "POST /app/review/merge": ("rw", "pair", {"body": HOSTILE}),
    "GET /app/projects": ("r", "project", {}),
    "POST /app/projects/rename": ("rw", "project", {}),
    "POST /app/projects/merge": ("rw", "project", {}),
    "POST /app/projects/alias": ("rw", "project", {}),
    "POST /app/projects/unalias": ("rw", "project", {}),
    "POST /app/projects/take-back": ("rw", "project", {}),
    "GET /app/cards": ("r", "card", {}),
    "GET /app/cards/{id}/field": ("rw", "card", {"name": HOSTILE}),
    "POST /app/cards/{id}/field": ("rw", "card", {"name": HOSTILE, "value": HOSTILE}),
    "GET /app/cards/{id}/edit": ("rw", "card", {}),
    "POST /app/cards/{id}/edit": ("rw", "card", {"title": HOSTILE, f"value:{HOSTILE}": "tea"}),
    "GET /app/types/{id}/edit": ("rw", "type", {}),
    "POST /app/types/{id}/edit": ("rw", "type", {"name": "Mate", "field": HOSTILE, "kind": "text"}),
    "GET /app/types/new": ("rw", None, {}),
    "POST /app/types/new": ("rw", None, {"name": "Tea", "field": HOSTILE, "kind": "text"}),
    "GET /app/types/{id}/card": ("rw", "type", {}),
    "POST /app/types/{id}/card": ("rw", "type", {"field": HOSTILE, "value": HOSTILE}),
    "POST /app/types/{id}/delete": ("rd", "type", {}),
    "GET /app/files": ("r", "file", {}),
    "POST /app/files": ("rw", None, {}),
    "POST /app/files/searchable": ("rw", None, {"chosen": "none"}),
    "POST /app/memories/{id}/searchable": ("rw", "file", {}),
    "GET /app/secrets": ("r", "login", {}),
    "GET /app/secrets/new": ("rw", None, {}),
    "POST /app/secrets/new": ("rw", None, {"form": "token", "title": HOSTILE, "token": "x"}),
    "GET /app/secrets/{id}/edit": ("rw", "login", {}),
    "POST /app/secrets/{id}/edit": ("rw", "login", {"title": HOSTILE}),
    "POST /app/secrets/{id}/reveal": ("r", "login", {"field": "password"}),
    "POST /app/secrets/{id}/code": ("r", "login", {"field": "otp"}),
    "GET /app/graph": ("r", "hub", {}),
    "GET /app/trash": ("r", "deleted", {}),
    "POST /app/trash/{id}/restore": ("rw", "deleted", {}),
    "POST /app/trash/{id}/purge": ("ra", "deleted", {}),
    "POST /app/trash/erase": ("ra", None, {"chosen": "none"}),
    "GET /app/transfer": ("r", None, {}),
}
ELSEWHERE = ("/app/status", "/app/vaults", "/app/access", "/app/connections", "/app/transfer/")


async def made(author, what):
    """Something of that sort, with markup in each of its texts."""
    texts = {"title": HOSTILE, "tags": [HOSTILE], "project": HOSTILE}
    match what:
        case "note":
            return await author.note(HOSTILE + "\n<script>", source=HOSTILE, notes=HOSTILE, **texts)
        case "pair":
            older, newer = await made(author, "note"), await made(author, "note")
            return SimpleNamespace(**structs.asdict(newer), older=older.asset)
        case "project":
            other = await made(author, "note")
            old, name, to = (f"{HOSTILE} {other.asset} {number}" for number in range(3))
            note = await author.note(**texts | {"project": old})
            change = (await author.run("project_rename", project=old, to=name)).change
            form = {"to": to, "into": HOSTILE, "alias": old, "change": change}
            return SimpleNamespace(**structs.asdict(note), project=name, form=form)
        case "file":
            return await author.note("", kind="file", **texts)
        case "deleted":
            return await author.run("delete", asset=(await made(author, "note")).asset)
        case "hub":
            return await author.note(links=[(await made(author, "note")).asset], **texts)
        case "login":
            values = {"username": HOSTILE, "password": HOSTILE, "otp": SEED}
            return await author.run("login_card", **values, **texts)
        case "type":
            name = f"{HOSTILE} {len((await author.run('type_list')).types)}"
            fields = [{"name": HOSTILE}]
            return await author.run("type_create", name=name, description=HOSTILE, fields=fields)
    card_type = (await made(author, "type")).asset
    return await author.run("card_create", type=card_type, values={HOSTILE: HOSTILE}, **texts)


async def request(visitor, route, about=None, **fields):
    method, path = route.format(id=about.asset if about else "none").split()
    query = {name: value for name, value in fields.items() if name in ("name", "form")}
    if hasattr(about, "older"):
        query |= {"newer": about.asset, "older": about.older}
    if hasattr(about, "project"):
        query, fields = {"project": about.project}, about.form
    if method == "GET":
        return await visitor.browser.http.get(path, params=query, follow_redirects=True)
    revisions = dict.fromkeys(("revision", "old", "head"), about.revision) if about else {}
    data, files = {"_csrf_token": visitor.csrf, **revisions, **fields}, {"file": (HOSTILE, b"tea")}
    return await visitor.browser.http.post(
        path, params=query, data=data, files=files, follow_redirects=True
    )


def test_each_content_route_has_a_sample():
    assert set(CONTENT) == {each for each in ROUTES if not each.split()[1].startswith(ELSEWHERE)}


@pytest.mark.parametrize("scope", HELD)
async def test_a_member_does_what_its_scope_allows_and_markup_stays_text(join, scope):
    author, member = await join("allow_all"), await join(scope)
    for route, (needs, what, fields) in CONTENT.items():
        about = what and await made(author, what)
        before = await author.run("list")
        reply = await request(member, route, about, **fields)
        is_allowed = set(needs) <= set(HELD[scope])
        assert reply.status_code == (200 if is_allowed else 403), route
        if not is_allowed:
            assert await author.run("list") == before, route
        if "r" not in HELD[scope]:
            is_own_draft = route == "POST /app/memories/{id}/edit"
            assert "onerror=" not in reply.text or is_own_draft, route
        elif route.endswith("/download"):
            assert reply.headers["content-disposition"].startswith("attachment")
        else:
            assert "<img src=x" not in reply.text and "<script>" not in reply.text, route
            assert re.match(
                "default-src 'none'; (script-src 'self'; )?style-src 'self';",
                reply.headers["content-security-policy"],
            ), route
            if is_allowed and what and route.startswith("GET"):
                assert ESCAPED in reply.text, route


async def test_another_vaults_things_are_out_of_reach(join):
    author, stranger = await join("allow_all"), await join("allow_all", "another")
    for route, (_, what, fields) in CONTENT.items():
        if "{id}" in route or route.endswith("/merge"):
            reply = await request(stranger, route, await made(author, what), **fields)
            assert reply.status_code == 404, route
    theirs = author.principal.vault
    for named in (theirs.name, theirs.id):
        assert (await stranger.get(f"/app/?vault={named}")).status_code == 404


async def test_every_change_needs_its_own_csrf_token(shared_site):
    owner, other = await owner_of(shared_site), await owner_of(shared_site)
    cookies = Cookies(owner.browser.http.cookies)
    for route in ROUTES:
        if route.startswith("POST"):
            for token in ("", "é", other.csrf):
                reply = await request(owner, route, _csrf_token=token)
                assert reply.status_code == 403 and "form has expired" in reply.text, route
                owner.browser.http.cookies = cookies  # A refusal clears the token's cookie.
            assert "form has expired" not in (await request(owner, route)).text, route


async def test_rights_are_rechecked_on_every_request(center, join):
    member = await join("rw")
    note, who = await member.note(), member.principal.subject
    page = f"/app/memories/{note.asset}"
    assert f"{page}/edit" in (await member.get(page)).text

    await center.members.set(OPERATOR, who, MemberChange(scope="read"))
    assert f"{page}/edit" not in (await member.get(page)).text
    assert (await member.post("/app/new", title="Tea")).status_code == 403

    await center.members.set(OPERATOR, who, MemberChange(scope="write"))
    assert (await member.get(page)).status_code == 403
    assert "Saved." in (await member.post("/app/new", title="Tea")).text

    await center.members.remove(OPERATOR, who)
    for route in ROUTES:
        reply = await request(member, route, note)
        assert reply.url.path == "/sign-in" if route.startswith("GET") else reply.status_code == 401


async def test_a_center_alone_has_every_page_but_connections(tmp_path):
    async with open_api(tmp_path) as api:
        browser, token = Browser(api.http), await api.member("ada", "allow_all")
        await browser.submit(await browser.open("/sign-in/token"), token=token)
        statuses = {each.title: (await browser.open(each.path)).status_code for each in SECTIONS}
    assert statuses == dict.fromkeys(statuses, 200) | {
        "Connections": 403,
        "Vaults": 403,
        "Status": 403,
    }
