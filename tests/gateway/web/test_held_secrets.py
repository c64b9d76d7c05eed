"""A card's credentials go where the card goes."""

import pytest

from center.errors import Forbidden, NotFound

SEED = "JBSWY3DPEHPK3PXPJBSWY3DP"
CARDS = {
    "login_card": {"password": "first"},
    "token_card": {"token": "first"},
    "env_card": {"variables": {"KEY": "first", "OTHER": "other"}},
}


@pytest.fixture
async def admin(join):
    return await join("allow_all")


async def saved(admin, op="login_card"):
    card = await admin.run(op, title="Bank", **CARDS[op])
    return card, next(iter((await admin.run("credential_show", asset=card.asset)).secrets.values()))


async def secret_of(visitor, asset, **fields):
    return (await visitor.run("credential_copy", asset=asset, **fields)).secret


async def head_of(admin, asset):
    return (await admin.run("archive_read", asset=asset)).revision


async def press(admin, asset, path, **fields):
    page = await admin.post(path.format(asset), revision=await head_of(admin, asset), **fields)
    assert page.status_code == 200, page.text
    return page


async def go_back(admin, version):
    head = await head_of(admin, version.asset)
    path = f"/app/memories/{version.asset}/restore"
    return await admin.post(path, old=version.revision, head=head)


@pytest.mark.parametrize("op", CARDS)
async def test_they_are_deleted_restored_and_erased_with_it(admin, join, op):
    (card, credential), reader = await saved(admin, op), await join("read")
    await admin.run("credential_set", asset=credential, secret="second")
    for _ in range(2):
        page = await press(admin, card.asset, "/app/memories/{}/delete")
        assert "No secrets yet" in page.text
        assert (await reader.post(f"/app/secrets/{credential}/reveal")).status_code == 404
        assert (await admin.get("/app/trash")).text.count("/restore") == 1
        await press(admin, card.asset, "/app/trash/{}/restore")
        assert await secret_of(reader, credential) == "second"

    await press(admin, card.asset, "/app/memories/{}/delete")
    await press(admin, card.asset, "/app/trash/{}/purge")
    for deleted in (False, True):
        assert (await admin.run("list", deleted=deleted)).assets == []
    assert (await admin.run("verify")).ok


async def test_an_earlier_version_brings_its_own_secrets_back(admin):
    first, _ = await saved(admin)
    second = await admin.run("login_card", asset=first.asset, password="second", otp=SEED)
    seed = (await admin.run("credential_show", asset=first.asset)).secrets["otp"]
    await go_back(admin, first)
    assert await secret_of(admin, first.asset) == "first"
    with pytest.raises(NotFound):
        await secret_of(admin, seed)
    await go_back(admin, second)
    assert await secret_of(admin, first.asset) == "second"
    assert await secret_of(admin, first.asset, field="otp") == SEED


async def test_a_version_that_an_undo_wrote_has_the_secret_that_it_put_back(admin, join):
    card, _ = await saved(admin)
    editor = await join("rw")
    await editor.run("login_card", asset=card.asset, password="spoiled", username="x")
    await admin.run("undo", since=0, subject=editor.principal.subject)
    undone = await admin.run("archive_read", asset=card.asset)
    await admin.run("login_card", asset=card.asset, password="third")
    await go_back(admin, type(card)(card.asset, undone.revision))
    assert await secret_of(admin, card.asset) == "first"


async def test_a_cleared_field_goes_to_the_trash_until_it_returns_or_is_erased(admin):
    await admin.run("type_create", name="Safe", fields=[{"name": "pin", "kind": "secret"}])
    card = await admin.run("card_create", type="Safe", values={"pin": "1234"})
    pin = (await admin.run("credential_show", asset=card.asset)).secrets["pin"]
    await press(admin, card.asset, "/app/cards/{}/field?name=pin", value="")
    with pytest.raises(NotFound):
        await secret_of(admin, pin)
    await go_back(admin, card)
    assert await secret_of(admin, card.asset) == "1234"

    await press(admin, card.asset, "/app/cards/{}/field?name=pin", value="")
    assert pin in (await admin.get("/app/trash")).text
    await press(admin, pin, "/app/trash/{}/purge")
    refused = await go_back(admin, card)
    assert refused.status_code == 409 and "erased for good" in refused.text


async def test_a_secret_that_was_moved_out_of_a_note_goes_with_the_note(admin):
    note = await admin.note("The key is sk-12345")
    moved = (await admin.run("protect_secret", asset=note.asset, secret="sk-12345")).credential
    await press(admin, note.asset, "/app/memories/{}/delete")
    with pytest.raises(NotFound):
        await secret_of(admin, moved)
    await press(admin, note.asset, "/app/trash/{}/restore")
    assert await secret_of(admin, moved) == "sk-12345"


async def test_without_the_field_the_operations_leave_credentials_alone(admin):
    card, credential = await saved(admin, "env_card")
    await admin.run("env_card", asset=card.asset, variables={"KEY": "second"})
    await admin.run("reapply", asset=card.asset, revision=card.revision)
    await admin.run("env_card", asset=card.asset, variables={"KEY": None})
    for op in ("delete", "purge"):
        await admin.run(op, asset=card.asset)
    assert await secret_of(admin, credential) == "second"


async def test_a_removed_variable_can_take_its_credential_along(admin):
    card, credential = await saved(admin, "env_card")
    await admin.run("env_card", asset=card.asset, variables={"KEY": None}, with_credentials=True)
    with pytest.raises(NotFound):
        await secret_of(admin, credential)
    assert await secret_of(admin, card.asset) == "other"


async def test_a_credential_goes_to_the_trash_only_with_the_right_to_delete(admin, join):
    editor, (card, _) = await join("rw"), await saved(admin, "env_card")
    await admin.run("env_card", asset=card.asset, variables={"LATER": "later"})
    later = (await admin.run("credential_show", asset=card.asset)).secrets["LATER"]
    with pytest.raises(Forbidden, match="delete"):
        await editor.run(
            "env_card", asset=card.asset, variables={"KEY": None}, with_credentials=True
        )
    assert "Restored" in (await go_back(editor, card)).text
    assert await secret_of(admin, later) == "later"
