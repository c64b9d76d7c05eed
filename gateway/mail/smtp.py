"""Sends a code over verified TLS, or does all but send it."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parseaddr

from center.errors import Unavailable
from gateway.config.auth_config import Smtp
from gateway.mail.letters import code_letter

logger = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 20
_SHORTEST_HAND_OVER = 0.25


@dataclass
class SmtpMailer:
    """An address that gets no mail still gets the whole dialogue up to DATA.

    In place of DATA it waits as long as the last real one took. That one's failure is not
    repeated: anyone who could have one message refused could then tell addresses apart.
    """

    smtp: Smtp
    public_url: str
    pause: Callable[[float], Awaitable[None]] = asyncio.sleep
    timer: Callable[[], float] = time.monotonic
    _last_seconds: float = 0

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
        was_greeted = False
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                await client.connect()
                was_greeted = True
                await client.mail(sender)
                await client.rcpt(email)
                if code:
                    await self._timed(client.data(letter))
                else:
                    await self.pause(max(_SHORTEST_HAND_OVER, self._last_seconds))
        except (aiosmtplib.SMTPException, OSError) as error:
            cause = str(error).replace(email, "…") or "timed out"
            if not was_greeted and isinstance(error, TimeoutError):
                cause = f"{smtp.host} port {smtp.port} is silent. Some hosts block outbound SMTP."
            logger.error("mail was not sent: %s", cause)
            raise Unavailable("The e-mail could not be sent. Try again later.") from None
        else:
            with suppress(aiosmtplib.SMTPException, OSError):  # The mail is on its way already.
                await client.quit(timeout=1)
        finally:
            client.close()

    async def _timed(self, hand_over: Awaitable[object]) -> None:
        started = self.timer()
        await hand_over
        self._last_seconds = self.timer() - started
        await self.pause(max(_SHORTEST_HAND_OVER - self._last_seconds, 0))
