from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from mcp_types import CallToolResult, TextContent

from center.access.caller import Caller
from center.access.rights import Right

Arguments = Mapping[str, object]


class ToolError(Exception):
    """Its message goes to the model, so it says what to change and holds nothing private."""

    def result(self) -> CallToolResult:
        return CallToolResult(content=[TextContent(text=str(self))], is_error=True)


@dataclass(frozen=True)
class Description:
    name: str
    description: str
    input_schema: Mapping[str, object]
    needs: Right
    destructive: bool = False
    has_effects: bool = False
    """It may change something although it needs only read, as a one-time code does."""
    reaches_out: bool = False
    output_schema: Mapping[str, object] | None = None
    """Clients refuse a result whose structured content is missing or does not match it."""

    @property
    def reads_only(self) -> bool:
        return self.needs in Right.READ | Right.SECRETS and not self.has_effects


class Backend(Protocol):
    def needs(self, name: str) -> Right | None:
        """What an allowlisted tool needs. Any other name gives None."""

    async def describe(self) -> list[Description]:
        """The allowlisted tools, in a stable order."""

    async def call(self, caller: Caller, name: str, arguments: Arguments) -> CallToolResult: ...
