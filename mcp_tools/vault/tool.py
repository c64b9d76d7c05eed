"""How a vault tool is declared, and what it runs on."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Protocol
from urllib.parse import quote

import msgspec

from center.access.caller import Caller
from center.access.rights import Right
from center.vault.operation import Operation, Result
from mcp_tools.vault.forgotten import run_guarded


class Runner(Protocol):
    """The dispatcher, or a way to reach one. It gives a caller no more than that caller's rights,
    and refuses with a `CenterError`.
    """

    async def run(self, caller: Caller, operation: Operation[Result]) -> Result: ...


@dataclass(frozen=True)
class Assistant:
    """A caller as the memory tools see it: with ordinary content only, whatever else it holds."""

    runner: Runner
    caller: Caller
    public_url: str
    now: int = 0

    async def run(self, operation: Operation[Result]) -> Result:
        ordinary = replace(self.caller, rights=self.caller.rights & ~Right.SECRETS)
        return await run_guarded(self.runner.run, ordinary, operation)

    def page_of(self, memory_id: str) -> str:
        return f"{self.public_url}/app/memories/{quote(memory_id, safe='')}"


class Tool(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Its fields are the arguments, and its docstring is what the model reads."""

    name: ClassVar[str]
    needs: ClassVar[Right]
    destructive: ClassVar[bool] = False

    @abstractmethod
    async def run(self, assistant: Assistant) -> msgspec.Struct: ...
