"""Keeps forgotten text from a caller that may not forget. Every tool's operations pass here."""

from collections.abc import Awaitable, Callable
from typing import Any, cast

from msgspec import structs

from center.access.caller import Caller
from center.access.rights import Right
from center.history.reading import ArchiveHistory, ArchiveRead, Diff, Versions
from center.history.reversal import Outcome, Undone
from center.vault.listing import List
from center.vault.operation import Operation, Result
from mcp_tools.backend import ToolError

Run = Callable[[Caller, Operation[Any]], Awaitable[Any]]

_REFUSAL = (
    "Only a connection that may forget can read what was forgotten. "
    "The user can see it, and bring it back, under Trash in the web app."
)


async def run_guarded(run: Run, caller: Caller, operation: Operation[Result]) -> Result:
    may_forget = Right.DELETE in caller.rights
    if isinstance(operation, List) and operation.deleted and not may_forget:
        raise ToolError(_REFUSAL)
    result: Result = await run(caller, operation)
    if isinstance(result, Undone) and not may_forget:
        conflicts, kept = _unnamed(result.conflicts), _unnamed(result.kept)
        return cast(Result, structs.replace(result, conflicts=conflicts, kept=kept))
    if may_forget or not isinstance(operation, ArchiveHistory | ArchiveRead | Diff):
        return result
    # Asked after the read, so that a memory forgotten in between is withheld too.
    latest = (await run(caller, ArchiveHistory(operation.asset, 1))).revisions
    if latest and not latest[-1].deleted:
        return result
    if not isinstance(result, Versions):
        raise ToolError(_REFUSAL)
    # Restoring needs the revisions' ids, and a title is the start of the text.
    untitled = [structs.replace(version, title="") for version in result.revisions]
    return cast(Result, Versions(untitled, result.next))


def _unnamed(outcomes: list[Outcome]) -> list[Outcome]:
    """Take the titles off those that stay forgotten."""
    return [structs.replace(each, title="") if each.was_deleted else each for each in outcomes]
