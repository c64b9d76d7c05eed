"""What a webhook is told, signed as Standard Webhooks describes."""

import base64
import hmac
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime

import msgspec

from center.vault.revision import Revision

_SECRET_PREFIX = "whsec_"


@dataclass(frozen=True, slots=True)
class Notice:
    """A change, as hooks see it. Its kind and tags serve only the filters, and are not stored."""

    event: str
    at: int
    asset: str | None = None
    revision: str | None = None
    sequence: int = 0
    kind: str = ""
    tags: tuple[str, ...] = ()

    @classmethod
    def of(cls, event: str, at: int, revision: Revision) -> "Notice":
        stamp, content = revision.stamp, revision.content
        tags = tuple(tag.casefold() for tag in content.tags)
        return cls(event, at, stamp.asset, stamp.id, stamp.sequence, content.kind, tags)

    def body(self, vault: str, hook: str) -> bytes:
        ids = {"vault": vault, "hook": hook, "asset": self.asset, "revision": self.revision}
        when = datetime.fromtimestamp(self.at, UTC)
        return msgspec.json.encode({"type": self.event, "timestamp": when, "data": ids})


def new_secret() -> str:
    return _SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def new_delivery_id() -> str:
    return f"msg_{secrets.token_hex(12)}"


def signed_headers(secret: str, body: bytes, now: int, delivery_id: str = "") -> dict[str, str]:
    key = base64.b64decode(secret.removeprefix(_SECRET_PREFIX))
    message_id = delivery_id or new_delivery_id()
    signature = hmac.digest(key, f"{message_id}.{now}.".encode() + body, "sha256")
    return {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(now),
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
