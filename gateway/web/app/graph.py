"""Links as a list, which static/graph.js also draws."""

from collections import Counter

from center.messages import message_key
from gateway.web.app.context import Context, Reply
from gateway.web.app.links import link_map
from gateway.web.app.section import Section, reads
from gateway.web.language import _

section = Section(message_key("Graph"), "/app/graph", "graph", reads)

_MAX_DRAWN = 1500
_FIRST_LISTED = 60


@section.get("/app/graph")
async def show(ctx: Context) -> Reply:
    centre, depth = ctx.query("asset") or None, 2 if ctx.query("depth") == "2" else 1
    links = await link_map(ctx, centre, depth)
    degrees = Counter(end for edge in links.edges for end in (edge.source, edge.target))
    nodes = sorted(links.nodes, key=lambda n: (n.id != centre, -degrees[n.id], n.title.casefold()))
    places = {node.id: place for place, node in enumerate(nodes[:_MAX_DRAWN])}
    matching = [
        node for node in nodes if ctx.query("q").strip().casefold() in node.title.casefold()
    ]
    drawing = {
        "nodes": [
            {
                "title": node.title or _("Untitled"),
                "kind": node.kind,
                "isCentre": node.id == centre,
                "page": ctx.link(node.id),
                "around": ctx.url(section.path, asset=node.id),
            }
            for node in nodes[:_MAX_DRAWN]
        ],
        "links": [
            {"source": places[edge.source], "target": places[edge.target]}
            for edge in links.edges
            if edge.source in places and edge.target in places
        ],
    }
    return ctx.page(
        "graph",
        centre=nodes[0] if centre and nodes else None,
        depth=depth,
        links=links,
        degrees=degrees,
        drawing=drawing,
        matching=matching,
        listed=matching if ctx.query("all") else matching[:_FIRST_LISTED],
    )
