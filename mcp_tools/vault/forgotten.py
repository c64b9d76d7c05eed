"""Keeps forgotten text from a caller that may not forget. Every tool's operations pass here."""

from typing import TYPE_CHECKING, cast

from msgspec import structs

from center.access.caller import Caller
from center.access.rights import Right
from center.history.reading import ArchiveHistory, ArchiveRead, Diff, Versions
from center.vault.listing import List
from center.vault.operation import Operation, Result
from mcp_tools.backend import ToolError

if TYPE_CHECKING:
    from mcp_tools.vault.tool import Runner

_REFUSAL = (
    "Only a connection that may forget can read what was forgotten. "
    "The user can see it, and bring it back, under Trash in the web app."
)


async def run_guarded(runner: "Runner", caller: Caller, operation: Operation[Result]) -> Result:
    if Right.DELETE in caller.rights:
        return await runner.run(caller, operation)
    if isinstance(operation, List) and operation.deleted:
        raise ToolError(_REFUSAL)
    result = await runner.run(caller, operation)
    if not isinstance(operation, ArchiveHistory | ArchiveRead | Diff):
        return result
    # Asked after the read, so that a memory forgotten in between is withheld too.
    latest = (await runner.run(caller, ArchiveHistory(operation.asset, 1))).revisions
    if latest and not latest[-1].deleted:
        return result
    if not isinstance(result, Versions):
        raise ToolError(_REFUSAL)
    # Restoring needs the revisions' ids, and a title is the start of the text.
    untitled = [structs.replace(version, title="") for version in result.revisions]
    return cast(Result, Versions(untitled, result.next))
