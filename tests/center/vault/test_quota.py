import pytest

from center.errors import TooLarge
from center.history.purging import Purge
from center.history.restoring import Reapply
from center.transfer.operations import Import
from center.transfer.record import Record
from center.vault.assets import Delete
from tests.support.center import on_disk
from tests.support.vaults import as_owner

pytest_plugins = ["tests.support.center"]


def counted(folder):
    return on_disk(folder, "SELECT stored_bytes FROM vaults")[0][0]


async def test_a_tombstone_passes_the_quota_only_once(user, tmp_path):
    on_disk(tmp_path, "UPDATE vaults SET max_bytes = 400000")
    asset = await user.save("x" * 300_000)
    tombstone = await user.run(Delete(asset))
    for _ in range(20):
        assert await user.run(Reapply(asset, tombstone.revision)) == tombstone
    assert counted(tmp_path) < 610_000
    with pytest.raises(TooLarge):
        await user.save("tea")
    await as_owner(user).run(Purge(asset))
    await user.save("tea")


async def test_short_notes_count_for_about_what_they_take(user, tmp_path):
    def taken():
        return on_disk(tmp_path, "PRAGMA page_count")[0][0] * 4096

    empty, labels = taken(), ("drinks",)
    await user.run(Import(tuple(Record(key=str(n), body="tea", tags=labels) for n in range(1000))))
    assert 0.8 < counted(tmp_path) / (taken() - empty) < 1.25


async def test_the_rows_that_purges_leave_are_bounded_too(user, tmp_path):
    on_disk(tmp_path, "UPDATE vaults SET max_bytes = 2000")
    for _ in range(8):
        await as_owner(user).run(Purge(await user.save("tea")))
    with pytest.raises(TooLarge, match="revisions"):
        await user.save("tea")
