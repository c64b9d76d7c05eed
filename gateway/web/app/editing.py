"""Writing, pinning and deleting. A save that fails comes back with all that was typed."""

import re
from dataclasses import asdict, dataclass

from center.errors import CenterError, Conflict, NotFound
from center.vault.assets import Asset, Delete, Put
from gateway.web.app.context import Context, Reply, checked
from gateway.web.app.reading import current, home_of
from gateway.web.app.section import Routes

pages = Routes()

_MAX_REQUEST_BYTES = 24 * 1024 * 1024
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

    @classmethod
    def of(cls, asset: Asset) -> "Draft":
        is_editable = not (asset.has_bytes or len(asset.body) > _MAX_EDITED)
        body = re.sub(r"\r\n?", "\n", asset.body) if is_editable else None
        lines = (asset.title, ", ".join(asset.tags), asset.project)
        title, tags, project = (re.sub(r"[\r\n]", "", line) for line in lines)
        return cls(title, body, tags, project, asset.private)

    @classmethod
    async def sent(cls, ctx: Context) -> "Draft":
        title, tags, project = [await ctx.field(name) for name in ("title", "tags", "project")]
        body = None if await ctx.field("keeps_body") else await ctx.field("body")
        return cls(title, body, tags, project, bool(await ctx.field("private")))

    def changes(self, before: "Draft") -> dict[str, object]:
        """Only these are written, so what a form cannot hold, such as a comma in a tag, stays."""
        old = asdict(before)
        new = {k: v for k, v in asdict(self).items() if v != old[k] and v is not None}
        return new | ({"tags": tags_in(self.tags)} if "tags" in new else {})


def tags_in(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))


@pages.get("/app/new")
async def blank(ctx: Context) -> Reply:
    ctx.require("write")
    return ctx.page("edit", draft=Draft())


@pages.post("/app/new", _MAX_REQUEST_BYTES)
async def create(ctx: Context) -> Reply:
    draft = await Draft.sent(ctx)
    try:
        written = await ctx.run(checked(Put, {"content": draft.changes(Draft())}))
    except CenterError as error:
        return ctx.refusal("edit", error, draft=draft)
    then = ctx.link(written.asset) if ctx.may("read") else ctx.url("/app/new")
    return ctx.redirect(then, "Saved.")


@pages.get("/app/memories/{id:str}/edit")
async def edit(ctx: Context) -> Reply:
    ctx.require("write")
    asset = await current(ctx)
    return ctx.page("edit", draft=Draft.of(asset), id=asset.id, revision=asset.revision)


@pages.post("/app/memories/{id:str}/edit", _MAX_REQUEST_BYTES)
async def save(ctx: Context) -> Reply:
    draft, revision = await Draft.sent(ctx), await ctx.field("revision")
    try:
        changes = draft.changes(Draft.of(await current(ctx)))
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
