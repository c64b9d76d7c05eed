import base64

import pytest
from msgspec import structs

from center import wire
from center.access.rights import Right
from center.errors import Forbidden, Invalid, Malformed, TooLarge
from center.operations import OPERATIONS
from center.transfer.operations import Export, Import
from center.transfer.record import Record
from center.vault.assets import Delete, Read
from tests.support.center import ORDINARY, user_of
from tests.support.vaults import inside

pytest_plugins = ["tests.support.center"]
ALL = ORDINARY | Right.SECRETS | Right.ALLOW_ALL


@pytest.fixture
def owner(user):
    return user.holding(ALL)


async def call(user, op, **fields):
    return await user.run(wire.convert(fields, OPERATIONS[op]))


async def imported(user, *records, **flags):
    return (await user.run(Import(records, **flags))).outcomes


async def results(user, *records, **flags):
    return [outcome.result for outcome in await imported(user, *records, **flags)]


async def exported(user, limit=3):
    pages = [await user.run(Export(limit))]
    while pages[-1].next:
        pages.append(await user.run(Export(limit, pages[-1].next)))
    return [record for page in pages for record in page.records]


async def test_dates_are_kept_and_links_by_key_resolve_across_batches(user):
    record = Record(key="a", body="tea", link_keys=("b",), created_at=5, updated_at=9)
    (first,) = await imported(user, record)
    (second,) = await imported(user, Record(key="b", body="milk"))
    read = await user.run(Read(first.asset))
    assert (read.created_at, read.updated_at, read.links) == (5, 9, (second.asset,))


async def test_only_a_changed_source_overwrites_an_edit_and_none_revives(user):
    record = Record(key="a", body="tea")
    asset = (await imported(user, record))[0].asset
    await user.save("green tea", asset)
    assert await results(user, record) == ["unchanged"]
    assert await results(user, record, project="home") == ["revised"]
    assert (await user.run(Read(asset))).body == "green tea"
    assert await results(user, Record(key="a", body="coffee")) == ["revised"]
    read = await user.run(Read(asset))
    assert (read.body, read.project) == ("coffee", "home")
    await user.run(Delete(asset))
    assert await results(user, record) == ["skipped"]
    assert await exported(user) == []


async def test_an_old_export_does_not_undo_later_edits(user, center):
    asset = await user.save("tea")
    records = await exported(user)
    assert await results(user, *records) == ["unchanged"]
    center.store.clock.advance(5)
    await user.save("coffee", asset)
    assert "newer" in (await imported(user, *records))[0].why


async def test_a_dry_run_writes_nothing(user):
    records = [Record(key="a", body="tea"), Record(key="a", body="tea"), Record(key="b")]
    assert await results(user, *records, dry_run=True) == ["added", "skipped", "skipped"]
    assert await exported(user) == []


async def test_a_private_import_is_refused_at_once_to_one_who_cannot_hide(user):
    with pytest.raises(Forbidden, match="private"):
        await imported(user, private=True)


async def test_a_batch_cannot_name_more_than_fits_in_memory(user, monkeypatch):
    monkeypatch.setattr("center.transfer.operations.MAX_BYTES_AT_ONCE", 1000)
    with pytest.raises(TooLarge):
        await imported(user, Record(await user.save("a" * 1000), body="tea"))


async def test_export_then_import_gives_the_same_content(owner, center):
    note = await owner.save("tea", tags=("drink",), private=True)
    await owner.save(base64.urlsafe_b64encode(b"\xff\0").decode(), title="a.bin", kind="file")
    await call(owner, "brain_card", title="Hub", abstract="All", links=[note])
    await call(owner, "type_create", name="Book", fields=[{"name": "pages", "kind": "number"}])
    book = (await call(owner, "card_create", type="Book", values={"pages": 3})).asset
    ada = (await call(owner, "persona_card", title="Ada")).asset
    await call(owner, "persona_world_set", asset=ada, world={"day": 1})
    await call(owner, "persona_thing_set", asset=ada, name="lamp", properties={"lit": True})
    await call(owner, "persona_archive", asset=ada)
    records, other = await exported(owner), await user_of(center, "other", ALL)
    assert await results(other, *records, dry_run=True) == ["added"] * 9
    assert await results(other, *records) == ["added"] * 9
    assert await results(other, *records) == ["unchanged"] * 9

    def comparable(found):
        placed = (structs.replace(each, id=None) if each.part else each for each in found)
        return sorted(map(repr, placed))

    assert comparable(await exported(other)) == comparable(records)
    assert (await call(other, "card_fields", asset=book)).type == "Book"
    assert (await call(other, "persona_world_get", asset=ada)).world == {"day": 1}
    assert (await call(other, "persona_things", asset=ada)).things[0].name == "lamp"
    assert len((await call(other, "persona_archives", asset=ada)).archives) == 1


async def test_an_export_holds_no_secret_and_nothing_hidden_from_its_caller(owner, user):
    await call(owner, "credential_set", title="Key", secret="MARKER")
    ada = (await call(owner, "persona_card", title="Ada", private=True)).asset
    await call(owner, "persona_world_set", asset=ada, world={"day": 1})
    page = await owner.run(Export())
    assert (len(page.records), page.left_behind) == (2, {"credentials": 1})
    page = await user.run(Export())
    assert (page.records, page.left_behind) == ([], {})


async def test_a_page_is_bounded_in_bytes(owner):
    for title in "ab":
        await owner.save("A" * 3 * 2**20, title=title, kind="file")
    assert len((await owner.run(Export())).records) == 1
    assert len(await exported(owner)) == 2


async def test_an_import_reaches_nothing_guarded_and_weakens_nothing(owner, user):
    key = (await call(owner, "credential_set", title="Key", secret="s")).asset
    hidden = await owner.save("diary", private=True, allowed_hosts=("a.test",))
    ada = (await call(owner, "persona_card", title="Ada", private=True)).asset
    refused = [
        (owner, Record(key, title="Key")),
        (owner, Record("x", title="Bank", kind="card", form="login")),
        (owner, Record("x", title="T", kind="card", form="typed", data={"secrets": {"a": key}})),
        (owner, Record(hidden, part="type", data={"name": "T", "fields": [{"name": "a"}]})),
        (user, Record(hidden, body="mine")),
        (user, Record("x", body="mine", private=True)),
        (user, Record("x", part="world", holder=ada, data={"world": {}})),
    ]
    for caller, record in refused:
        assert await results(caller, record) == ["skipped"], record
    assert await results(owner, Record(hidden, body="open")) == ["revised"]
    read = await owner.run(Read(hidden))
    assert (read.private, read.allowed_hosts) == (True, ("a.test",))


@pytest.mark.parametrize(
    "forged", [{"secret_refs": ["a"]}, {"protected": True}, {"kind": "credential"}, {"key": "k"}]
)
async def test_a_forged_record_fails_its_whole_batch(owner, forged):
    records = [{"id": "a", "body": "fine"}, {"id": "b", "body": "x", **forged}]
    with pytest.raises((Invalid, Malformed)):
        await call(owner, "import", records=records)
    assert await exported(owner) == []


@pytest.mark.parametrize("field", ["holder", "card_type"])
def test_nul_in_a_reference_is_refused_before_any_database_sees_it(field):
    with pytest.raises(Invalid, match=field):
        wire.convert({"records": [{"id": "a", "part": "world", field: "a\0"}]}, Import)


async def test_nul_in_an_id_that_a_cards_structure_names_finds_nothing(owner):
    async def look(vault):
        return await vault.unchecked_ledger.head("a\0"), await vault.heads(["a\0"])

    assert await inside(owner, look) == (None, [])
