"""Refresh tokens are derived, not stored: `connection.generation.mac`.

So the current one can be handed out again during the grace, and any retired one is recognised
for as long as its connection lives, with nothing in the database that could be presented.
"""

import hmac
import re
from dataclasses import dataclass

IDLE_SECONDS = 90 * 86400
_SHAPE = re.compile(r"([0-9a-f]{32})\.([0-9]{1,15})\.[0-9a-f]{64}")


@dataclass(frozen=True, repr=False)
class RefreshTokens:
    key: bytes

    def mint(self, connection_id: str, generation: int) -> str:
        name = f"{connection_id}.{generation}"
        return f"{name}.{hmac.digest(self.key, name.encode(), 'sha256').hex()}"

    def read(self, token: str) -> tuple[str, int] | None:
        """The connection and generation of a token that we minted."""
        shape = _SHAPE.fullmatch(token)
        if shape and hmac.compare_digest(token, self.mint(shape[1], int(shape[2]))):
            return shape[1], int(shape[2])
        return None
