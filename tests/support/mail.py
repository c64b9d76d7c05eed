"""A real SMTP server on loopback, under a certificate authority made for the test."""

import email
import email.policy
import re
import ssl
from contextlib import contextmanager

import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.support.program import free_port

SMTP_USER, SMTP_PASSWORD = "smtp-user", "the password of the relay"
SENDER = "Memories <noreply@memories.test>"


class Relay:
    """`refusals` maps RCPT or DATA to the reply that it gets in place of 250."""

    def __init__(self, folder, tls):
        self.tls, self.port, self.ca_file = tls, free_port(), folder / "smtp-ca.pem"
        self.letters, self.commands, self.refusals = [], [], {}

    def table(self, **changes):
        """The auth config's [smtp]. A change of None leaves the key out."""
        usual = {"host": "127.0.0.1", "port": self.port, "tls": self.tls, "from": SENDER}
        usual |= {"username": SMTP_USER, "password_env": "SMTP_PASSWORD"}
        table = usual | {"ca_file": str(self.ca_file)} | changes
        return {key: value for key, value in table.items() if value is not None}

    def sent_to(self, address):
        return [letter for letter in self.letters if letter["X-Envelope-To"] == address]

    def code_for(self, address):
        return re.search(r"^[\w-]{43}(?=\r?$)", self._text(address), re.MULTILINE)[0]

    def link_for(self, address):
        return re.search(r"https?://\S+", self._text(address))[0]

    def _text(self, address):
        return self.sent_to(address)[-1].get_content()

    def authenticate(self, server, session, envelope, mechanism, login):
        self.commands.append("AUTH")
        is_right = tuple(login) == (SMTP_USER.encode(), SMTP_PASSWORD.encode())
        return AuthResult(success=is_right, handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        assert server.transport.get_extra_info("ssl_object"), "mail was offered in the clear"
        self.commands.append("RCPT")
        envelope.rcpt_tos.append(address)
        return self.refusals.get("RCPT", "250 OK")

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.commands.append("DATA")
        if "DATA" not in self.refusals:
            letter = email.message_from_bytes(envelope.content, policy=email.policy.default)
            letter["X-Envelope-To"] = ", ".join(envelope.rcpt_tos)
            self.letters.append(letter)
        return self.refusals.get("DATA", "250 OK")


@contextmanager
def run_relay(folder, tls="starttls", *, name="127.0.0.1", offers_tls=True):
    relay, authority = Relay(folder, tls), trustme.CA()
    authority.cert_pem.write_to_path(relay.ca_file)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(name).configure_cert(context)
    mode = {"ssl_context" if tls == "tls" else "tls_context": context} if offers_tls else {}
    controller = Controller(
        relay,
        hostname="127.0.0.1",
        port=relay.port,
        server_hostname="relay.test",
        authenticator=relay.authenticate,
        auth_require_tls=False,  # It knows of STARTTLS only.
        **mode,
    )
    controller.start()
    try:
        yield relay
    finally:
        controller.stop()
