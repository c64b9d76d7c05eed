"""A Center, an approver and two devices, each a real process in a home of its own."""

import base64
import json
import socket
import socketserver
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

from center.access.members import NewMember
from center.client import CenterClient
from center.client.identity import Identity
from tests.support.program import Program, wait_until

pytestmark = pytest.mark.slow

ADMIN = "the-admin-token-of-this-journey-0123456789"
OLD, NEW = "the first quokka password", "the second quokka password"


@contextmanager
def recording_relay(port):
    """Yields its URL, and the bytes of each direction of each connection."""
    streams = []

    def copy(source, target):
        streams.append(stream := bytearray())
        with suppress(OSError):
            while chunk := source.recv(65536):
                stream += chunk
                target.sendall(chunk)
            target.shutdown(socket.SHUT_WR)

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as center:
                back = threading.Thread(target=copy, args=(center, self.request))
                back.start()
                copy(self.request, center)
                back.join()

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}", streams
        finally:
            server.shutdown()


@contextmanager
def running_center(program):
    log, listen = program.home / "log", f"http://127.0.0.1:{program.port}"
    arguments = ["--listen", listen, "--center-id", "corp", "--data", program.data]
    variables = {
        "HOME": str(program.home),
        "MEMORIES_CENTER_ADMIN_TOKEN": ADMIN,
        "MEMORIES_CENTER_SECRET": "5e" * 32,
        "MEMORIES_CENTER_VAULT_PASSWORD": "the password of the vaults",
        "MEMORIES_EMBEDDING_MODEL": "none",
    }
    with log.open("w") as output:
        command = [program.commands / "memories-center", *arguments]
        process = subprocess.Popen(
            command, stdout=output, stderr=output, cwd=program.cwd, env=variables
        )
    try:
        wait_until(lambda: '"listening"' in log.read_text(), process, log.read_text)
        yield log
    finally:
        process.kill()
        process.wait()


class Machine:
    def __init__(self, home, side, url, token):
        self.program, self.side = Program(home), side
        self.variables = {"MEMORIES_CENTER_URL": url, "MEMORIES_CENTER_TOKEN": token}

    def run(self, *arguments, typed=""):
        words = ("memories", "device", self.side, *arguments)
        return self.program.run(*words, typed=typed, **self.variables)

    def ok(self, *arguments, typed=""):
        self.last = self.run(*arguments, typed=typed)
        assert self.last.returncode == 0, self.last.stderr
        return json.loads(self.last.stdout)


def compared(result):
    starts = ("SAS", "Device fingerprint", "Approver fingerprint")
    return [line for line in result.stderr.splitlines() if line.startswith(starts)]


def test_from_init_to_a_verified_log_the_center_never_sees_the_secret(program, tmp_path):
    with running_center(program) as log, recording_relay(program.port) as (url, streams):
        with CenterClient(url, ADMIN) as operator:
            ann = operator.add_member(NewMember("team", "rwd", id="ann")).token
            ed = operator.add_member(NewMember("team", "rw", id="ed")).token
        approver, spare = (Machine(tmp_path / name, "approver", url, ann) for name in "ab")
        laptop, server = (Machine(tmp_path / name, "hosted", url, ed) for name in "cd")
        with ThreadPoolExecutor() as pool:
            machines = (approver, laptop, server)
            made = list(pool.map(lambda m: m.ok("init", "--backend", "owner-file"), machines))
        code = made[0]["recovery_code"]

        for device in (laptop, server):
            pairing = device.ok("pair", "--vault", "team")
            approver.ok("approve", pairing["code"], typed="y\n")
            device.id = device.ok("claim", "--request-id", pairing["request_id"])["device"]
            assert compared(device.last) == compared(approver.last) != []
            device.variables = {}  # From here on, it needs nothing but its home.

        approver.ok("seal", "db", typed=OLD + "\n")
        assert laptop.run("sealed-get", "db").stdout == OLD + "\n"
        assert approver.ok("revoke", laptop.id)["needs_rotation"] == ["db"]
        assert approver.ok("reseal-all", "db", typed=NEW)["devices"] == [server.id]
        refused = laptop.run("sealed-get", "db")
        assert (refused.returncode, refused.stdout) == (1, "")
        assert "hosted pair" in refused.stderr

        restored = spare.ok("restore", "--backend", "owner-file", typed=code.lower())
        assert restored["fingerprint"] == made[0]["fingerprint"]
        newer_code = spare.ok("rotate")["recovery_code"]
        assert server.run("sealed-get", "db").stdout == NEW + "\n"
        assert server.ok("log", "--verify")["entries"] == 6

    traffic = b"\n".join(streams)
    assert traffic.count(b"PUT /v1/sealed/") == 3 and b'"ciphertext"' in traffic
    stored = b"\n".join(program.stored_bytes().values())
    assert b'"ciphertext"' in stored and "/v1/sealed" in log.read_text()
    seeds = [Identity.recovered(each).seed for each in (code, newer_code)]
    for secret in (OLD.encode(), NEW.encode(), code.encode(), *seeds):
        for spelling in (secret, secret.hex().encode(), base64.b64encode(secret)[:20]):
            assert spelling not in traffic + stored + log.read_bytes()
    assert pairing["code"].encode() not in stored + log.read_bytes()
    kept = [path for path in server.program.home.rglob("*") if path.is_file()]
    assert {"hosted-device-trust.json", "hosted-device-log.json"} <= {path.name for path in kept}
    assert {path.stat().st_mode & 0o777 for path in kept} == {0o600}
