import asyncio
import errno
import hashlib
import itertools
import json
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from zipfile import ZIP_LZMA, ZipFile

import pytest

from center.access.members import NewMember
from center.access.principal import OPERATOR
from gateway.errors import CannotStart
from tests.support.site import Assistant, open_site

CENTER = "store/memories.db"


def places(folder):
    return {
        "DATABASE_PATH": str(folder / "oauth.sqlite"),
        "MEMORIES_CENTER_DATA": str(folder / "center"),
    }


def secrets_of(site):
    settings = site.services.settings
    return {
        "AUTH_SECRET": settings.auth_secret,
        "MEMORIES_CENTER_VAULT_PASSWORD": settings.memories_center_vault_password,
    }


def printed(result):
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def refusal(result):
    assert (result.exit_code, result.stdout) == (1, "")
    return result.stderr


def stores_in(folder):
    return [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"]


@pytest.fixture(scope="module")
async def stocked(module_site):
    await (await module_site.connect()).call("memory_save", content="Keeps bees")
    for name in ("ann", "abe"):
        await module_site.services.center.members.add(OPERATOR, NewMember(id=name, scope="read"))
    return module_site


@pytest.fixture
async def backup(run, stocked, tmp_path):
    made = await run("backup", "create", f"{tmp_path}/backups/", **places(stocked.folder))
    return Path(printed(made)["file"])


def rewrite(backup, change, *, rehash=False):
    """Unpack it, change the Center's store, and pack it again."""
    folder = backup.with_name("unpacked")
    shutil.unpack_archive(backup, folder)
    change(folder / CENTER)
    if rehash:
        manifest = json.loads((folder / "manifest.json").read_text())
        manifest["sha256"][CENTER] = hashlib.sha256((folder / CENTER).read_bytes()).hexdigest()
        (folder / "manifest.json").write_text(json.dumps(manifest))
    shutil.make_archive(backup.with_suffix(""), "zip", folder)


def running(statement):
    def change(path):
        with closing(sqlite3.connect(path)) as store, store:
            store.execute(statement)

    return change


def flip(path, position):
    data = bytearray(path.read_bytes())
    data[position] ^= 0xFF
    path.write_bytes(data)


def say_it_is_lzma(path):
    data = bytearray(path.read_bytes())
    data[data.rindex(b"PK\1\2") + 10] = ZIP_LZMA  # In the directory's entry for the last member.
    path.write_bytes(data)


def foreign_zip(path):
    with ZipFile(path, "w") as archive:
        archive.writestr("manifest.json", '{"name": "an extension"}')


async def test_a_backup_taken_under_parallel_writes_serves_an_old_token(run, site, tmp_path):
    assistant, acknowledged, numbers = await site.connect(), {}, itertools.count()
    enough, stop = asyncio.Event(), asyncio.Event()

    async def write():
        while not stop.is_set():
            site.clock.advance(0.1)  # Keeps it under the rate limit.
            text = f"Note {next(numbers)}"
            acknowledged[(await assistant.call("memory_save", content=text))["memory"]["id"]] = text
            if len(acknowledged) >= 20:
                enough.set()

    file = tmp_path / "backup.zip"
    async with asyncio.TaskGroup() as writers:
        for _ in range(4):
            writers.create_task(write())
        await enough.wait()
        for _ in range(5):  # On a busy machine, a whole backup may fit between two replies.
            file.unlink(missing_ok=True)
            before = dict(acknowledged)
            made = await run("backup", "create", file, **places(site.folder))
            if len(acknowledged) > len(before):
                break
        assert len(acknowledged) > len(before)
        stop.set()
    assert printed(made)["stores"] == ["oauth.sqlite", CENTER]
    assert b"Note 1" not in file.read_bytes()

    verified = printed(await run("backup", "verify", file, **secrets_of(site)))
    assert len(before) <= verified["signatures"] <= len(acknowledged)
    printed(await run("backup", "restore", file, **places(tmp_path / "new")))
    written = [file, tmp_path / "new", *(tmp_path / "new").rglob("*")]
    assert [path for path in written if path.stat().st_mode & 0o077] == []
    async with open_site(tmp_path / "new", site.clock) as restored:
        old = Assistant(restored, assistant.client_id, None, assistant.access_token)
        for asset, text in before.items():
            assert text in json.dumps(await old.call("memory_get", id=asset))
        assert (await old.refresh(refresh_token=assistant.refresh_token)).status_code == 200
        assert (await old.call("memory_save", content="After the restore"))["success"]


async def test_verify_says_how_far_it_could_check(run, stocked, backup):
    full = printed(await run("backup", "verify", backup, **secrets_of(stocked)))
    assert [full[name] for name in ("signatures", "audit_entries", "signing_keys")] == [1, 2, 1]
    partial = await run("backup", "verify", backup)
    assert "signatures" not in printed(partial) and "not checked" in partial.stderr
    for name in secrets_of(stocked):
        wrong = secrets_of(stocked) | {name: "another secret, of at least 32 characters"}
        assert refusal(await run("backup", "verify", backup, **wrong)).startswith(name)


FAULTS = {
    "text": (lambda file: file.write_text("Dear diary"), "not a backup"),
    "empty": (lambda file: file.write_text(""), "not a backup"),
    "another zip": (foreign_zip, "not a backup"),
    "truncated": (lambda file: file.write_bytes(file.read_bytes()[:-5000]), "cut short"),
    "a flipped byte": (lambda file: flip(file, -5000), "checksum"),
    "a wrong offset": (lambda file: flip(file, -3), "not a backup"),
    "said to be LZMA": (say_it_is_lzma, "not a backup"),
    "a store left out": (lambda file: rewrite(file, Path.unlink), "missing"),
    "repacked": (lambda file: rewrite(file, running("DELETE FROM members")), "altered"),
    "a broken page": (
        lambda file: rewrite(file, lambda store: flip(store, 4096), rehash=True),
        "malformed",
    ),
    "newer": (
        lambda file: rewrite(
            file, running("UPDATE memories_center_version SET version_num = '9999'"), rehash=True
        ),
        "newer",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
async def test_a_bad_backup_is_named_and_restores_nothing(run, backup, tmp_path, fault):
    spoil, reason = FAULTS[fault]
    spoil(backup)
    assert reason in refusal(await run("backup", "verify", backup))
    assert reason in refusal(await run("backup", "restore", backup, "--data", tmp_path / "new"))
    assert stores_in(tmp_path / "new") == []


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("UPDATE revisions SET subject = 'another'", "signature is not valid"),
        ("DELETE FROM audit WHERE sequence = 1", "audit log is broken"),
    ],
)
async def test_the_password_shows_what_hashes_cannot(run, stocked, backup, statement, reason):
    rewrite(backup, running(statement), rehash=True)
    assert reason in refusal(await run("backup", "verify", backup, **secrets_of(stocked)))


@pytest.mark.parametrize("name", ["oauth.sqlite", CENTER, f"{CENTER}-wal"])
async def test_a_restore_overwrites_nothing(run, backup, tmp_path, name):
    theirs = tmp_path / "new" / name
    theirs.parent.mkdir(parents=True)
    theirs.write_text("theirs")
    assert str(theirs) in refusal(
        await run("backup", "restore", backup, "--data", tmp_path / "new")
    )
    assert (stores_in(tmp_path / "new"), theirs.read_text()) == ([theirs], "theirs")


async def test_a_disk_that_fails_leaves_nothing_half_done(
    run, stocked, backup, tmp_path, monkeypatch
):
    def rename(path, target, usual=Path.rename):
        if target.name != "oauth.sqlite":
            raise OSError(errno.ENOSPC, "No space left on device")
        return usual(path, target)

    monkeypatch.setattr(Path, "rename", rename)
    new = tmp_path / "new"
    assert "No space" in refusal(await run("backup", "restore", backup, "--data", new))
    assert "No space" in refusal(await run("backup", "create", new, **places(stocked.folder)))
    assert stores_in(new) == []

    monkeypatch.setattr(shutil, "copyfileobj", lambda *_: rename(new, new))
    assert "TMPDIR: [Errno 28] No space" in refusal(await run("backup", "verify", backup))


async def test_no_backup_is_made_of_less_than_was_meant(run, stocked, backup, tmp_path):
    usual, file = places(stocked.folder) | secrets_of(stocked), tmp_path / "new.zip"
    mistyped = [(name, str(tmp_path / "mistyped")) for name in places(tmp_path)]
    for name, place in [*mistyped, ("MEMORIES_CENTER_DATA", "")]:
        assert name in refusal(await run("backup", "create", file, **usual | {name: place}))
    assert not file.exists() and not (tmp_path / "mistyped").exists()
    assert "exists already" in refusal(await run("backup", "create", backup, **usual))


async def test_a_center_alone_is_backed_up_and_restored(run, stocked, tmp_path):
    alone = {"MEMORIES_CENTER_DATA": str(stocked.folder / "center")}
    assert printed(await run("backup", "create", "a.zip", **alone))["stores"] == [CENTER]
    assert "MEMORIES_CENTER_DATA" in refusal(await run("backup", "restore", "a.zip"))
    printed(await run("backup", "restore", "a.zip", MEMORIES_CENTER_DATA=str(tmp_path / "new")))
    assert stores_in(tmp_path / "new") == [tmp_path / "new" / CENTER]


async def test_postgresql_is_left_to_pg_dump(run, backup):
    for verb in ("create", "restore"):
        refused = await run("backup", verb, backup, DATABASE_URL="postgresql://me:hunter2@db/m")
        assert "pg_dump" in refusal(refused) and "hunter2" not in refused.stderr


KILLED_AT = """
import os, signal, sys
from gateway.cli.main import memories

wanted, name = sys.argv[1:3]
def kill(event, arguments):
    if event == wanted and any(str(each).endswith(name) for each in arguments[:2]):
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(kill)
memories(sys.argv[3:])
"""


@pytest.mark.parametrize(
    "moment",
    [("os.rename", "oauth.sqlite"), ("os.rename", CENTER), ("os.rmdir", "oauth.sqlite.restoring")],
)
async def test_a_killed_restore_is_not_served_and_can_be_run_again(run, backup, tmp_path, moment):
    new, restoring = tmp_path / "new", ["backup", "restore", backup]
    killing = [sys.executable, "-c", KILLED_AT, *moment, *restoring]
    killed = await asyncio.to_thread(subprocess.run, killing, env=places(new))
    assert killed.returncode == -signal.SIGKILL
    with pytest.raises(CannotStart, match="memories backup restore"):
        async with open_site(new):
            pass
    assert "backup restore" in refusal(await run("backup", "create", "half.zip", **places(new)))

    printed(await run(*restoring, **places(new)))
    assert sorted(stores_in(new)) == [new / "center" / CENTER, new / "oauth.sqlite"]
    assert "exists" in refusal(await run(*restoring, **places(new)))
    async with open_site(new) as site:
        found = await (await site.connect()).call("memory_recall", query="bees")
        assert len(found["results"]) == 1


async def test_a_restore_that_an_earlier_version_left_half_done_is_finished(run, backup, tmp_path):
    with ZipFile(backup) as archive:
        archive.extract("oauth.sqlite", tmp_path / "new")
    printed(await run("backup", "restore", backup, "--data", tmp_path / "new"))
    assert (tmp_path / "new" / CENTER).exists()
