import pytest

from center.access.scopes import Scope
from center.errors import Forbidden, Invalid, NotFound
from tests.center.credentials.calls import all_readable, call, copy, make, member

pytest_plugins = ["tests.support.center"]

SECRET = "sk-marker-123"


async def test_the_literal_moves_and_neither_reapply_nor_undo_brings_it_back(center, user):
    editor = await member(center)
    first = await call(user, "put", content={"title": f"Key {SECRET}", "body": f"use {SECRET}."})
    note = first["asset"]
    center.store.clock.advance(10)
    await user.save(f"use {SECRET} now", note, tags=(SECRET,))
    moved = await call(editor, "protect_secret", asset=note, secret=SECRET)
    assert (moved["erased"], moved["remaining"]) == (0, 2)
    assert await copy(editor, note) == await copy(editor, moved["credential"]) == SECRET
    assert SECRET not in str([await call(editor, "list"), await call(editor, "read", asset=note)])
    with pytest.raises(NotFound):
        await call(user, "read_revision", asset=note, revision=first["revision"])
    assert await user.find("marker") == []
    for op, fields in [
        ("reapply", {"asset": note, "revision": first["revision"]}),
        ("undo", {"connection": "connection-1", "since": center.store.now()}),
    ]:
        await call(editor, op, **fields)
        read = await call(editor, "read", asset=note)
        assert read["body"] == f"use {{{{secret:{moved['credential']}}}}}."
        assert SECRET not in str(read)


async def test_allow_all_erases_just_the_revisions_that_hold_it(center):
    owner = await member(center, Scope.ALLOW_ALL)
    note = await owner.save("clean")
    await owner.save(SECRET, note)
    await owner.save("and", note, notes=SECRET)
    moved = await call(owner, "protect_secret", asset=note, secret=SECRET)
    assert (moved["erased"], moved["remaining"]) == (2, 0)
    history = (await call(owner, "history", asset=note))["revisions"]
    assert [each["erased"] for each in history] == [False, True, True, False]
    assert SECRET not in await all_readable(owner)


async def test_it_confirms_no_guess_and_breaks_no_reference(center):
    editor = await member(center)
    credential = await make(editor, "credential_set", title="t", secret=SECRET)
    profile = await make(editor, "token_card", title="t", token=SECRET)
    note = await editor.save(f"{SECRET} {'spam' * 1001}")
    ref = (await call(editor, "protect_secret", asset=note, secret=SECRET))["credential"]
    before = await call(editor, "list")
    for asset, secret, error, because in [
        (credential, SECRET, Forbidden, "no file, credential or profile"),
        (profile, SECRET, Forbidden, "no file, credential or profile"),
        (note, SECRET, Invalid, "does not hold"),
        (note, "memory", Invalid, "does not hold"),
        (note, ref[:8], Invalid, "part of a reference"),
        (note, "spam", Invalid, "1000 times"),
        (note, "spa", Invalid, "at least 4"),
    ]:
        with pytest.raises(error, match=because):
            await call(editor, "protect_secret", asset=asset, secret=secret)
    assert await call(editor, "list") == before


async def test_a_purged_credential_does_not_let_its_literal_back(center):
    owner = await member(center, Scope.ALLOW_ALL)
    first = await call(owner, "put", content={"body": f"use {SECRET}"})
    moved = await call(await member(center), "protect_secret", asset=first["asset"], secret=SECRET)
    await call(owner, "purge", asset=moved["credential"])
    with pytest.raises(Forbidden, match="erased"):
        await call(owner, "reapply", **first)


async def test_restoring_does_not_tell_whether_a_field_equals_a_secret(center):
    editor = await member(center)
    fields = [{"name": "user", "kind": "text"}, {"name": "pin", "kind": "secret"}]
    await call(editor, "type_create", name="Door", fields=fields)
    first = await call(editor, "card_create", type="Door", title="Door", values={"user": "admin"})
    await call(editor, "card_field", asset=first["asset"], field="pin", value="admin")
    await call(editor, "reapply", **first)
    assert "{{secret" not in str(await call(editor, "read", asset=first["asset"]))
