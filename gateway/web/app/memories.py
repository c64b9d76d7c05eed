"""Finding memories: the list, its filters and search."""

from collections.abc import Sequence
from functools import partial

from center.messages import message_key
from center.search.finding import Find, Matches
from center.search.operations import Facets
from center.search.text import query_terms
from center.vault.listing import List, Summary
from gateway.web.app import editing, history, progress, reading, selection
from gateway.web.app.assistants import own_assistants
from gateway.web.app.context import Context, Reply, checked
from gateway.web.app.finder import sought
from gateway.web.app.marking import marked
from gateway.web.app.paging import OPENING, PAGE, Page, page_of, paged
from gateway.web.app.seals import seals_of
from gateway.web.app.section import Section
from gateway.web.language import _
from oauth.assistants import Assistant

_ROUTES = [*reading.pages.routes, *editing.pages.routes, *history.pages.routes]
_ROUTES += selection.pages.routes + progress.pages.routes
section = Section(
    message_key("Memories"),
    "/app/",
    "memories",
    lambda ctx: ctx.may("read") or ctx.may("write"),
    routes=_ROUTES,
)

_FILTERS = ("q", "tag", "project", "kind", "writer", "outdated", "private", "loose")
_PINNED = List(
    PAGE, pinned=True, by_text_time=True, without_outdated=True, name_private=True, max_body=OPENING
)
_MOST_WRITERS = 256
_ONLY_ME = "only:me"
_UNINDEXED_KINDS = ("file", "credential")


@section.get("/app")
async def browse(ctx: Context) -> Reply:
    if not ctx.may("read"):
        return ctx.redirect(ctx.url("/app/new"))
    asked = {name: ctx.query(name).strip() for name in _FILTERS}
    assistants = await own_assistants(ctx) if ctx.web.services else []
    whole = next((each for each in assistants if asked["writer"] in each.connection_ids), None)
    asked["writer"] = whole.id if whole else asked["writer"]
    writers = whole.connection_ids[:_MOST_WRITERS] if whole else [*filter(None, [asked["writer"]])]
    page, matches = await _found(ctx, asked, writers)
    is_front = page.assets and not page.start and not any(asked.values())
    pinned = (await ctx.run(_PINNED)).assets if is_front else []
    shown = [*pinned, *page.assets]
    return ctx.page(
        "memories",
        asked=asked,
        page=page,
        pinned=pinned,
        matches=matches,
        marked=partial(marked, matches.terms if matches else query_terms(page.matching.containing)),
        rivals=matches.possibly_outdated if matches else {},
        seals=await seals_of(ctx, shown),
        writers=_writers(ctx, assistants, shown, asked["writer"]),
    )


@section.get("/app/suggestions")
async def suggestions(ctx: Context) -> Reply:
    """Apart from the list, which must not wait for the search index to be built."""
    return ctx.page("suggestions", names=await ctx.run(Facets()))


async def _found(
    ctx: Context, asked: dict[str, str], writers: Sequence[str]
) -> tuple[Page, Matches | None]:
    """Search the index, or else list. What is never indexed is found by its letters."""
    typed, is_only_me = await sought(ctx), asked["writer"] == _ONLY_ME
    filters = {
        "project": asked["project"],
        "tags": typed.tags,
        "kind": asked["kind"] or None,
        "text_writers": [ctx.principal.subject] if is_only_me else writers,
        "unassisted": is_only_me,
        "only_private": bool(asked["private"]),
    }
    if not typed.words or asked["private"] or asked["kind"] in _UNINDEXED_KINDS:
        return await page_of(ctx, **filters, containing=typed.words, without_held=True), None
    search = {
        "query": typed.words,
        "without_outdated": not asked["outdated"],
        "loose": bool(asked["loose"]),
    }
    page, matches = await paged(ctx, checked(Find, filters | search))
    return page, matches if isinstance(matches, Matches) else None


def _writers(
    ctx: Context, assistants: Sequence[Assistant], shown: Sequence[Summary], chosen: str
) -> dict[str, str]:
    """Names, by what `writer` takes."""
    here = ctx.principal.content_vault().id
    theirs = [each for each in assistants if any(one.target == here for one in each.connections)]
    writers = {_ONLY_ME: _("Only me"), ctx.principal.subject: _("You and your assistants")}
    writers |= {each.id: each.name for each in theirs}
    named = {connection for each in theirs for connection in each.connection_ids}
    for author in (each.written_by or each.author for each in shown):
        if author.connection not in named:
            writers.setdefault(author.connection or author.subject, ctx.writer(author))
    if chosen:
        writers.setdefault(chosen, _("Another writer"))
    return writers
