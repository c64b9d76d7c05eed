import json
import os
import shlex
import socket

import keyring.core
import pyotp
import pytest
from click.testing import CliRunner
from keyring.backend import KeyringBackend
from keyring.errors import KeyringLocked

from center.errors import Unauthenticated
from gateway.cli.device.paired import paired_device
from gateway.cli.main import memories
from tests.support.center_cli import cli  # noqa: F401

SEED = "JBSWY3DPEHPK3PXPJBSWY3DPEHPK3PXP"


class InMemory(KeyringBackend):
    priority, viable = 1, False

    def __init__(self):
        self.entries, self.locked = {}, False

    def get_password(self, service, username):
        if self.locked:
            raise KeyringLocked("It is locked")
        return self.entries.get((service, username))

    def set_password(self, service, username, password):
        self.entries[service, username] = password

    def delete_password(self, service, username):
        del self.entries[service, username]


class Side:
    def __init__(self, world, side, member, backend="owner-file"):
        getattr(world, member)
        self.side, self.home = side, world.new_home()
        self.variables = {
            "MEMORIES_CENTER_URL": world.api.url,
            "MEMORIES_CENTER_TOKEN": world.tokens[member],
            "MEMORIES_HOME": str(self.home),
        }
        self.made = self.ok(f"init --backend {backend}")

    def run(self, line, typed=None):
        arguments = ["device", self.side, *shlex.split(line)]
        self.last = CliRunner().invoke(memories, arguments, typed, self.variables, False)
        return self.last

    def ok(self, line, typed=None):
        assert self.run(line, typed).exit_code == 0, self.last.output
        return json.loads(self.last.stdout)

    def refused(self, line, typed=None):
        assert self.run(line, typed).exit_code and not self.last.stdout, self.last.output
        return self.last.stderr


@pytest.fixture
def approver(world, cli):  # noqa: F811
    return Side(world, "approver", "ann")


@pytest.fixture
def laptop(world, approver):
    return paired(Side(world, "hosted", "ed"), approver)


def paired(device, approver):
    pairing = device.ok("pair --name laptop")
    device.qr_text = next(line for line in device.last.stderr.splitlines() if line.startswith("{"))
    device.pairing, device.id = pairing, pairing["qr"]["pairing_id"]
    device.approval = approver.ok(f"approve --yes '{device.qr_text}'")
    device.ok(f"claim --request-id {pairing['request_id']}")
    return device


def test_both_sides_show_the_same_sas_and_fingerprints(laptop, approver):
    payload = {"type": "memories-pair", "v": 1, "code": laptop.pairing["code"]}
    assert json.loads(laptop.qr_text) == payload | laptop.pairing["qr"]
    assert laptop.ok(f"sas --pairing-id {laptop.id}") == {
        "pairing_id": laptop.id,
        "sas": laptop.approval["sas"],
        "device_fingerprint": laptop.made["fingerprint"],
        "approver_fingerprint": approver.made["fingerprint"],
    }
    assert "Compare both fingerprints" in laptop.last.stderr


def test_an_approver_is_asked_unless_it_has_something_to_check_the_keys_by(world, approver):
    laptop = Side(world, "hosted", "ed")
    pairing = laptop.ok("pair")
    assert "--fingerprint" in approver.refused(f"approve --yes {pairing['code']}")
    assert "rejected" in approver.refused(f"approve {pairing['code']}", "n\n")
    assert "is rejected" in laptop.refused(f"claim --request-id {pairing['request_id']}")
    fingerprint = laptop.made["fingerprint"].upper()
    assert approver.ok(f"approve --yes {laptop.ok('pair')['code']} --fingerprint {fingerprint}")


def test_each_refusal_names_a_next_step(world, laptop, approver):
    assert "hosted pair" in approver.refused(f"approve {laptop.pairing['code']}")
    assert "revoked first" in laptop.refused("pair")
    assert "claimed already" in laptop.refused(f"claim --request-id {laptop.pairing['request_id']}")
    assert "approver seal" in laptop.refused("sealed-get db")
    for device in ("d.nobody", "'my laptop'", "\udcff"):
        assert "approver list" in approver.refused(f"revoke {device}")
    for name in ("''", "\udcff"):
        assert "device's name" in laptop.refused(f"pair --name {name}")
    assert "hosted init" in laptop.refused(f"list --home {world.new_home()}")
    assert "another --home" in approver.refused("init --backend owner-file")
    assert "letters, digits" in approver.refused("seal 'a b'", "x")
    assert "UTF-8" in approver.refused("seal db", b"\xff")
    assert "at most" in approver.refused("seal db", "x" * 100_000)
    approver.variables["MEMORIES_CENTER_TOKEN"] = world.tokens["ed"]
    assert "admins or owners" in approver.refused("seal db", "x")


def test_a_secret_from_a_file_loses_its_bom_and_last_line_end_and_nothing_else(laptop, approver):
    approver.ok("seal db", "\ufeff one\r\n\x1b[31mtwo \r\n".encode())
    assert laptop.run("sealed-get db").stdout_bytes == b" one\r\n\x1b[31mtwo \n"
    assert [each["card"] for each in laptop.ok("list")["envelopes"]] == ["db"]
    assert approver.ok("list")["cards"] == [{"card": "db", "version": 1, "needs_rotation": False}]


def test_otp_prints_a_code_and_never_the_secret(laptop, approver):
    assert "Base32" in approver.refused("seal db --otp", "a password!")
    approver.ok("seal db", "a password!")
    assert "a password!" not in laptop.refused("sealed-get db --otp")
    approver.ok("seal db --otp", SEED)
    assert pyotp.TOTP(SEED).verify(laptop.run("sealed-get db --otp").stdout.strip(), valid_window=1)


def test_a_devices_token_goes_only_to_the_center_that_it_paired_with(laptop):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        laptop.variables["MEMORIES_CENTER_URL"] = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        assert laptop.ok("log --verify")["entries"] == 2


def test_a_damaged_or_exposed_file_stops_the_device(laptop):
    seed, trust = laptop.home / "device-keys/device-seed", laptop.home / "hosted-device-trust.json"
    seed.chmod(0o644)
    assert "chmod 600" in laptop.refused("list")
    seed.chmod(0o600)
    trust.write_text("{")
    assert "damaged" in laptop.refused("list")


def test_with_a_system_store_no_secret_is_in_the_home(world, cli, monkeypatch):  # noqa: F811
    store, asked = InMemory(), set()
    monkeypatch.setattr(keyring.core, "load_keyring", lambda name: asked.add(name) or store)
    approver = Side(world, "approver", "ann", "keychain")
    one, two = (paired(Side(world, "hosted", "ed", "secret-service"), approver) for _ in "12")
    approver.ok("rotate")
    approver.ok("seal db", "one")
    assert [each.run("sealed-get db").stdout for each in (one, two)] == ["one\n"] * 2
    assert {name.split(".")[2] for name in asked} == {"macOS", "SecretService"}
    written = "".join(path.read_text() for path in world.folder.rglob("*") if path.is_file())
    assert len(store.entries) == 5 and not any(each in written for each in store.entries.values())
    store.locked = True
    assert "Unlock it" in one.refused("sealed-get db")


@pytest.mark.skipif(os.name == "nt", reason="Windows has this store")
def test_a_store_that_the_system_lacks_is_refused_with_no_fallback(laptop, tmp_path):
    assert "owner-file" in laptop.refused(f"init --backend dpapi --home {tmp_path / 'new'}")
    assert [path.name for path in (tmp_path / "new").iterdir()] == [".hosted.lock"]


async def test_a_program_can_open_a_paired_home(laptop, approver):
    assert paired_device(approver.home) is None
    approver.ok("seal db", SEED)
    device = paired_device(laptop.home)
    assert [(each.card, each.version) for each in await device.envelopes()] == [("db", 1)]
    assert await device.reveal("db") == SEED
    assert pyotp.TOTP(SEED).verify(await device.reveal("db", otp=True), valid_window=1)
    approver.ok(f"revoke {laptop.id}")
    with pytest.raises(Unauthenticated, match="hosted pair"):
        await device.reveal("db")
