"""The exact URLs that a vault's hooks may call. A URL is often a secret, so each is sealed."""

from urllib.parse import urlsplit

import msgspec
from sqlalchemy import delete, insert, select

from center.errors import Invalid
from center.store.keys import seal, unseal
from center.store.tables import hooks, webhooks
from center.vault.storage import VaultStorage


class Webhook(msgspec.Struct, frozen=True):
    id: str
    revision: str
    url: str
    created_at: int


def check_url(url: str) -> None:
    """Refuse anything but a plain https URL. No error repeats it, since it may be a secret."""
    if not url.isascii() or not url.isprintable() or " " in url:
        raise Invalid("A webhook's URL is visible ASCII. Percent-encode the rest.")
    try:
        parts = urlsplit(url)
        is_plain = parts.hostname and parts.port != 0 and "@" not in parts.netloc
    except ValueError:
        raise Invalid("A webhook's URL needs a valid host and port.") from None
    if parts.scheme != "https" or not is_plain or "#" in url:
        raise Invalid("A webhook's URL is https with a host, and no user, password or fragment.")


class Allowlist:
    def __init__(self, ledger: VaultStorage) -> None:
        self._sql, self._vault, self._keys = ledger.sql, ledger.vault, ledger.keys
        self._ours = webhooks.c.vault == ledger.vault

    def id_of(self, url: str) -> str:
        return self._keys.fingerprint(msgspec.json.encode(("webhook", url)))[:10].hex()

    async def find(self, url: str) -> Webhook | None:
        webhook_id = self.id_of(url)
        query = select(webhooks.c.sealed).where(self._ours, webhooks.c.id == webhook_id)
        sealed = (await self._sql.execute(query)).scalar()
        return self._opened(webhook_id, sealed) if sealed else None

    async def all(self) -> list[Webhook]:
        rows = await self._sql.execute(select(webhooks).where(self._ours))
        return sorted((self._opened(row.id, row.sealed) for row in rows), key=lambda w: w.url)

    async def add(self, webhook: Webhook) -> None:
        sealed = seal(self._keys.content, msgspec.json.encode(webhook), self._context(webhook.id))
        row = {"vault": self._vault, "id": webhook.id, "sealed": sealed}
        await self._sql.execute(insert(webhooks).values(row))

    async def remove(self, webhook_id: str) -> bool:
        """Remove a URL and its hooks, so that allowing it again revives none."""
        its_hooks = (hooks.c.vault == self._vault, hooks.c.webhook == webhook_id)
        await self._sql.execute(delete(hooks).where(*its_hooks))
        removal = delete(webhooks).where(self._ours, webhooks.c.id == webhook_id)
        return bool((await self._sql.execute(removal)).rowcount)

    def _opened(self, webhook_id: str, sealed: bytes) -> Webhook:
        plain = unseal(self._keys.content, sealed, self._context(webhook_id))
        return msgspec.json.decode(plain, type=Webhook)

    def _context(self, webhook_id: str) -> bytes:
        return msgspec.json.encode(("memories/webhook/v1", self._vault, webhook_id))
