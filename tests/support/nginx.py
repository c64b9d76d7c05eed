"""nginx as a reverse proxy on loopback."""

import os
import shutil
import ssl
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
import trustme
import yaml

from tests.support.program import free_port, wait_until

_CONFIGURATION = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    log_format upstreams $upstream_addr;
    access_log upstreams.log upstreams;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
    {sites}
}}
"""
# Like many real ones, it passes on whatever Host and forwarded headers a client sends.
_TLS_SITE = """
    upstream memories {{ {servers} keepalive 16; }}
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate site.pem;
        ssl_certificate_key site.pem;
        client_max_body_size 0;
        location / {{
            proxy_pass http://memories;
            proxy_http_version 1.1;
            proxy_set_header Connection "";
            proxy_set_header Host $http_host;
            proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
            {directives}
        }}
    }}
"""


@dataclass
class Proxy:
    url: str
    folder: Path

    @property
    def ca_file(self):
        return self.folder / "ca.pem"

    @property
    def tls(self):
        """For an HTTP client's `verify`."""
        return ssl.create_default_context(cafile=self.ca_file)

    @property
    def upstreams_used(self):
        """The address that each request so far was passed to."""
        return (self.folder / "upstreams.log").read_text().splitlines()


@contextmanager
def nginx(folder, *upstream_ports, directives=""):
    """It ends TLS, under a certificate authority made for the test.

    The upstreams take turns. They may start later, once they know the proxy's URL.
    """
    port, authority = free_port(), trustme.CA()
    proxy = Proxy(f"https://127.0.0.1:{port}", folder)
    authority.cert_pem.write_to_path(proxy.ca_file)
    certificate = authority.issue_cert("127.0.0.1")
    certificate.private_key_and_cert_chain_pem.write_to_path(folder / "site.pem")
    servers = " ".join(f"server 127.0.0.1:{each} max_fails=0;" for each in upstream_ports)
    with _running(folder, _TLS_SITE.format(port=port, servers=servers, directives=directives)):
        yield proxy


@contextmanager
def compose_proxy(folder, *replica_ports):
    """The proxy of compose.yaml, with loopback addresses for its own and the replicas'."""
    compose, port = Path(__file__).parents[2] / "compose.yaml", free_port()
    site = yaml.safe_load(compose.read_text())["configs"]["proxy"]["content"]
    changes = {"$$": "$", "listen 8080": f"listen 127.0.0.1:{port}", "access_log off;": ""}
    for number, replica in enumerate(replica_ports, 1):
        changes[f"memories-{number}:8080"] = f"127.0.0.1:{replica}"
    for old, new in changes.items():
        assert old in site
        site = site.replace(old, new)
    with _running(folder, site):
        yield Proxy(f"http://127.0.0.1:{port}", folder)


@contextmanager
def _running(folder, sites):
    program = shutil.which("nginx", path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))
    if not program:
        pytest.skip("nginx is not installed")
    configuration, errors = folder / "nginx.conf", folder / "errors.log"
    configuration.write_text(_CONFIGURATION.format(sites=sites))
    process = subprocess.Popen([program, "-p", folder, "-c", configuration, "-e", errors])
    try:
        # It writes its pid once it listens.
        wait_until((folder / "nginx.pid").exists, process, errors.read_text)
        yield
    finally:
        process.kill()
        process.wait()
