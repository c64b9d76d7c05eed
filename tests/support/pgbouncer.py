"""Debian's PgBouncer, in front of the tests' PostgreSQL."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import trustme

from tests.support import needs
from tests.support.program import free_port, wait_until

SESSION = "pool_mode = session"
# The reset makes certain what is otherwise chance: that a transaction meets another session.
TRANSACTION = "pool_mode = transaction\nserver_reset_query_always = 1"
# As Neon's proxy does, it lets a client in and passes none of these on.
DROPPING = (
    f"{SESSION}\nignore_startup_parameters = search_path, default_transaction_read_only, "
    "default_transaction_isolation, statement_timeout, sslmod, require_auth, gssencmode"
)

_CONFIGURATION = """
[databases]
* = host={server.hostname} port={server.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = md5
auth_file = users
client_tls_sslmode = allow
client_tls_cert_file = site.pem
client_tls_key_file = site.pem
{mode}
"""


@dataclass
class Pooler:
    port: int
    ca_file: Path

    def before(self, url):
        """The URL that leads through it to the same database."""
        return url.replace(f":{urlsplit(url).port}/", f":{self.port}/")


@contextmanager
def pgbouncer(cluster_url, mode):
    program, server, authority = needs.pgbouncer(), urlsplit(cluster_url), trustme.CA()
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory(prefix="memories-pgbouncer-") as name:
        folder, port = Path(name), free_port()
        (folder / "ini").write_text(_CONFIGURATION.format(server=server, port=port, mode=mode))
        (folder / "users").write_text(f'"{server.username}" "{server.password}"\n')
        authority.cert_pem.write_to_path(folder / "ca.pem")
        certificate = authority.issue_cert("127.0.0.1")
        certificate.private_key_and_cert_chain_pem.write_to_path(folder / "site.pem")
        for path in (folder, *folder.iterdir()) if user else ():
            shutil.chown(path, user)
        log = folder / "log"
        with log.open("w") as output:
            process = subprocess.Popen([program, "ini"], user=user, cwd=folder, stderr=output)
        try:
            wait_until(lambda: "process up" in log.read_text(), process, log.read_text)
            yield Pooler(port, folder / "ca.pem")
        finally:
            process.kill()
            process.wait()
