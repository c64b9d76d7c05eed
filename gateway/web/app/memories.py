"""Finding memories: the list, its filters and search."""

from collections.abc import Sequence

from msgspec import structs

from center.search.operations import Facets, Hit, Hits, Search
from center.vault.listing import List, Summary
from gateway.web.app import editing, history, reading, selection
from gateway.web.app.assistants import own_assistants
from gateway.web.app.context import Context, Reply, checked
from gateway.web.app.paging import PAGE, page_of
from gateway.web.app.seals import seals_of
from gateway.web.app.section import Section
from oauth.assistants import Assistant

_ROUTES = [*reading.pages.routes, *editing.pages.routes, *history.pages.routes]
_ROUTES += selection.pages.routes
section = Section(
    "Memories", "/app/", "memories", lambda ctx: ctx.may("read") or ctx.may("write"), routes=_ROUTES
)

_FILTERS = ("q", "tag", "project", "kind", "writer", "outdated")
_PINNED = List(PAGE, pinned=True, by_text_time=True, without_outdated=True)
_MOST_HITS = 100
_MOST_WRITERS = 256


@section.get("/app")
async def browse(ctx: Context) -> Reply:
    if not ctx.may("read"):
        return ctx.redirect(ctx.url("/app/new"))
    asked = {name: ctx.query(name).strip() for name in _FILTERS}
    scope = {"project": asked["project"], "tags": [asked["tag"]] if asked["tag"] else []}
    assistants = await own_assistants(ctx) if ctx.web.services else []
    whole = next((each for each in assistants if asked["writer"] in each.connection_ids), None)
    asked["writer"] = whole.id if whole else asked["writer"]
    writers = whole.connection_ids[:_MOST_WRITERS] if whole else [*filter(None, [asked["writer"]])]
    wanted = scope | {"kind": asked["kind"] or None, "writers": writers}
    listing, pinned, hits = None, [], Hits([])
    if asked["q"]:
        hits = await _search(ctx, asked["q"], checked(List, wanted), bool(asked["outdated"]))
        found = [_summary(hit) for hit in hits.results]
    else:
        listing = await page_of(ctx, **wanted, without_held=True)
        found = list(listing.assets)
        if found and not any(asked.values()) and not listing.start:
            pinned = (await ctx.run(_PINNED)).assets
    return ctx.page(
        "memories",
        asked=asked,
        pinned=pinned,
        found=[each for each in found if each not in pinned],
        listing=listing,
        is_weak=hits.weak,
        rivals={hit.id: hit.possibly_outdated_by for hit in hits.results},
        seals=await seals_of(ctx, [*pinned, *found]),
        writers=_writers(ctx, assistants, [*pinned, *found], asked["writer"]),
    )


@section.get("/app/suggestions")
async def suggestions(ctx: Context) -> Reply:
    """Apart from the list, which must not wait for the search index to be built."""
    return ctx.page("suggestions", names=await ctx.run(Facets()))


async def _search(ctx: Context, query: str, wanted: List, include_outdated: bool) -> Hits:
    """The index knows neither kinds nor writers, so those narrow its best hits."""
    limit = _MOST_HITS if wanted.kind or wanted.writers else PAGE
    search = {"query": query, "limit": limit, "project": wanted.project, "tags": wanted.tags}
    found = []
    hits = await ctx.run(checked(Search, search | {"include_outdated": include_outdated}))
    for hit in hits.results:
        is_theirs = {hit.author.subject, hit.author.connection} & set(wanted.writers)
        if wanted.kind in (None, hit.kind) and (is_theirs or not wanted.writers):
            found.append(hit)
    return structs.replace(hits, results=found)


def _summary(hit: Hit) -> Summary:
    shared = {name: getattr(hit, name) for name in Summary.__struct_fields__}
    return structs.replace(Summary(**shared), title=hit.heading, body=hit.snippet)


def _writers(
    ctx: Context, assistants: Sequence[Assistant], shown: Sequence[Summary], chosen: str
) -> dict[str, str]:
    """Names, by what `writer` takes."""
    here = ctx.principal.content_vault().id
    theirs = [each for each in assistants if any(one.target == here for one in each.connections)]
    writers = {each.id: each.name for each in theirs}
    named = {connection for each in theirs for connection in each.connection_ids}
    for author in (each.author for each in shown if each.author.connection not in named):
        writers.setdefault(author.connection or author.subject, ctx.writer(author))
    writers[ctx.principal.subject] = "You and your assistants"
    if chosen:
        writers.setdefault(chosen, "Another writer")
    return writers
