"""What `memories mcp serve` offers. It holds no vault's key: the daemon judges those calls."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from center.access.caller import Author, Caller
from center.access.rights import Right
from center.endpoint.callers import ORDINARY
from center.endpoint.client import EndpointClient
from center.errors import CenterError, Invalid
from center.vault.operation import Operation, Result
from gateway.cli.device.paired import paired_device
from gateway.cli.endpoint.sockets import connected
from gateway.cli.endpoint.token_files import read_token
from gateway.cli.invocation import with_runnable_commands
from gateway.mcp.session import Session
from mcp_tools.devices import DeviceTools, WithDeviceTools
from mcp_tools.vault.backend import CATALOGUE, VaultTools

Reply = TypeVar("Reply")
_NO_PAGES = "memories://local"  # What a citation starts with, where there is no web app.
_WITHOUT_A_VAULT = Caller(Author("device"), "", Right.READ)


@dataclass(frozen=True)
class GrantHolder:
    home: Path
    token_file: Path

    async def run(self, caller: Caller, operation: Operation[Result]) -> Result:
        return await self._ask(lambda daemon: daemon.run(operation))

    async def caller(self) -> Caller:
        grant = await self._ask(EndpointClient.grant_session)
        return Caller(Author(grant.subject), grant.vault_id, grant.scope.rights & ORDINARY)

    async def _ask(self, question: Callable[[EndpointClient], Reply]) -> Reply:
        def ask() -> Reply:
            with connected(self.home, read_token(self.token_file)) as daemon:
                return question(daemon)

        try:
            return await asyncio.to_thread(ask)
        except CenterError as error:
            error.args = (with_runnable_commands(str(error)),)  # The assistant passes it on.
            raise


async def new_session(
    home: Path,
    token_file: Path | None,
    allowlist: Sequence[str],
    allow_reveal: bool,
    move_secrets: bool = True,
) -> Session:
    if unknown := [name for name in allowlist if name not in CATALOGUE]:
        raise Invalid("--tools: there is no tool named {unknown}.", unknown=unknown[0])
    device = paired_device(home)
    if device is None and allow_reveal:
        raise Invalid("--allow-reveal: {home} is not the home of a paired device.", home=home)
    added = DeviceTools(device, allow_reveal) if device else None
    if token_file:
        holder = GrantHolder(home, token_file)
        tools = VaultTools(holder, allowlist, _NO_PAGES, move_secrets=move_secrets)
        backend = WithDeviceTools(tools, holder, added) if added else tools
        return Session(await holder.caller(), backend)
    if added:
        return Session(_WITHOUT_A_VAULT, added)
    raise Invalid("Give --token-file, with a file that `memories mcp grant` wrote.")
