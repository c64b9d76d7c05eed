"""Connections' fences. OAuth stores each as text, and knows nothing of projects."""

from collections.abc import Iterable
from functools import partial

from center.access.fence import Fence, covers, from_column, to_column
from center.messages import message_key
from gateway.identity.people import AGENTMEMORY
from oauth.assistants import Assistant, Assistants
from oauth.connections import Connection
from oauth.errors import BadChoice

NO_PROJECTS_THERE = message_key(
    "An AgentMemory server cannot be limited to projects. Choose a vault."
)


def widest(connections: Iterable[Connection]) -> Fence | None:
    """Say what these connections reach between them."""
    fences = [from_column(connection.fence) for connection in connections]
    limited = [fence for fence in fences if fence]
    if len(limited) < len(fences) or not fences:
        return None
    names = dict.fromkeys(name for fence in limited for name in fence.projects)
    return Fence(tuple(names), any(fence.general for fence in limited))


async def fence_in(assistants: Assistants, assistant: Assistant, wanted: Fence) -> None:
    """Narrow each of an assistant's connections. One that is left with no project ends."""
    live = assistant.live(assistants.clock())
    if any(connection.target == AGENTMEMORY.id for connection in live):
        raise BadChoice(NO_PROJECTS_THERE)
    if not covers(widest(live), wanted):
        raise BadChoice("To allow an assistant more, connect it again.")
    await assistants.change_fences(assistant, partial(_within, wanted))


def _within(wanted: Fence, held: str | None) -> str | None:
    left = wanted & (from_column(held) or wanted)
    return to_column(left) if left.projects else None
