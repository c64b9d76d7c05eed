"""Erasing while another connection reads the store, as a backup does."""

import asyncio
import sqlite3
from contextlib import closing, contextmanager

import pytest

from center.access.locking import Rekey
from center.access.principal import OPERATOR
from center.access.rights import Right
from center.credentials.protecting import ProtectSecret
from center.history.purging import Purge
from gateway.storage import sqlite
from gateway.storage.stores import center_file
from tests.support.center import ORDINARY, PASSWORD, center_in, on_disk, user_of

EVERYTHING = ORDINARY | Right.ALLOW_ALL | Right.SECRETS


@pytest.fixture(autouse=True)
def _little_patience(monkeypatch, on_database):
    if on_database != "sqlite":
        pytest.skip("it is about SQLite")
    monkeypatch.setattr(sqlite, "_CHECKPOINT_TRIES", 2)


@contextmanager
def being_read(folder):
    with closing(sqlite3.connect(f"{center_file(folder).as_uri()}?mode=ro", uri=True)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM store").fetchall()
        yield


def is_in_the_files(folder, wanted):
    return any(wanted in path.read_bytes() for path in folder.glob("store/*"))


ERASERS = {
    "purge": lambda owner, asset: owner.run(Purge(asset)),
    "protect_secret": lambda owner, asset: owner.run(ProtectSecret(asset, "hunter2")),
    "rekey": lambda owner, _: owner.center.locking.rekey(OPERATOR, Rekey(PASSWORD, "p" * 12)),
}


@pytest.mark.parametrize("name", ERASERS)
async def test_an_erasure_that_a_reader_holds_up_says_so_and_ends_later(center, tmp_path, name):
    owner = await user_of(center, rights=EVERYTHING)
    asset = await owner.save("The password is hunter2")
    query = "SELECT wrapped_key FROM store" if name == "rekey" else "SELECT sealed FROM revisions"
    [(old,)] = on_disk(tmp_path, query)
    with being_read(tmp_path):
        assert (await ERASERS[name](owner, asset)).erasure_pending
        await center.sweep()
        assert (await center.locking.status(OPERATOR)).erasure_pending
    await center.sweep()
    assert not (await center.locking.status(OPERATOR)).erasure_pending
    assert not is_in_the_files(tmp_path, old)


async def test_saves_go_on_while_it_waits_for_a_reader(center, tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "_CHECKPOINT_TRIES", 100)
    owner = await user_of(center, rights=EVERYTHING)
    asset = await owner.save("a walnut")
    with being_read(tmp_path):
        purging = asyncio.create_task(owner.run(Purge(asset)))
        for number in range(5):
            await owner.save(f"pecan {number}")
        assert not purging.done()
    assert not (await purging).erasure_pending


async def test_it_is_finished_after_a_restart(tmp_path):
    async with center_in(tmp_path) as center:
        owner = await user_of(center, rights=EVERYTHING)
        asset = await owner.save("a walnut")
    [(old,)] = on_disk(tmp_path, "SELECT sealed FROM revisions")
    with being_read(tmp_path):
        async with center_in(tmp_path) as center:
            await (await user_of(center, rights=EVERYTHING)).run(Purge(asset))
        async with center_in(tmp_path) as center:
            assert (await center.locking.status(OPERATOR)).erasure_pending
    assert is_in_the_files(tmp_path, old)
    async with center_in(tmp_path):
        assert not is_in_the_files(tmp_path, old)
