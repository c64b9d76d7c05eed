"""Sends a code over verified TLS, or does all but send it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from email.utils import parseaddr

from center.errors import Unavailable
from gateway.auth_config import Smtp
from gateway.mail.letters import code_letter

logger = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 20
_SHORTEST_HAND_OVER = 0.25


@dataclass
class SmtpMailer:
    """An address that gets no mail still gets the whole dialogue up to DATA.

    In place of DATA, the last real one is replayed: its duration, and its failure.
    """

    smtp: Smtp
    public_url: str
    pause: Callable[[float], Awaitable[None]] = asyncio.sleep
    _last_seconds: float = 0
    _last_failed: bool = False

    async def send_code(self, email: str, code: str | None, locale: str) -> None:
        import aiosmtplib  # Most servers never send mail.

        smtp, sender = self.smtp, parseaddr(self.smtp.sender)[1]
        letter = bytes(code_letter(smtp.sender, email, code or "", locale, self.public_url))
        client = aiosmtplib.SMTP(
            hostname=smtp.host,
            port=smtp.port,
            username=smtp.username,
            password=smtp.password,
            local_hostname=sender.rpartition("@")[2],
            use_tls=smtp.tls == "tls",
            start_tls=smtp.tls == "starttls",
            tls_context=smtp.tls_context,
            timeout=_TIMEOUT_SECONDS,
        )
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                await client.connect()
                await client.mail(sender)
                await client.rcpt(email)
                await (self._timed(client.data(letter)) if code else self._replayed())
        except (aiosmtplib.SMTPException, OSError) as error:
            logger.error("mail was not sent: %s", str(error).replace(email, "…") or "timed out")
            raise Unavailable("The e-mail could not be sent. Try again later.") from None
        finally:
            client.close()

    async def _timed(self, hand_over: Awaitable[object]) -> None:
        now, failed = asyncio.get_running_loop().time, True
        started = now()
        try:
            await hand_over
            failed = False
        finally:
            self._last_seconds, self._last_failed = now() - started, failed
            await self.pause(max(_SHORTEST_HAND_OVER - self._last_seconds, 0))

    async def _replayed(self) -> None:
        await self.pause(max(_SHORTEST_HAND_OVER, self._last_seconds))
        if self._last_failed:
            raise ConnectionError("the server refused the last message")
