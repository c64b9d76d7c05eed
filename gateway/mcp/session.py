from dataclasses import dataclass
from typing import TYPE_CHECKING

from center.access.caller import Caller
from mcp_tools.backend import Backend

if TYPE_CHECKING:
    from gateway.monitoring.metrics import Metrics


@dataclass(frozen=True)
class Session:
    """Who is calling, and the backend that has their tools, for one HTTP request or stdio run."""

    caller: Caller
    backend: Backend
    metrics: "Metrics | None" = None

    def may_use(self, tool: str) -> bool:
        needs = self.backend.needs(tool)
        return needs is not None and needs in self.caller.rights
