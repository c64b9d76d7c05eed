from dataclasses import dataclass

import msgspec

from center.access.fence import Fence
from center.access.principal import Principal
from center.access.rights import Right
from center.access.scopes import Role


class Author(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """Who wrote a revision, and what they came through."""

    subject: str
    connection: str | None = None
    grant: str | None = None
    client: str | None = None


@dataclass(frozen=True)
class Caller:
    """Someone authenticated, bound to one vault."""

    author: Author
    vault: str
    rights: Right
    principal: Principal | None = None
    """Their standing in the Center, which is checked again at dispatch."""
    fence: Fence | None = None
    """The projects that they are limited to. Dispatch narrows it by their principal's."""

    @property
    def role(self) -> Role | None:
        """The caller's role. An assistant's connection has none, whoever consented to it."""
        return self.principal.role if self.principal and not self.author.connection else None

    @classmethod
    def of(cls, principal: Principal, named_vault: str | None = None) -> "Caller":
        vault = principal.content_vault(named_vault)
        author = Author(principal.subject, grant=principal.grant)
        return cls(author, vault.id, principal.scope.rights, principal, principal.fence)
