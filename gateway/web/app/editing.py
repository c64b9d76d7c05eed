"""Writing, pinning and deleting. A save that fails comes back with all that was typed."""

import hashlib
import re
from dataclasses import asdict, dataclass, replace
from datetime import date, datetime, time

from msgspec import structs

from center.errors import CenterError, Conflict, Invalid, NotFound
from center.history.reading import ArchiveHistory
from center.vault.assets import Asset, Delete, Put
from center.vault.content import MAX_BODY_BYTES
from center.vault.generated_text import is_structured
from gateway.web.app import wording
from gateway.web.app.context import Context, Reply, checked
from gateway.web.app.documents import after_storing, text_of_file
from gateway.web.app.held_secrets import check_stands_alone
from gateway.web.app.links import with_links
from gateway.web.app.merging import Clashed, FormValues, save_changes
from gateway.web.app.projects import saved_notice
from gateway.web.app.reading import current, home_of
from gateway.web.app.section import Routes
from gateway.web.app.sent_file import SentFile, sent_file
from gateway.web.app.typed_tags import split_tags
from gateway.web.app.whereabouts import list_url
from gateway.web.language import _
from gateway.web.zone import current_zone

pages = Routes()

MAX_REQUEST_BYTES = 24 * 1024 * 1024
_MAX_EDITED = 1024 * 1024
"""Characters. A browser's text area gives up on much more."""
_LATEST_EXPIRY = 253402214399
"""The end of 30 December 9999, which is still a date in every zone."""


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
    aliases: str | None = None
    """One a line. None where the form leaves them alone."""

    @classmethod
    def of(cls, asset: Asset) -> "Draft":
        is_editable = not (asset.has_bytes or len(asset.body) > _MAX_EDITED)
        body = re.sub(r"\r\n?", "\n", asset.body) if is_editable else None
        lines = (asset.title, ", ".join(asset.tags), asset.project)
        title, tags, project = (re.sub(r"[\r\n]", "", line) for line in lines)
        expires = wording.moment(asset.expires).date().isoformat() if asset.expires else ""
        return cls(
            title, body, tags, project, asset.private, asset.date, expires, "\n".join(asset.aliases)
        )

    @classmethod
    async def sent(cls, ctx: Context) -> "Draft":
        title, tags, project = [await ctx.field(name) for name in ("title", "tags", "project")]
        body = None if await ctx.field("keeps_body") else await ctx.field("body")
        about, expires = [(await ctx.field(name)).strip() for name in ("date", "expires")]
        aliases = await ctx.field("aliases") if await ctx.fields("aliases") else None
        private = bool(await ctx.field("private"))
        return cls(title, body, tags, project, private, about, expires, aliases)

    def values(self) -> dict[str, str | bool]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    def changes(self, before: "Draft") -> dict[str, object]:
        """Only these are written, so what a form cannot hold, such as a comma in a tag, stays."""
        old = before.values()
        return _as_content({k: v for k, v in self.values().items() if v != old.get(k)})


def _as_content(values: FormValues) -> dict[str, object]:
    """Turn some of a form's values into the fields of a `Put`."""
    content: dict[str, object] = dict(values)
    if "tags" in values:
        content["tags"] = split_tags(str(values["tags"]))
    if "aliases" in values:
        content["aliases"] = _lines_of(values["aliases"])
    if "expires" in values:
        content["expires"] = _end_of(str(values["expires"])) if values["expires"] else 0
    return content


def _lines_of(text: object) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, str(text).splitlines())))


def _end_of(day: str) -> int:
    try:
        last_second = datetime.combine(date.fromisoformat(day), time(23, 59, 59), current_zone())
        if (end := last_second.timestamp()) < 0:
            raise ValueError
    except ValueError:
        raise Invalid("“Expires” is a day from 1970 on, such as 2026-08-18.") from None
    return min(int(end), _LATEST_EXPIRY)


@pages.get("/app/new")
async def blank(ctx: Context) -> Reply:
    ctx.require("write")
    draft = Draft(ctx.query("title"), project=ctx.query("project"))
    return ctx.page("edit", draft=draft, back=list_url(ctx))


@pages.post("/app/new", MAX_REQUEST_BYTES)
async def create(ctx: Context) -> Reply:
    """The form's key fixes the new memory's id, so no resend of it can make a second one."""
    draft, key = await Draft.sent(ctx), await ctx.field("creation_key") or None
    try:
        content = await with_links(ctx, draft.changes(Draft()))
        written = await ctx.run(checked(Put, {"content": content, "creation_key": key}))
        if written.duplicate and ctx.may("read"):
            as_stored = replace(draft, tags=", ".join(split_tags(draft.tags)))
            await _save_changes(ctx, written.asset, written.revision, as_stored)
        elif written.duplicate:  # Without reading there is no merging, so nothing is unhidden.
            content = _as_content(draft.values())
            content = {k: v for k, v in content.items() if (k, v) != ("private", False)}
            await ctx.run(checked(Put, {"content": content, "asset": written.asset}))
    except Clashed as clashed:
        return _with_clashes(ctx, clashed, draft, written.revision)
    except Conflict:
        return _as_new_memory(ctx, draft)
    except CenterError as error:
        return ctx.refusal("edit", error, draft=draft, creation_key=key, back=list_url(ctx))
    then = ctx.link(written.asset) if ctx.may("read") else ctx.url("/app/new")
    return ctx.redirect(then, await saved_notice(ctx, draft.project))


@pages.get("/app/memories/{id:str}/edit")
async def edit(ctx: Context) -> Reply:
    ctx.require("write")
    asset = await current(ctx)
    if is_structured(asset) or home_of(asset) == "/app/secrets":  # Their text is made from data.
        return ctx.redirect(ctx.url(home_of(asset), asset.id, "edit"))
    form = _form_of(asset.id, asset.revision, is_file=asset.kind == "file")
    return ctx.page("edit", draft=Draft.of(asset), **form)


@pages.post("/app/memories/{id:str}/edit", MAX_REQUEST_BYTES)
async def save(ctx: Context) -> Reply:
    draft, revision = await Draft.sent(ctx), await ctx.field("revision")
    form = _form_of(ctx.id, revision, is_file=bool(await ctx.field("is_file")))
    try:
        file = await sent_file(ctx) if (await current(ctx)).kind == "file" else None
        has_changed = await _save_changes(ctx, ctx.id, revision, draft, file)
    except NotFound:
        if draft.body is not None:
            return _as_new_memory(ctx, draft)
        gone = NotFound("It was deleted while you were editing. Restore it, then save again.")
        return ctx.refusal("edit", gone, draft=draft, **form)
    except Clashed as clashed:
        return _with_clashes(ctx, clashed, draft, revision)
    except CenterError as error:
        return ctx.refusal("edit", error, draft=draft, **form)
    notice = _("Saved.") if has_changed else _("Nothing was changed.")
    if file and await text_of_file(ctx, await current(ctx)):
        notice = f"{notice} {await after_storing(ctx, ctx.id)}"
    return ctx.redirect(ctx.link(ctx.id), notice)


async def _save_changes(
    ctx: Context, asset: str, opened_at: str, draft: Draft, file: SentFile | None = None
) -> bool:
    def values_of(version: Asset) -> FormValues:
        return Draft.of(version).values() | ({"file": _digest(version.body)} if file else {})

    async def write(changes: FormValues, latest: Asset) -> None:
        if "aliases" in changes:  # A new title may add to these.
            latest = structs.replace(latest, aliases=_lines_of(changes["aliases"]))
        content = await with_links(ctx, _as_content(changes), latest)
        if content.pop("file", None) and file:
            content["body"] = file.body
        target = {"asset": asset, "expected_revision": latest.revision}
        await ctx.run(checked(Put, {"content": content, **target}))

    typed = draft.values() | ({"file": _digest(file.body)} if file else {})
    return await save_changes(ctx, asset, opened_at, typed, values_of, write)


def _digest(body: str) -> str:
    return hashlib.sha256(body.encode()).hexdigest()


def _form_of(asset: str, revision: str, *, is_file: bool) -> dict[str, object]:
    return {"id": asset, "revision": revision, "is_file": is_file, "max_bytes": MAX_BODY_BYTES}


def _with_clashes(ctx: Context, clashed: Clashed, draft: Draft, began_at: str) -> Reply:
    latest = clashed.latest
    merged = asdict(draft)
    merged.update({name: clashed.values[name] for name in draft.values() if name in clashed.values})
    form = _form_of(latest.id, latest.revision, is_file=latest.kind == "file")
    return ctx.refusal(
        "edit", clashed, draft=Draft(**merged), clashes=clashed.clashes, began_at=began_at, **form
    )


def _as_new_memory(ctx: Context, draft: Draft) -> Reply:
    gone = NotFound("It was deleted while you were editing. Save to keep yours as a new memory.")
    return ctx.refusal("edit", gone, draft=draft, back=list_url(ctx))


@pages.post("/app/memories/{id:str}/pin")
async def pin(ctx: Context) -> Reply:
    ctx.require("read")
    pinned = bool(await ctx.field("pinned"))
    await ctx.run(checked(Put, {"content": {"pinned": pinned}, "asset": ctx.id}))
    return ctx.redirect(ctx.link(ctx.id), _("Pinned.") if pinned else _("Unpinned."))


@pages.post("/app/memories/{id:str}/unlink")
async def unlink(ctx: Context) -> Reply:
    """Remove a link that is stored beside the text, as an assistant or an import makes them."""
    asset, unwanted = await current(ctx), await ctx.field("link")
    kept = {"links": [link for link in asset.links if link != unwanted]}
    target = {"asset": asset.id, "expected_revision": asset.revision}
    await ctx.run(checked(Put, {"content": kept, **target}))
    return ctx.redirect(ctx.link(ctx.id), _("The link was removed."))


@pages.post("/app/memories/{id:str}/current")
async def make_current(ctx: Context) -> Reply:
    has_expired = 0 < (await current(ctx)).expires <= ctx.web.clock()
    content = {"expires": 0} if has_expired else {}
    try:
        await ctx.run(checked(Put, {"content": content, "current": True, **await _target(ctx)}))
    except Conflict:
        raise Conflict("It changed after you opened it. Look at it again.") from None
    return ctx.redirect(ctx.link(ctx.id), _("It is current again."))


@pages.post("/app/memories/{id:str}/delete")
async def delete(ctx: Context) -> Reply:
    ctx.require("delete")
    try:
        home = home_of(asset := await current(ctx))
        await check_stands_alone(ctx, asset)
        await ctx.run(checked(Delete, {**await _target(ctx), "with_credentials": True}))
    except NotFound:  # If it is in the trash already, as after a second click, all is well.
        home = "/app/"
        [last] = (await ctx.run(checked(ArchiveHistory, {"asset": ctx.id, "limit": 1}))).revisions
        if not last.deleted:
            raise
    except Conflict:
        raise Conflict("It changed after you opened it, so it was not deleted.") from None
    return ctx.redirect(list_url(ctx, home), _("Moved to the trash."))


async def _target(ctx: Context) -> dict[str, str]:
    return {"asset": ctx.id, "expected_revision": await ctx.field("revision")}
