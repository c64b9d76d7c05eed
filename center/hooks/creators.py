"""A hook lasts only as long as the access that it was set with."""

from dataclasses import dataclass

import msgspec

from center.access.bearers import Bearers
from center.access.caller import Author, Caller
from center.ports import ConnectionCheck, Sql


class Creator(msgspec.Struct, frozen=True):
    author: Author
    kind: str | None
    """That of their principal, if they had one."""
    generation: int

    @classmethod
    def of(cls, caller: Caller) -> "Creator":
        principal = caller.principal
        if principal is None:
            return cls(caller.author, None, 0)
        return cls(caller.author, principal.kind, principal.generation)


@dataclass(frozen=True)
class Creators:
    """Checks whether whoever set a hook still has access.

    A bearer or connection cannot change its rights or its vault and stay the same one. So a
    creator who still has access can see every asset, as they had to when they set the hook.
    Nobody with a fence sets one, and a connection that is given a fence counts as ended.
    """

    bearers: Bearers
    is_connection_live: ConnectionCheck | None

    def can_check(self, creator: Creator) -> bool:
        """Say whether this server can check that creator. OAuth connections need the gateway."""
        return not creator.author.connection or self.is_connection_live is not None

    async def has_lost_access(self, sql: Sql, creator: Creator) -> bool:
        author, is_live = creator.author, self.is_connection_live
        if author.connection and is_live and not await is_live(author.subject, author.connection):
            return True
        if author.grant:
            current = await self.bearers.grant(sql, author.grant)
        elif creator.kind in ("member", "static"):
            current = await self.bearers.named(sql, author.subject)
        else:
            return not (author.connection or creator.kind == "owner")
        return current is None or current.generation != creator.generation
