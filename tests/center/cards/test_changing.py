"""Changing cards, types and profiles, with a card's text and its data in step."""

import pytest

from center.errors import Conflict, Forbidden, Invalid, NotFound
from mcp_tools.vault.backend import VaultTools
from tests.center.credentials.calls import call, copy, make, member
from tests.support.samples import SECRET as SEED

pytest_plugins = ["tests.support.center"]

FIELDS = [{"name": "phone"}, {"name": "age", "kind": "number"}, {"name": "key", "kind": "secret"}]


@pytest.fixture
async def owner(center):
    owner = await member(center)
    await call(owner, "type_create", name="Contact", fields=FIELDS)
    return owner


async def contact(owner, **values):
    return await make(owner, "card_create", type="Contact", values=values)


async def body(user, card):
    return (await call(user, "read", asset=card))["body"]


async def values(user, card):
    fields = (await call(user, "card_fields", asset=card))["fields"]
    return {field["name"]: field["value"] for field in fields if field["value"] is not None}


async def test_a_put_cannot_take_a_cards_data_out_of_its_text(owner):
    template = await make(owner, "workflow_template_card", title="Tea", steps=["Boil"])
    for card in (
        await contact(owner, phone="111"),
        await make(owner, "brain_card", title="Move", abstract="In May."),
        await make(owner, "workflow_card", template=template),
        template,
    ):
        generated = await body(owner, card)
        for _ in range(2):
            await owner.save("Mine", card)
            assert await body(owner, card) == f"Mine\n\n{generated}"


async def test_an_assistant_that_corrects_a_fields_line_changes_the_field(center, owner, user):
    card, tools = await contact(owner, phone="111", age=3), VaultTools(center.dispatcher, None)

    async def update(text):
        return await tools.call(user.caller, "memory_update", {"id": card, "content": text})

    await update("Met in May\nphone: 222\nage: 3")
    assert await values(owner, card) == {"phone": "222", "age": 3}
    assert await body(owner, card) == "phone: 222\nage: 3\n\nMet in May"
    await update("age: 4\nphone: 333")
    assert await body(owner, card) == "phone: 333\nage: 4"
    assert "put back" in (await update("Moved away")).structured_content["hint"]
    assert await body(owner, card) == "Moved away\n\nphone: 333\nage: 4"


async def test_an_update_changes_fields_and_text_at_once_or_not_at_all(owner):
    card = await contact(owner, phone="111", age=3)
    change = {"asset": card, "content": {"title": "Ada", "body": "Mine"}}
    with pytest.raises(Invalid, match="a number"):
        await call(owner, "card_update", values={"phone": "222", "age": "old"}, **change)
    assert await body(owner, card) == "phone: 111\nage: 3"
    await call(owner, "card_update", values={"phone": "222", "age": None}, **change)
    assert await body(owner, card) == "phone: 222\n\nMine"
    with pytest.raises(Invalid, match="has no `abstract`"):
        await call(owner, "card_update", asset=card, abstract="Tea")
    with pytest.raises(Invalid, match="not a typed card"):
        await call(owner, "card_update", asset=await owner.save("tea"))


async def test_a_renamed_field_keeps_its_values_and_secrets(owner, user):
    card = await contact(owner, phone="111", age=3, key="k-1")
    fields = [FIELDS[2] | {"name": "phone"}, {"name": "key"}]
    swap = {"type": "Contact", "fields": fields, "renamed": {"phone": "key", "key": "phone"}}
    with pytest.raises(Forbidden):
        await call(user, "type_update", **swap)
    await call(owner, "type_update", **swap)
    assert await values(owner, card) == {"phone": "********", "key": "111", "age": 3}
    assert await copy(owner, card, field="phone") == "k-1"
    assert await body(owner, card) == "key: 111\nage: 3"


async def test_a_rename_that_would_lose_a_value_or_change_its_kind_is_refused(owner):
    card = await contact(owner, phone="111", age=3)
    for fields, renamed, error in [
        ([{"name": "age"}], {"phone": "age"}, Conflict),
        ([{"name": "tel", "kind": "number"}], {"phone": "tel"}, Conflict),
        ([{"name": "tel"}], {"phone": "tel", "age": "tel"}, Invalid),
        ([{"name": "tel"}], {"fax": "tel"}, Invalid),
        ([{"name": "tel"}], {"phone": "fax"}, Invalid),
    ]:
        with pytest.raises(error):
            await call(owner, "type_update", type="Contact", fields=fields, renamed=renamed)
    assert await values(owner, card) == {"phone": "111", "age": 3}


async def test_an_optional_secret_is_removed_and_a_required_one_is_not(owner):
    login = await make(owner, "login_card", title="Bank", password="p", otp=SEED)
    seed = (await call(owner, "credential_show", asset=login))["secrets"]["otp"]
    holder = (await call(owner, "credential_show", asset=seed))["held_by"]
    assert holder == {"asset": login, "title": "Bank", "field": "otp"}
    for refused in ({"remove": ["password"]}, {"remove": ["otp"], "otp": SEED}):
        with pytest.raises(Invalid):
            await call(owner, "login_card", asset=login, **refused)
    await call(owner, "login_card", asset=login, remove=["otp"], with_credentials=True)
    assert await body(owner, login) == "password: (secret)"
    with pytest.raises(NotFound):
        await copy(owner, seed)
