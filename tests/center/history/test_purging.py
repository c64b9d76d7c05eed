import pytest

from center.errors import Conflict, NotFound
from center.history.purging import Purge
from center.history.reading import ArchiveHistory, ArchiveRead
from center.history.restoring import Reapply, Undo
from center.history.verifying import Verified, Verify
from center.vault.assets import Delete, Read
from tests.support.center import on_disk
from tests.support.vaults import as_owner, encoded, revisions_of

pytest_plugins = ["tests.support.center", "tests.support.postgres", "tests.support.vaults"]


@pytest.mark.parametrize("deleted", [False, True])
async def test_nothing_brings_a_purged_asset_back_and_signatures_verify(owner, assistant, deleted):
    asset, kept = await assistant.save("tea", await owner.save("old tea")), await owner.save("tea")
    first, _ = await revisions_of(owner, asset)
    assert len(await owner.find("tea")) == 2
    if deleted:
        await owner.run(Delete(asset))
    with pytest.raises(Conflict):
        await owner.run(Purge(asset, first))
    assert (await owner.run(Purge(asset))).erased == 2 + deleted
    for gone in (Read, ArchiveHistory, ArchiveRead, Purge, lambda asset: Reapply(asset, first)):
        with pytest.raises(NotFound):
            await owner.run(gone(asset))
    assert (await owner.run(Undo(0, "connection-1"))).reverted == []
    assert await owner.find("tea") == [kept]
    assert await owner.run(Verify()) == Verified(True, 4 + deleted, 3 + deleted, [])


@pytest.mark.parametrize("size", [10, 100_000])
async def test_purged_ciphertext_is_gone_from_every_sqlite_file(user, tmp_path, size):
    def left():
        stored = b"".join(path.read_bytes() for path in tmp_path.glob("store/*"))
        return [piece for piece in pieces if piece in stored]

    owner = as_owner(user)
    asset = await owner.save(encoded(bytes(size)), kind="file", title="one")
    await owner.save(encoded(bytes(size)), asset, title="two")
    rows = on_disk(tmp_path, "SELECT sealed, sealed_bytes FROM revisions")
    pieces = [
        part[at : at + 16] for row in rows for part in row for at in range(0, len(part) - 16, 999)
    ]
    assert len(left()) > len(pieces) * 0.9
    await owner.run(Purge(asset))
    assert left() == []
    assert on_disk(tmp_path, "SELECT stored_bytes FROM vaults") == [(0,)]
    [(entry,)] = on_disk(tmp_path, "SELECT fields FROM audit")
    assert '"action":"asset.purge"' in entry and asset in entry


@pytest.mark.parametrize(
    "damage", ["UPDATE revisions SET sealed = randomblob(50)", "UPDATE assets SET sequence = 1"]
)
async def test_purge_clears_an_asset_that_no_longer_opens(user, tmp_path, damage):
    asset = await user.save("two", await user.save("one"))
    on_disk(tmp_path, damage)
    await as_owner(user).run(Purge(asset))
    assert (await as_owner(user).run(Verify())).ok
