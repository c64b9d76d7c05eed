import pytest

from center.errors import Corrupt, Invalid, NotFound, TooLarge
from center.history.reading import Diff, History, ReadRevision
from center.vault.assets import Put, Read, ReadMany
from center.vault.content import MAX_BODY_BYTES, Fields
from center.vault.listing import List
from tests.support.center import on_disk
from tests.support.vaults import as_owner, encoded, revisions_of

pytest_plugins = ["tests.support.center", "tests.support.postgres", "tests.support.vaults"]


@pytest.mark.parametrize("data", [b"", b"a", b"\xff\xfe\xfb\0", bytes(range(256)) * 2000], ids=len)
async def test_a_file_makes_the_round_trip_with_or_without_padding(owner, data):
    asset = await owner.save(encoded(data).rstrip("="), kind="file", title="a.bin")
    await owner.run(Put(Fields(title="b.bin"), asset))
    read = await owner.run(Read(asset))
    assert (read.title, read.body, read.size) == ("b.bin", encoded(data), len(data))


async def test_a_file_is_at_most_16_mib(user):
    owner, data = as_owner(user), bytes(MAX_BODY_BYTES)
    asset = await owner.save(encoded(data), kind="file", title="full")
    with pytest.raises(TooLarge):
        await owner.save(encoded(data + b"!"), asset)
    assert (await owner.run(Read(asset))).size == MAX_BODY_BYTES


@pytest.mark.parametrize(
    ("fields", "because"),
    [
        ({"title": "a", "body": "not base64!"}, "base64"),
        ({"title": "a", "body": "é"}, "base64"),
        ({"title": "a", "body": "abcde"}, "base64"),
        ({"title": "a"}, "body"),
        ({"body": "YQ"}, "title"),
    ],
)
async def test_a_file_is_refused_with_the_cause(user, fields, because):
    with pytest.raises(Invalid, match=because):
        await as_owner(user).run(Put(Fields(kind="file", **fields)))


async def test_only_a_read_opens_a_files_bytes(user, tmp_path):
    owner = as_owner(user)
    asset = await owner.save(encoded(b"tea"), kind="file", title="menu")
    on_disk(tmp_path, "UPDATE revisions SET sealed_bytes = randomblob(43)")
    assert [(each.size, each.body) for each in (await owner.run(List())).assets] == [(3, None)]
    assert [each.body for each in (await owner.run(ReadMany((asset,)))).assets] == [""]
    assert len((await owner.run(History(asset))).revisions) == 1
    with pytest.raises(Corrupt, match=asset):
        await owner.run(Read(asset))


@pytest.mark.parametrize(("kind", "shown"), [("file", True), ("credential", False)])
async def test_bytes_are_read_from_a_file_and_never_from_a_credential(
    owner, assistant, kind, shown
):
    asset = await owner.save(encoded(b"tea"), kind=kind, title="menu")
    [revision] = await revisions_of(owner, asset)
    for read in (Read(asset), ReadRevision(asset, revision)):
        assert (await owner.run(read)).body == (encoded(b"tea") if shown else "")
        with pytest.raises(NotFound):
            await assistant.run(read)
    assert await owner.find("menu") == []


async def test_a_diff_says_whether_a_files_bytes_changed(owner):
    asset = await owner.save(encoded(b"tea"), kind="file", title="menu")
    await owner.save(encoded(b"ale"), asset)
    assert (await owner.run(Diff(asset))).body == "The files differ."
    await owner.run(Put(Fields(title="drinks"), asset))
    assert (await owner.run(Diff(asset))).body == ""
