import logging
import time
from collections.abc import Sequence
from functools import cache
from typing import Any

import msgspec
from mcp_types import CallToolResult, TextContent

from center.access.caller import Caller
from center.access.rights import Right
from center.errors import CenterError, Unavailable
from center.ports import Clock
from center.vault.operation import Operation
from mcp_tools.backend import Arguments, Description, ToolError
from mcp_tools.vault.arguments import Schema, checked, input_schema, without_bounds
from mcp_tools.vault.changing import MemoryForget, MemoryRestore, MemoryUpdate
from mcp_tools.vault.context import MemoryContext
from mcp_tools.vault.operations import OPERATION_TOOLS, REACHING_OUT, bounded_schema, run_bounded
from mcp_tools.vault.reading import MemoryGet, MemoryHistory, MemoryList
from mcp_tools.vault.replies import output_schema, reply_type
from mcp_tools.vault.research import ResearchFetch, ResearchSearch
from mcp_tools.vault.review import MemoryReview
from mcp_tools.vault.saving import MemorySave
from mcp_tools.vault.searching import MemoryRecall, MemorySmartSearch
from mcp_tools.vault.secret_guard import SecretGuard, can_move_secrets
from mcp_tools.vault.tool import Assistant, Runner, Tool

logger = logging.getLogger(__name__)

Declaration = type[Tool] | type[Operation[Any]]

_DECLARED: tuple[type[Tool], ...] = (
    MemorySave,
    MemoryRecall,
    MemorySmartSearch,
    MemoryContext,
    MemoryGet,
    MemoryList,
    MemoryHistory,
    MemoryUpdate,
    MemoryRestore,
    MemoryForget,
    MemoryReview,
    ResearchSearch,
    ResearchFetch,
)
TOOLS = {tool.name: tool for tool in _DECLARED}
"""The default allowlist."""
CATALOGUE: dict[str, Declaration] = {**TOOLS, **OPERATION_TOOLS}


class VaultTools:
    def __init__(
        self,
        runner: Runner,
        allowlist: Sequence[str] | None,
        public_url: str = "",
        clock: Clock = time.time,
        *,
        move_secrets: bool = True,
    ) -> None:
        self._clock = clock
        self._runner = runner
        self._public_url = public_url
        self._moves_secrets = move_secrets and can_move_secrets()
        self._tools = {name: CATALOGUE[name] for name in allowlist or TOOLS if name in CATALOGUE}

    @property
    def can_use_secrets(self) -> bool:
        """Whether some tool would take an assistant further, if it were allowed secrets."""
        return any(
            name in OPERATION_TOOLS and Right.ALLOW_ALL not in tool.needs
            for name, tool in self._tools.items()
        )

    def needs(self, name: str) -> Right | None:
        return self._tools[name].needs if name in self._tools else None

    async def describe(self) -> list[Description]:
        return [description_of(name) for name in self._tools]

    async def call(self, caller: Caller, name: str, arguments: Arguments) -> CallToolResult:
        try:
            text = msgspec.json.encode(await self._run(caller, self._tools[name], arguments))
        except CenterError as error:
            if isinstance(error, Unavailable) and error.__cause__:
                logger.error("storage failed", exc_info=error.__cause__)
            raise ToolError(str(error)) from error
        return CallToolResult(
            content=[TextContent(text=text.decode())], structured_content=msgspec.json.decode(text)
        )

    async def _run(self, caller: Caller, declared: Declaration, arguments: Arguments) -> object:
        guard = SecretGuard(self._runner)
        runner = guard if self._moves_secrets else self._runner
        if issubclass(declared, Tool):
            assistant = Assistant(runner, caller, self._public_url, int(self._clock()))
            return guard.noted_in(await checked(declared, arguments, strict=False).run(assistant))
        operation = checked(declared, arguments, strict=True)
        return guard.noted_in(await run_bounded(runner, caller, operation))


def description_of(name: str) -> Description:
    declared = CATALOGUE[name]
    schema = input_schema(declared)
    return Description(
        name,
        " ".join((declared.__doc__ or "").split()),
        without_bounds(schema) if issubclass(declared, Tool) else schema,
        declared.needs,
        declared.destructive,
        has_effects=issubclass(declared, Operation) and declared.writes(),
        reaches_out=name in REACHING_OUT,
        output_schema=_reply_schema(name),
    )


@cache
def _reply_schema(name: str) -> Schema:
    declared = CATALOGUE[name]
    if issubclass(declared, Tool):
        return output_schema(reply_type(declared))
    return bounded_schema(declared)
