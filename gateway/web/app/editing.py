"""Writing, pinning and deleting. A save that fails comes back with all that was typed."""

import re
from dataclasses import asdict, dataclass
from datetime import UTC, date, datetime, time

from center.errors import CenterError, Conflict, Invalid, NotFound
from center.vault.assets import Asset, Delete, Put
from gateway.web.app import wording
from gateway.web.app.context import Context, Reply, checked
from gateway.web.app.links import with_links
from gateway.web.app.projects import saved_notice
from gateway.web.app.reading import current, home_of
from gateway.web.app.section import Routes

pages = Routes()

MAX_REQUEST_BYTES = 24 * 1024 * 1024
_MAX_EDITED = 1024 * 1024
"""Characters. A browser's text area gives up on much more."""


@dataclass(frozen=True)
class Draft:
    """The form's fields, as a browser sends them back."""

    title: str = ""
    body: str | None = ""
    """None where the form leaves the body alone."""
    tags: str = ""
    project: str = ""
    private: bool = False
    date: str = ""
    expires: str = ""
    """The last day on which it holds."""

    @classmethod
    def of(cls, asset: Asset) -> "Draft":
        is_editable = not (asset.has_bytes or len(asset.body) > _MAX_EDITED)
        body = re.sub(r"\r\n?", "\n", asset.body) if is_editable else None
        lines = (asset.title, ", ".join(asset.tags), asset.project)
        title, tags, project = (re.sub(r"[\r\n]", "", line) for line in lines)
        expires = wording.moment(asset.expires).date().isoformat() if asset.expires else ""
        return cls(title, body, tags, project, asset.private, asset.date, expires)

    @classmethod
    async def sent(cls, ctx: Context) -> "Draft":
        title, tags, project = [await ctx.field(name) for name in ("title", "tags", "project")]
        body = None if await ctx.field("keeps_body") else await ctx.field("body")
        about, expires = [(await ctx.field(name)).strip() for name in ("date", "expires")]
        return cls(title, body, tags, project, bool(await ctx.field("private")), about, expires)

    def changes(self, before: "Draft") -> dict[str, object]:
        """Only these are written, so what a form cannot hold, such as a comma in a tag, stays."""
        old = asdict(before)
        new = {k: v for k, v in asdict(self).items() if v != old[k] and v is not None}
        if "tags" in new:
            new["tags"] = tags_in(self.tags)
        if "expires" in new:
            new["expires"] = _end_of(self.expires) if self.expires else 0
        return new


def _end_of(day: str) -> int:
    try:
        end = datetime.combine(date.fromisoformat(day), time(23, 59, 59), UTC).timestamp()
        if end < 0:
            raise ValueError
    except ValueError:
        raise Invalid("“Expires” is a day from 1970 on, such as 2026-08-18.") from None
    return int(end)


def tags_in(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))


@pages.get("/app/new")
async def blank(ctx: Context) -> Reply:
    ctx.require("write")
    return ctx.page("edit", draft=Draft(ctx.query("title"), project=ctx.query("project")))


@pages.post("/app/new", MAX_REQUEST_BYTES)
async def create(ctx: Context) -> Reply:
    draft = await Draft.sent(ctx)
    try:
        content = await with_links(ctx, draft.changes(Draft()))
        written = await ctx.run(checked(Put, {"content": content}))
    except CenterError as error:
        return ctx.refusal("edit", error, draft=draft)
    then = ctx.link(written.asset) if ctx.may("read") else ctx.url("/app/new")
    return ctx.redirect(then, await saved_notice(ctx, draft.project))


@pages.get("/app/memories/{id:str}/edit")
async def edit(ctx: Context) -> Reply:
    ctx.require("write")
    asset = await current(ctx)
    return ctx.page("edit", draft=Draft.of(asset), id=asset.id, revision=asset.revision)


@pages.post("/app/memories/{id:str}/edit", MAX_REQUEST_BYTES)
async def save(ctx: Context) -> Reply:
    draft, revision = await Draft.sent(ctx), await ctx.field("revision")
    try:
        asset = await current(ctx)
        changes = await with_links(ctx, draft.changes(Draft.of(asset)), asset)
        if changes:
            await ctx.run(checked(Put, {"content": changes, **await _target(ctx)}))
    except NotFound:
        gone = NotFound(
            "It was deleted while you were editing. Save to keep yours as a new memory."
        )
        return ctx.refusal("edit", gone, draft=draft)
    except Conflict:
        theirs = await current(ctx)
        conflict = Conflict(
            "{writer} changed this while you were editing.", writer=ctx.writer(theirs.author)
        )
        again = {"id": ctx.id, "revision": theirs.revision, "began_at": revision}
        return ctx.refusal("edit", conflict, draft=draft, **again)
    except CenterError as error:
        return ctx.refusal("edit", error, draft=draft, id=ctx.id, revision=revision)
    return ctx.redirect(ctx.link(ctx.id), "Saved." if changes else "Nothing was changed.")


@pages.post("/app/memories/{id:str}/pin")
async def pin(ctx: Context) -> Reply:
    ctx.require("read")
    pinned = bool(await ctx.field("pinned"))
    await ctx.run(checked(Put, {"content": {"pinned": pinned}, "asset": ctx.id}))
    return ctx.redirect(ctx.link(ctx.id), "Pinned." if pinned else "Unpinned.")


@pages.post("/app/memories/{id:str}/current")
async def make_current(ctx: Context) -> Reply:
    has_expired = 0 < (await current(ctx)).expires <= ctx.web.clock()
    content = {"expires": 0} if has_expired else {}
    try:
        await ctx.run(checked(Put, {"content": content, "current": True, **await _target(ctx)}))
    except Conflict:
        raise Conflict("It changed after you opened it. Look at it again.") from None
    return ctx.redirect(ctx.link(ctx.id), "It is current again.")


@pages.post("/app/memories/{id:str}/delete")
async def delete(ctx: Context) -> Reply:
    ctx.require("delete")
    home = home_of(await current(ctx))
    try:
        await ctx.run(checked(Delete, {**await _target(ctx), "with_credentials": True}))
    except Conflict:
        raise Conflict("It changed after you opened it, so it was not deleted.") from None
    return ctx.redirect(ctx.url(home), "Moved to the trash.")


async def _target(ctx: Context) -> dict[str, str]:
    return {"asset": ctx.id, "expected_revision": await ctx.field("revision")}
