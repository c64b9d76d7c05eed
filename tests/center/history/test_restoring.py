from dataclasses import replace

import pytest

from center.access.caller import Author
from center.access.rights import Right
from center.access.scopes import Role
from center.cards.card_types import Field, TypeCreate, TypeShow, TypeUpdate
from center.cards.typed import CardCreate, CardField
from center.credentials.profiles import EnvCard
from center.errors import Conflict, Forbidden, Invalid, NotFound
from center.history.reading import History
from center.history.restoring import Reapply, Undo
from center.history.verifying import Verify
from center.store.tables import revisions
from center.vault.assets import Delete, Read
from center.vault.content import Content
from center.vault.listing import List
from center.vault.writing import Draft
from tests.support.center import on_disk
from tests.support.vaults import as_owner, encoded, inside, revisions_of, signing_as

pytest_plugins = ["tests.support.center", "tests.support.postgres", "tests.support.vaults"]

UNDO = Undo(0, "connection-1")


async def bodies(user):
    return sorted(each.body for each in (await user.run(List())).assets)


def actions(outcomes):
    return {each.asset: each.action for each in outcomes}


async def test_reapply_appends_with_both_parents(assistant):
    asset = await assistant.save("two", await assistant.save("one"))
    first, second = await revisions_of(assistant, asset)
    with pytest.raises(Conflict):
        await assistant.run(Reapply(asset, first, expected_revision=first))
    await assistant.run(Reapply(asset, first, expected_revision=second))
    assert (await assistant.run(History(asset))).revisions[-1].parents == (second, first)
    assert await assistant.find("one") == [asset]


async def test_reapply_revives_a_file_and_needs_delete_for_a_tombstone(owner):
    editor = owner.holding(Right.READ | Right.WRITE | Right.SECRETS)
    asset = await owner.save(encoded(b"tea"), kind="file", title="menu")
    await owner.run(Delete(asset))
    first, tombstone = await revisions_of(owner, asset)
    await editor.run(Reapply(asset, first))
    with pytest.raises(Forbidden, match="delete"):
        await editor.run(Reapply(asset, tombstone))
    assert (await owner.run(Read(asset))).body == encoded(b"tea")
    await owner.run(Reapply(asset, tombstone))
    assert await bodies(owner) == []


async def test_a_deleted_credential_is_not_revived_with_its_card(owner):
    credential = await owner.save(encoded(b"secret"), kind="credential", title="key")
    card = (await inside(owner, lambda v: v.save(Content("card", secret_refs=(credential,))))).stamp
    for asset in (card.asset, credential):
        await owner.run(Delete(asset))
    await owner.run(Reapply(card.asset, card.id))
    assert [each.id for each in (await owner.run(List())).assets] == [card.asset]


async def test_an_erased_revision_is_not_brought_back(owner, assistant):
    asset = await assistant.save("two", await owner.save("one"))
    first, _ = await revisions_of(owner, asset)
    await inside(owner, lambda vault: vault.erase(revisions.c.id == first))
    with pytest.raises(NotFound, match="erased"):
        await owner.run(Reapply(asset, first))
    assert "erased" in actions((await owner.run(UNDO)).conflicts)[asset]
    assert await bodies(owner) == ["two"]


@pytest.mark.parametrize("by", ["itself", "the owner"])
async def test_undo_reverts_all_that_one_writer_did_since_a_time(owner, assistant, by):
    undoer, store = assistant if by == "itself" else owner, owner.center.store
    edited, deleted = await owner.save("edited"), await owner.save("deleted")
    await assistant.save("earlier")
    store.clock.advance(1)
    undo = Undo(store.now(), "connection-1")
    for body in ("spoiled", "spoiled twice"):
        await assistant.save(body, edited)
    await assistant.run(Delete(deleted))
    created = await assistant.save("created")
    await assistant.run(Delete(await assistant.save("created and deleted")))
    await owner.save("someone else's")
    before = await bodies(owner)

    planned = await undoer.run(Undo(undo.since, "connection-1", dry_run=True))
    assert await bodies(owner) == before
    done = await undoer.run(undo)
    assert actions(done.reverted) == {edited: "restored", deleted: "restored", created: "deleted"}
    assert (planned.reverted, done.conflicts) == (done.reverted, [])
    assert await bodies(owner) == ["deleted", "earlier", "edited", "someone else's"]
    assert len(await revisions_of(owner, edited)) == 4

    again = await undoer.run(undo)
    assert (again.reverted, again.conflicts) == ([], [])


@pytest.mark.parametrize("writers", ["AO", "OAO", "OAOAO"])
async def test_what_someone_else_changed_afterwards_is_reported_and_left(owner, assistant, writers):
    asset = None
    for count, writer in enumerate(writers, 1):
        asset = await (assistant if writer == "A" else owner).save(str(count), asset)
    done = await owner.run(UNDO)
    assert actions(done.conflicts) == {asset: "Someone else changed it afterwards."}
    assert (done.reverted, await bodies(owner)) == ([], [str(len(writers))])


async def test_an_earlier_undo_is_no_conflict_when_the_writer_carries_on(owner, assistant):
    edited, created = await owner.save("mine"), await assistant.save("created")
    [first] = await revisions_of(owner, created)
    for _ in range(2):
        await assistant.save("spoiled", edited)
        await assistant.run(Reapply(created, first))
        assert (await owner.run(UNDO)).conflicts == []
        assert await bodies(owner) == ["mine"]


async def test_undo_restores_a_files_bytes(owner):
    asset = await owner.save(encoded(b"tea"), kind="file", title="menu")
    await signing_as(owner, Author("script", grant="g")).save(encoded(b"ale"), asset)
    await owner.run(Undo(0, grant="g"))
    assert (await owner.run(Read(asset))).body == encoded(b"tea")


async def test_undo_keeps_the_credential_of_a_card_that_it_leaves_alone(owner):
    script = signing_as(owner, Author("script"))
    used, unused = [await script.save("YQ", kind="credential", title="key") for _ in range(2)]
    card = await inside(script, lambda vault: vault.save(Content("card", secret_refs=(used,))))
    await owner.save("edited", card.stamp.asset)
    done = await owner.run(Undo(0, subject="script"))
    assert actions(done.conflicts).keys() == {card.stamp.asset, used}
    assert actions(done.reverted) == {unused: "deleted"}


async def test_undo_does_not_tell_an_assistant_of_what_was_hidden_from_it(owner, assistant):
    await owner.save("diary", await assistant.save("note"), private=True)
    done = await assistant.run(UNDO)
    assert (done.reverted, done.conflicts) == ([], [])


async def test_undo_reports_a_damaged_asset_and_reverts_the_rest(user, tmp_path):
    damaged, intact = await user.save("one"), await user.save("two")
    on_disk(tmp_path, "UPDATE revisions SET sealed = randomblob(50) WHERE asset = ?", damaged)
    done = await user.run(UNDO)
    assert (list(actions(done.conflicts)), list(actions(done.reverted))) == ([damaged], [intact])


async def test_undo_reverts_more_assets_than_one_batch(owner, assistant):
    drafts = [(Draft(Content(body=str(n))), None) for n in range(450)]
    await inside(assistant, lambda vault: vault.save_all(drafts))
    assert len((await owner.run(UNDO)).reverted) == 450
    assert await bodies(owner) == []
    assert (await owner.run(Verify())).ok


async def test_undoing_another_writer_needs_the_admin_role(user):
    def with_role(role, author):
        owner = signing_as(as_owner(user), author)
        principal = replace(owner.caller.principal, role=role)
        return replace(owner, caller=replace(owner.caller, principal=principal))

    await user.save("tea")
    editor, connection = (
        with_role(Role.EDITOR, Author("me")),
        with_role(Role.OWNER, Author("me", "c")),
    )
    for refused, undo in [(editor, UNDO), (connection, UNDO), (connection, Undo(0, subject="me"))]:
        with pytest.raises(Forbidden, match="admin"):
            await refused.run(undo)
    assert (await editor.run(Undo(0, subject="me"))).reverted == []
    assert len((await with_role(Role.ADMIN, Author("me")).run(UNDO)).reverted) == 1


@pytest.mark.parametrize("undo", [Undo(0), Undo(0, "connection-1", subject="owner:1")])
async def test_undo_names_exactly_one_writer(user, undo):
    with pytest.raises(Invalid, match="one writer"):
        await as_owner(user).run(undo)


async def test_undo_keeps_a_type_while_a_card_that_stays_uses_it(owner, assistant):
    used, unused = [(await assistant.run(TypeCreate(name, (Field("a"),)))).asset for name in "xy"]
    card = (await assistant.run(CardCreate(type=unused))).asset
    await owner.run(CardCreate(type=used))
    for dry_run in (True, False):
        done = await assistant.run(Undo(0, "connection-1", dry_run=dry_run))
        assert actions(done.conflicts).keys() == {used}
        assert actions(done.reverted).keys() == {card, unused}


async def test_an_assistant_cannot_undo_a_secret_field_back_into_text(owner, assistant):
    await owner.run(TypeCreate("bank", (Field("pin"),)))
    await assistant.run(TypeUpdate("bank", fields=(Field("pin", "secret"),)))
    assert len((await assistant.run(UNDO)).conflicts) == 1
    assert (await owner.run(TypeShow("bank"))).fields[0].kind == "secret"


async def test_a_secret_field_that_was_added_later_garbles_no_older_revision(owner):
    fields = (Field("text"), Field("pin", "secret"))
    await owner.run(TypeCreate("bank", fields))
    typed = await owner.run(CardCreate(type="bank", values={"text": "bank"}))
    await owner.run(CardField(typed.asset, "pin", "a"))
    env = await owner.run(EnvCard(title="production", variables={"KEY": "secret"}))
    await owner.run(EnvCard(asset=env.asset, variables={"STAGE": "production"}))
    for first, title in [(typed, "bank"), (env, "production")]:
        await owner.run(Reapply(first.asset, first.revision))
        assert (await owner.run(Read(first.asset))).title == title
