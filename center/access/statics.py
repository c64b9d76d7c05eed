"""Static grants: bearers that the configuration gives, for the life of the process."""

from dataclasses import dataclass, field

from center.access.scopes import Scope
from center.errors import Invalid
from center.store import vaults


@dataclass(frozen=True)
class StaticGrant:
    token: str = field(repr=False)
    scope: Scope
    vault: str

    @classmethod
    def parse(cls, text: str) -> "StaticGrant":
        """Parse `TOKEN[:SCOPE[:VAULT]]`. An error never repeats any of it."""
        token, scope, vault = [*text.strip().split(":", 2), "", ""][:3]
        if not token or not token.isascii() or not token.isprintable() or " " in token:
            raise Invalid("A static grant starts with a token of visible ASCII characters.")
        return cls(
            token, Scope.parse(scope or None), vaults.check_name_or_id(vault or vaults.DEFAULT)
        )
