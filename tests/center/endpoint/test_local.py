import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from click.testing import CliRunner

from center.errors import Conflict, Forbidden, Locked, NotFound
from gateway.cli.endpoint.sockets import connected, endpoint_folder, socket_path
from gateway.cli.main import memories
from gateway.errors import CannotStart
from gateway.storage.stores import center_file
from tests.center.endpoint.machine import PASSWORD, Machine
from tests.support.clock import HOUR, MINUTE


def on_disk(machine, statement):
    with closing(sqlite3.connect(center_file(endpoint_folder(machine.home)))) as store, store:
        return store.execute(statement).fetchall()


def test_each_step_of_a_new_user_names_the_next(machine):
    assert "Start `memories daemon`" in machine.refused("init")
    machine.start()
    for line in ("unlock", "sudo", "rpc --request -", "mcp grant default grant.token"):
        assert "Run `memories init`" in machine.refused(line, '{"op": "list"}')
    assert "at least 12" in machine.refused("init", "short")
    assert "no line with the new device password" in machine.refused("init", "")
    assert machine.ok("init", f"\ufeff{PASSWORD}\r\n")["vaults"] == ["default"]
    assert "already has a vault" in machine.refused("init", "another long password")
    asset = machine.ok("rpc --request -", '{"op": "put", "content": {"body": "Oolong"}}')["asset"]
    machine.start()
    assert "Run `memories unlock`" in machine.refused("rpc --request -", '{"op": "list"}')
    assert machine.ok("unlock")["locked"] is False
    assert machine.rpc("search", query="oolong")["results"][0]["id"] == asset


def test_of_two_inits_at_once_one_wins(machine):
    def init(password):
        with connected(machine.home) as daemon:
            return daemon.init(password)

    machine.start()
    with ThreadPoolExecutor() as pool:
        tries = [pool.submit(init, PASSWORD * times) for times in (1, 2)]
    assert {type(each.exception()) for each in tries} == {Conflict, type(None)}


def test_a_wrong_password_opens_nothing_and_doubles_the_wait(standalone):
    standalone.ok("lock")
    assert "not this device's password" in standalone.refused("unlock", "a guess")
    standalone.start()
    assert "Try again in 2 seconds" in standalone.refused("sudo")
    standalone.clock.advance(2)
    assert "not this device's password" in standalone.refused("sudo", "a guess")
    assert "Try again in 4 seconds" in standalone.refused("unlock")
    assert standalone.ok("status")["locked"]


def test_the_password_changes_only_with_the_current_one_and_is_not_kept(standalone):
    asset, new = standalone.save("Oolong"), "a new device password"
    standalone.start()
    assert "at least 12" in standalone.refused("rekey", f"{PASSWORD}\nshort")
    assert "not this device's password" in standalone.refused("rekey", f"a guess\n{new}")
    assert "Try again in 2 seconds" in standalone.refused("rekey", f"{PASSWORD}\n{new}")
    standalone.clock.advance(2)
    assert standalone.ok("rekey", f"{PASSWORD}\n{new}")["locked"]
    standalone.clock.advance(2)
    store = standalone.daemon.jobs[0].work.__self__.store
    standalone.portal.call(store.follow_lock)  # With a kept password, this would open it.
    assert store.is_locked
    assert "not this device's password" in standalone.refused("unlock")
    standalone.clock.advance(2)
    assert not standalone.ok("unlock", new)["elevated"]
    assert standalone.rpc("read", asset=asset)["body"] == "Oolong"


def test_the_vault_locks_after_15_idle_minutes(standalone):
    for _ in range(2):
        standalone.clock.advance(15 * MINUTE - 1)
        standalone.save("Use keeps it open")
    standalone.clock.advance(15 * MINUTE - 1)
    assert not standalone.ok("status")["locked"]  # Asking is not use.
    standalone.clock.advance(1)
    with pytest.raises(Locked):
        standalone.rpc("list")


def test_the_idle_lock_waits_for_no_request(standalone):
    standalone.clock.advance(15 * MINUTE)
    for job in standalone.daemon.jobs:
        standalone.portal.call(job.work)
    assert on_disk(standalone, "SELECT locked FROM store") == [(1,)]


def test_only_the_password_undoes_a_lock(standalone):
    standalone.ok("lock")
    on_disk(standalone, "UPDATE store SET locked = 0")
    standalone.clock.advance(MINUTE)
    with pytest.raises(Locked):
        standalone.rpc("list")


def test_private_content_and_credentials_need_sudo(standalone):
    with pytest.raises(Forbidden, match="memories sudo"):
        standalone.save("A diary", private=True)
    standalone.ok("sudo")
    diary = standalone.save("A diary", private=True)
    key = standalone.rpc("credential_set", title="Key", secret="hunter2")["asset"]
    standalone.clock.advance(5 * MINUTE - 1)
    assert standalone.rpc("credential_copy", asset=key) == {"secret": "hunter2"}
    standalone.clock.advance(1)
    assert standalone.rpc("list")["assets"] == []
    with pytest.raises(NotFound, match="memories sudo"):
        standalone.rpc("read", asset=diary)
    with pytest.raises(Forbidden, match="memories sudo"):
        standalone.rpc("credential_copy", asset=key)


def test_elevation_ends_on_request_with_a_lock_and_when_the_clock_goes_back(standalone):
    for ending in ("sudo --end", "lock"):
        assert standalone.ok("sudo")["elevated"]
        standalone.ok(ending)
        assert not standalone.ok("unlock")["elevated"]
    standalone.ok("sudo")
    standalone.clock.advance(-HOUR)
    status = standalone.ok("status")
    assert status["locked"] and not status["elevated"]


def test_the_socket_and_files_are_owner_only_and_hold_nothing_readable(machine):
    endpoint_folder(machine.home).mkdir(0o755, parents=True)
    machine.start()
    machine.ok("init")
    token = machine.grant("read")
    machine.save("A plain marker")
    assert socket_path(machine.home).is_socket()
    for path in [*machine.home.rglob("*"), machine.home.parent / "grant.token"]:
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path
    everything = b"".join(machine.stored().values())
    assert not [text for text in (PASSWORD, token, "plain marker") if text.encode() in everything]


def test_a_second_daemon_leaves_the_first_alone(standalone):
    with pytest.raises(CannotStart, match="already running"):
        Machine(standalone.home).start()
    assert standalone.ok("status")["initialized"]


def test_a_home_may_be_deeper_than_a_socket_address(machine):
    machine.home /= "deep" * 30
    machine.start()
    assert machine.ok("status")["mode"] == "standalone"


def test_restore_brings_back_the_content_and_no_grant(standalone, tmp_path):
    asset = standalone.save("Oolong")
    standalone.grant("read")
    place = {"MEMORIES_CENTER_DATA": str(endpoint_folder(standalone.home))}
    assert CliRunner().invoke(memories, ["backup", "create", "b.zip"], env=place).exit_code == 0
    assert "already has a vault" in standalone.refused("restore b.zip")
    standalone.home = tmp_path / "new"
    standalone.start()
    (tmp_path / "cut.zip").write_bytes((tmp_path / "b.zip").read_bytes()[:-100])
    assert "cut short" in standalone.refused("restore cut.zip")
    assert "not this backup's password" in standalone.refused("restore b.zip", "a guess")
    assert not standalone.ok("status")["initialized"]
    assert not standalone.ok("restore b.zip")["locked"]
    assert standalone.ok("mcp list") == {"grants": []}
    standalone.save("Written after the restore")
    standalone.start()
    standalone.ok("unlock")
    assert standalone.rpc("read", asset=asset)["body"] == "Oolong"
    assert len(standalone.rpc("list")["assets"]) == 2
