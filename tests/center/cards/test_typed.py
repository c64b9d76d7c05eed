import pytest

from center.access.rights import Right
from center.errors import Conflict, Forbidden, Invalid, NotFound
from tests.center.credentials.calls import all_readable, call, copy, make, member

pytest_plugins = ["tests.support.center"]

FIELDS = [
    {"name": "host", "required": True},
    {"name": "port", "kind": "number"},
    {"name": "bought", "kind": "date"},
    {"name": "panel", "kind": "url"},
]
KEY = {"name": "key", "kind": "secret"}


async def values(user, card):
    fields = (await call(user, "card_fields", asset=card))["fields"]
    return {field["name"]: field["value"] for field in fields if field["value"] is not None}


async def test_a_type_is_found_by_name_or_id_and_keeps_its_id_when_renamed(user):
    first = await call(user, "type_create", name="Server", fields=FIELDS)
    await call(user, "type_update", type="SERVER", name="Machine")
    assert (await call(user, "type_show", type=first["asset"]))["name"] == "Machine"
    for op, fields, error in [
        ("type_show", {"type": "Server"}, NotFound),
        ("type_show", {"type": await user.save("tea")}, NotFound),
        ("type_create", {"name": "machine", "fields": FIELDS}, Conflict),
        ("type_create", {"name": "x", "fields": FIELDS * 2}, Invalid),
        ("type_create", {"name": " ", "fields": FIELDS}, Invalid),
        ("type_update", {"type": "Machine", "expected_revision": first["revision"]}, Conflict),
        ("type_delete", {"type": "Machine", "expected_revision": first["revision"]}, Conflict),
    ]:
        with pytest.raises(error):
            await call(user, op, **fields)
    assert [each["name"] for each in (await call(user, "type_list"))["types"]] == ["Machine"]


async def test_a_type_in_use_even_by_a_hidden_card_is_not_deleted_or_retyped(center, user):
    owner = await member(center)
    await call(user, "type_create", name="Server", fields=FIELDS)
    card = await make(owner, "card_create", type="Server", values={"host": "a"}, private=True)
    with pytest.raises(Conflict):
        await call(user, "type_delete", type="Server")
    with pytest.raises(Conflict):
        await call(user, "type_update", type="Server", fields=[{"name": "host", "kind": "url"}])
    await call(user, "type_update", type="Server", fields=FIELDS[1:])
    assert await values(owner, card) == {"host": "a"}
    await call(owner, "delete", asset=card)
    await call(user, "type_delete", type="Server")
    assert (await call(user, "type_list"))["types"] == []


async def test_values_are_checked(user):
    await call(user, "type_create", name="Server", fields=[*FIELDS, KEY])
    good = {"host": "a", "port": 0, "bought": "2024-02-29", "panel": "https://a.test/x"}
    card = await make(user, "card_create", type="Server", values=good | {"port": "0"})
    for field, value, because in [
        ("host", None, "needs a value for `host`"),
        ("host", 5, "a string"),
        ("port", "nan", "a number"),
        ("port", "many", "a number"),
        ("port", 10**30, "a number"),
        ("bought", "2023-02-29", "a date"),
        ("panel", "javascript:alert(1)", "URL"),
        ("colour", "red", "no field"),
    ]:
        with pytest.raises(Invalid, match=because):
            await call(user, "card_create", type="Server", values=good | {field: value})
        with pytest.raises(Invalid, match=because):
            await call(user, "card_field", asset=card, field=field, value=value)
    assert await values(user, card) == good
    with pytest.raises(Invalid, match="for a required field"):
        await call(user.holding(Right.WRITE), "card_create", type="Server")


async def test_a_secret_field_is_a_credential_that_an_assistant_cannot_reach(center, user):
    owner, given = await member(center), {"host": "a", "key": "marker-1"}
    await call(user, "type_create", name="Server", fields=[*FIELDS, KEY])
    card = await make(owner, "card_create", type="Server", values=given, allowed_hosts=["a.test"])
    await call(owner, "card_field", asset=card, field="key", value="marker-2")
    assert await values(owner, card) == {"host": "a", "key": "********"}
    assert await copy(owner, card, host="a.test") == "marker-2"
    assert "marker" not in await all_readable(owner)
    for op, fields, error in [
        ("card_fields", {"asset": card}, NotFound),
        ("card_create", {"type": "Server", "values": given}, Forbidden),
        ("type_update", {"type": "Server", "fields": FIELDS}, Forbidden),
    ]:
        with pytest.raises(error):
            await call(user, op, **fields)
    await call(owner, "card_field", asset=card, field="key", value=None)
    assert await values(owner, card) == {"host": "a"}


async def test_the_body_follows_the_values_and_keeps_what_was_typed(user):
    await call(user, "type_create", name="Server", fields=FIELDS)
    card = await make(user, "card_create", type="Server", values={"host": "alpha"})
    assert await user.find("alpha") == [card]
    for typed, value, body in [
        ("Mine\nhost: alpha\nToo", "beta", "Mine\nhost: beta\nToo"),
        ("host: beta (old)", "gamma", "host: beta (old)\n\nhost: gamma"),
    ]:
        await user.save(typed, card)
        await call(user, "card_field", asset=card, field="host", value=value)
        assert (await call(user, "read", asset=card))["body"] == body


async def test_a_cleared_secret_is_no_longer_delivered_by_its_card(center):
    owner = await member(center)
    await call(owner, "type_create", name="Key", fields=[KEY])
    card = await make(owner, "card_create", type="Key", values={"key": "marker"})
    await call(owner, "card_field", asset=card, field="key", value=None)
    with pytest.raises(Invalid, match="no secret"):
        await copy(owner, card)
