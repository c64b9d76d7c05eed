"""Likely duplicates and conflicts, each settled with one button."""

from center.errors import CenterError, Conflict, NotFound
from center.memory.review import Pair, Review, ReviewPair, Settle
from center.messages import message_key
from center.vault.assets import Read
from gateway.web.app.context import Context, Reply, checked
from gateway.web.app.editing import MAX_REQUEST_BYTES
from gateway.web.app.section import Section, reads
from gateway.web.language import _

section = Section(message_key("Review"), "/app/review", "review", reads)

_SETTLED = {
    "keep_both": message_key("Kept both. You will not be asked about this pair again."),
    "keep_newer": message_key(
        "Kept the newer. The older is marked as outdated, and stays in Memories."
    ),
    "keep_older": message_key(
        "Kept the older. The newer is marked as outdated, and stays in Memories."
    ),
    "merge": message_key(
        "Merged into the newer. The older is marked as outdated, and stays in Memories."
    ),
}


@section.get("/app/review")
async def browse(ctx: Context) -> Reply:
    return await _pairs(ctx)


@section.post("/app/review")
async def settle(ctx: Context) -> Reply:
    ctx.require("write")
    try:
        return await _settled(ctx, choice=await ctx.field("choice"))
    except (Conflict, NotFound):
        stale = _(
            "That pair changed after you saw it, so nothing was done. This list is up to date."
        )
        return await _pairs(ctx, 409, stale)


@section.get("/app/review/merge")
async def draft_merge(ctx: Context) -> Reply:
    ctx.require("write")
    pair = await _pair(ctx)
    texts = dict.fromkeys(each.body or each.title for each in (pair.newer, pair.older))
    # A summary's title may be only the start of its text.
    title = (await ctx.run(Read(pair.newer.id))).title
    return ctx.page("review_merge", pair=pair, title=title, body="\n\n".join(texts))


@section.post("/app/review/merge", MAX_REQUEST_BYTES)
async def merge(ctx: Context) -> Reply:
    ctx.require("write")
    title, body = await ctx.field("title"), await ctx.field("body")
    try:
        return await _settled(ctx, choice="merge", title=title, body=body)
    except CenterError as error:
        try:
            pair = await _pair(ctx)
        except (Conflict, NotFound):
            pair = None
        return ctx.refusal("review_merge", error, pair=pair, title=title, body=body)


async def _pairs(ctx: Context, status: int = 200, error: str = "") -> Reply:
    page = await ctx.run(checked(Review, {"cursor": ctx.query("cursor") or None}))
    return ctx.page("review", status, page=page, error=error)


async def _pair(ctx: Context) -> Pair:
    return await ctx.run(checked(ReviewPair, _named(ctx)))


async def _settled(ctx: Context, **chosen: str) -> Reply:
    wanted = checked(Settle, {**_named(ctx), "seen": await ctx.field("seen"), **chosen})
    await ctx.run(wanted)
    return ctx.redirect(
        ctx.url(section.path, cursor=ctx.query("cursor")), _(_SETTLED[wanted.choice])
    )


def _named(ctx: Context) -> dict[str, str]:
    return {"newer": ctx.query("newer"), "older": ctx.query("older")}
