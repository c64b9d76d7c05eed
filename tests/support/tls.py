"""An https site on loopback, under a certificate authority made for the test."""

import ssl

import trustme

from tests.support.upstream import Upstream


class TlsSite(Upstream):
    def __init__(self, folder):
        super().__init__()
        authority = trustme.CA()
        self.ca_file = folder / "ca.pem"
        authority.cert_pem.write_to_path(self.ca_file)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("localhost").configure_cert(context)
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"https://localhost:{self.server_port}"

    @property
    def settings(self):
        """What lets the gateway fetch from here."""
        return {"CIMD_ALLOW_HOSTS": "localhost", "OUTBOUND_CA_FILE": str(self.ca_file)}
