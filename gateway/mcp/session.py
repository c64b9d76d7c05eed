from dataclasses import dataclass

from center.access.caller import Caller
from mcp_tools.backend import Backend


@dataclass(frozen=True)
class Session:
    """Who is calling, and the backend that has their tools, for one HTTP request or stdio run."""

    caller: Caller
    backend: Backend

    def may_use(self, tool: str) -> bool:
        needs = self.backend.needs(tool)
        return needs is not None and needs in self.caller.rights
