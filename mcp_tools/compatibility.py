"""What only programs written against an earlier release call. `center.released` names it."""

from typing import TYPE_CHECKING

from center.search.operations import Effort, Hit
from mcp_tools.vault.tool import Assistant

if TYPE_CHECKING:
    from mcp_tools.vault.searching import Filtered


async def search(
    self: "Filtered",
    assistant: Assistant,
    query: str,
    effort: Effort = "quick",
    *,
    snippets: bool = False,
) -> list[Hit]:
    return (await assistant.run(self.searching(query, effort, snippets=snippets))).results
