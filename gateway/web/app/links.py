"""A note's links: those that its page lists, and those that a save stores."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass

from msgspec import structs

from center.links.names import key_of
from center.links.operations import MAX_NAMES, FindLinks, Linked, LinkedAssets, LinkMap
from center.markdown import MAX_SEARCHED, linked_names
from center.vault.assets import Asset, ReadMany
from gateway.web.app.context import Context, checked
from gateway.web.app.paging import OPENING


@dataclass(frozen=True)
class Neighbours:
    targets: list[Linked]
    origins: list[Linked]


async def link_map(ctx: Context, asset: str | None, depth: int = 1) -> LinkedAssets:
    """Read links, and name each untitled private note as its own page does."""
    links = await ctx.run(checked(LinkMap, {"asset": asset, "depth": depth}))
    untitled = tuple(node.id for node in links.nodes if not node.title)[:MAX_NAMES]
    names = {each.id: each.heading for each in (await ctx.run(ReadMany(untitled, OPENING))).assets}
    nodes = [structs.replace(node, title=names.get(node.id, node.title)) for node in links.nodes]
    return LinkedAssets(nodes, links.edges)


async def neighbours(ctx: Context, asset: str) -> Neighbours:
    links = await link_map(ctx, asset)
    nodes = {node.id: node for node in links.nodes}
    origins = (nodes[edge.source] for edge in links.edges if edge.target == asset)
    return Neighbours(
        [nodes[edge.target] for edge in links.edges if edge.source == asset],
        sorted(origins, key=lambda node: node.title.casefold()),
    )


async def linked_from_text(
    ctx: Context, text: str, asset: str | None, project: str = "", *, at_once: bool = False
) -> dict[str, Linked]:
    """Find what a text's links lead to, by their names."""
    names = (await asyncio.to_thread(linked_names, text))[:MAX_NAMES]
    return (await ctx.run(FindLinks(names, asset, project, at_once))).found if names else {}


async def with_links(
    ctx: Context, changes: Mapping[str, object], before: Asset | None = None
) -> dict[str, object]:
    """Add to the fields of a save what keeps its links, and those that lead to it, true."""
    fields, body, title = dict(changes), changes.get("body"), changes.get("title")
    if not ctx.may("read"):
        return fields
    if isinstance(body, str):
        asset, stored = (before.id, before.links) if before else (None, ())
        old = await linked_from_text(ctx, before.body, asset, at_once=True) if before else {}
        new = await linked_from_text(
            ctx, body, asset, str(changes.get("project", "")), at_once=True
        )
        typed = [each.id for each in new.values() if each.id != asset]
        removed = {each.id for each in old.values()}.difference(typed)
        links = tuple(each for each in dict.fromkeys((*stored, *typed)) if each not in removed)
        if links != stored:
            fields["links"] = links[:MAX_NAMES]
    if before and isinstance(title, str) and await _is_linked_by_title(ctx, before):
        aliases = dict.fromkeys((*before.aliases, before.heading))
        fields["aliases"] = [alias for alias in aliases if alias != title]
    return fields


async def _is_linked_by_title(ctx: Context, asset: Asset) -> bool:
    """Say whether another note's text would lose this one, were its title to change."""
    key = key_of(asset.heading)
    if key == key_of(asset.source):  # The name of the file that it came from still finds it.
        return False
    if (await ctx.run(FindLinks((), at_once=True))).partial:  # A save does not wait to find out.
        return True
    ids = tuple(origin.id for origin in (await neighbours(ctx, asset.id)).origins)
    for origin in (await ctx.run(ReadMany(ids[:MAX_NAMES], MAX_SEARCHED))).assets:
        if key in map(key_of, await asyncio.to_thread(linked_names, origin.body)):
            return True
    return False
