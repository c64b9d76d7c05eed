"""Links as a picture: trees that grow from left to right, so that no two names overlap."""

from collections import defaultdict
from dataclasses import dataclass

from center.vault.listing import Graph, Links, Summary
from gateway.web.app.context import Context, Reply, checked
from gateway.web.app.section import Section, reads

section = Section("Graph", "/app/graph", "graph", reads)

_MAX_NODES = 80
_WIDTH, _HEIGHT, _COLUMN, _ROW, _MARGIN = 142, 46, 174, 56, 12


@dataclass(frozen=True)
class Box:
    node: Summary
    x: int
    y: int


@section.get("/app/graph")
async def show(ctx: Context) -> Reply:
    centre = ctx.query("asset") or None
    links = await ctx.run(checked(Graph, {"asset": centre, "depth": 2, "limit": _MAX_NODES}))
    boxes = _placed(links, centre)
    ends = [(boxes[edge.source], boxes[edge.target]) for edge in links.edges]
    return ctx.page(
        "graph",
        centre=boxes[centre].node if centre else None,
        boxes=list(boxes.values()),
        curves=[_curve(source, target) for source, target in ends if source != target],
        is_cut=links.truncated,
        box_size=(_WIDTH, _HEIGHT),
        width=max((box.x for box in boxes.values()), default=0) + _WIDTH + 2 * _MARGIN,
        height=max((box.y for box in boxes.values()), default=0) + _HEIGHT + _MARGIN,
    )


def _placed(links: Links, centre: str | None) -> dict[str, Box]:
    nodes = {node.id: node for node in links.nodes}
    near = defaultdict[str, list[str]](list)
    for edge in links.edges:
        near[edge.source].append(edge.target)
        near[edge.target].append(edge.source)
    children: dict[str, list[str]] = {}
    boxes: dict[str, Box] = {}

    def place(asset: str, column: int, row: int) -> int:
        """Returns the first row that is free below its tree."""
        x, y = _MARGIN + column * _COLUMN, _MARGIN + row * _ROW
        boxes[asset], free = Box(nodes[asset], x, y), row
        for child in children[asset]:
            free = place(child, column + 1, free)
        return max(free, row + 1)

    row = 0
    for root in sorted(nodes, key=lambda asset: (asset != centre, -len(near[asset]))):
        if root not in children:
            reached = [root]
            for asset in reached:  # Breadth first: the list grows as it is walked.
                children[asset] = [
                    each for each in dict.fromkeys(near[asset]) if each not in reached
                ]
                reached += children[asset]
            row = place(root, 0, row)
    return boxes


def _curve(source: Box, target: Box) -> str:
    """An SVG path between the sides that face each other, or between two right sides."""
    x1, x2 = source.x + _WIDTH * (source.x <= target.x), target.x + _WIDTH * (target.x <= source.x)
    y1, y2 = source.y + _HEIGHT // 2, target.y + _HEIGHT // 2
    bend = (x1 + x2) // 2 if x1 != x2 else x1 + 2 * _MARGIN
    return f"M{x1} {y1}C{bend} {y1} {bend} {y2} {x2} {y2}"
