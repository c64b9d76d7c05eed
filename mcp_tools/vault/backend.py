import logging
from collections.abc import Sequence

import msgspec
from mcp_types import CallToolResult, TextContent

from center.access.caller import Caller
from center.access.rights import Right
from center.errors import CenterError, Unavailable
from center.vault.dispatcher import Dispatcher
from mcp_tools.backend import Arguments, Description, ToolError
from mcp_tools.vault.saving import MemorySave
from mcp_tools.vault.searching import MemoryRecall, MemorySmartSearch
from mcp_tools.vault.tool import Assistant, Tool, checked, input_schema

logger = logging.getLogger(__name__)

_DECLARED: tuple[type[Tool], ...] = (MemorySave, MemoryRecall, MemorySmartSearch)
TOOLS = {tool.name: tool for tool in _DECLARED}


class VaultTools:
    def __init__(self, dispatcher: Dispatcher, allowlist: Sequence[str] | None) -> None:
        self._dispatcher = dispatcher
        self._tools = {name: TOOLS[name] for name in allowlist or TOOLS if name in TOOLS}

    def needs(self, name: str) -> Right | None:
        return self._tools[name].needs if name in self._tools else None

    async def describe(self) -> list[Description]:
        return [
            Description(
                tool.name,
                " ".join((tool.__doc__ or "").split()),
                input_schema(tool),
                tool.needs,
                tool.destructive,
            )
            for tool in self._tools.values()
        ]

    async def call(self, caller: Caller, name: str, arguments: Arguments) -> CallToolResult:
        tool = checked(self._tools[name], arguments)
        try:
            result = await tool.run(Assistant(self._dispatcher, caller))
        except CenterError as error:
            if isinstance(error, Unavailable) and error.__cause__:
                logger.error("storage failed", exc_info=error.__cause__)
            raise ToolError(str(error)) from error
        text = msgspec.json.encode(result)
        return CallToolResult(
            content=[TextContent(text=text.decode())], structured_content=msgspec.json.decode(text)
        )
