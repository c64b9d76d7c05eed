"""Changing cards and their types in the web app."""

import pytest

from tests.support.browser import form_on

PEM = "-----BEGIN KEY-----\nAAAA\nBBBB\n-----END KEY-----\n"
FIELDS = [{"name": "phone"}, {"name": "age", "kind": "number"}, {"name": "key", "kind": "secret"}]


@pytest.fixture
async def member(join):
    member = await join("rwd")
    await member.run("type_create", name="Contact", fields=FIELDS)
    return member


async def contact(member, title="Ada", **values):
    return (await member.run("card_create", type="Contact", title=title, values=values)).asset


async def editor(member, card):
    return await member.get(f"/app/memories/{card}/edit")


async def save(member, form, **changes):
    return await member.browser.submit(form, form.url.path, **changes)


async def body(member, card):
    return (await member.run("read", asset=card)).body


async def save_type(member, form, kind=("text", "number", "secret", "text"), **changes):
    """The browser of these tests sends no select by itself."""
    return await save(member, form, kind=list(kind), **changes)


async def type_editor(member):
    return await member.get(f"/app/types/{(await member.run('type_list')).types[0].id}/edit")


async def test_edit_changes_the_fields_and_assistants_read_the_same(member):
    card = await contact(member, phone="111", age=3)
    form = await editor(member, card)
    assert "phone: 111" not in form.text
    assert "Nothing was changed" in (await save(member, form)).text
    page = await save(
        member, form, body="Mine", tags="饮食，健康", **{"value:phone": "222", "value:age": ""}
    )
    assert ">222<" in page.text and "#健康" in page.text
    assert await body(member, card) == "phone: 222\n\nMine"


async def test_two_editors_keep_each_others_fields_and_hear_of_a_clash(member):
    card = await contact(member, phone="111", age=3)
    form = await editor(member, card)
    await save(member, form, private="on", **{"value:age": "4"})
    await save(member, form, **{"value:phone": "222"})
    clash = await save(member, form, **{"value:phone": "333"})
    assert clash.status_code == 409 and "222" in clash.text and 'value="333"' in clash.text
    await save(member, clash)
    stored = await member.run("read", asset=card)
    assert (stored.body, stored.private) == ("phone: 333\nage: 4", True)


async def test_a_link_typed_in_a_cards_text_is_a_link(member):
    note, card = await member.note(title="Tea"), await contact(member, phone="111")
    await save(member, await editor(member, card), body="Likes [[Tea]]")
    assert (await member.run("read", asset=card)).links == (note.asset,)


async def test_a_refused_edit_keeps_what_was_typed(member):
    card = await contact(member, age=3)
    refused = await save(member, await editor(member, card), title="Bo", **{"value:age": "old"})
    assert refused.status_code == 400 and 'value="Bo"' in refused.text
    await save(member, refused, **{"value:age": "4"})
    assert (await member.run("read", asset=card)).title == "Bo"


async def test_hubs_templates_and_workflows_are_edited_by_their_data(member):
    hub = (await member.run("brain_card", title="Move", abstract="In May.")).asset
    await save(member, await editor(member, hub), abstract="In June.")
    assert (await member.run("brain_resolve", asset=hub)).abstract == "In June."
    template = (await member.run("workflow_template_card", title="Tea", steps=["Boil"])).asset
    await save(member, await editor(member, template), steps="Boil\r\n\r\nPour")
    workflow = (await member.run("workflow_card", template=template)).asset
    await save(member, await editor(member, workflow), **{"status:2": "done", "note:2": "Hot"})
    await member.run("workflow_step", asset=workflow, step=1, status="skipped")
    assert await body(member, workflow) == "1. [skipped] Boil\n2. [done] Pour: Hot"


async def test_a_secret_field_keeps_its_line_breaks_and_can_be_removed(member):
    [card_type], sent = (await member.run("type_list")).types, PEM.replace("\n", "\r\n")
    blank = await member.get(f"/app/types/{card_type.id}/card")
    page = await save(member, blank, value=["", "", sent])
    assert "hidden from assistants" in blank.text and "hidden from assistants" in page.text
    card = page.url.path.split("/")[3]
    assert (await member.run("credential_copy", asset=card)).secret == PEM
    for typed, stored in [("one line\r\n", "one line"), (sent, PEM), ("", PEM)]:
        await save(member, await editor(member, card), **{"secret:key": typed})
        assert (await member.run("credential_copy", asset=card)).secret == stored
    page = await save(member, await editor(member, card), remove="secret:key")
    assert "in the trash" in page.text and "Reveal" not in page.text


async def test_a_value_that_no_longer_fits_its_field_is_not_blanked(member):
    card = await contact(member, phone="call me")
    for fields in (FIELDS[1:], [{"name": "phone", "kind": "number"}]):
        await member.run("type_update", type="Contact", fields=fields)
        assert 'type="text" name="value:phone" value="call me"' in (await editor(member, card)).text


async def test_a_types_fields_are_renamed_moved_added_and_removed(member):
    card = await contact(member, phone="111", age=3)
    form = await type_editor(member)
    form = await save_type(member, form, name="Person", field=["tel", "age", "key", "city"], up="3")
    form = await save_type(member, form, ["text", "number", "text", "secret"], drop="1")
    page = await save_type(member, form, ["text", "text", "secret"])
    assert "Cards keep their values for: age." in page.text
    shown = await member.run("card_fields", asset=card)
    assert shown.type == "Person"
    pairs = [(field.name, field.value) for field in shown.fields]
    assert pairs == [("tel", "111"), ("city", None), ("key", None), ("age", 3)]
    await save(member, await editor(member, card), **{"value:age": ""})
    assert await body(member, card) == "tel: 111"


async def test_two_editors_of_a_type_keep_each_others_changes(member):
    form = await type_editor(member)
    await save_type(member, form, field=["tel", "age", "key", ""])
    await save_type(member, form, description="People")
    clash = await save_type(member, form, field=["phone", "years", "key", ""])
    assert clash.status_code == 409 and "tel, age, key" in clash.text
    assert form_on(clash, clash.url.path).fields["description"] == ["People"]
    [card_type] = (await member.run("type_list")).types
    assert (card_type.description, card_type.fields[0].name) == ("People", "tel")


async def test_cards_are_searched_counted_and_listed_without_secrets(member):
    await contact(member, "Ada", phone="111")
    await contact(member, "Bo", phone="222", key="k")
    await member.run("login_card", title="Bank", password="p")
    other = await member.run("type_create", name="Other", fields=FIELDS)
    listing = (await member.get("/app/cards")).text
    assert "2 items" in listing and "Bank" not in listing
    found = (await member.get("/app/cards?q=111")).text
    assert ">Ada<" in found and ">Bo<" not in found
    assert "No card matches" in (await member.get(f"/app/cards?type={other.asset}")).text


async def test_one_field_is_saved_beside_other_changes_and_a_clash_is_named(member):
    card = await contact(member, phone="111", age=3, key="first")
    phone, age, key = (f"/app/cards/{card}/field?name={name}" for name in ("phone", "age", "key"))
    forms = {path: await member.get(path) for path in (phone, age, key)}
    await member.run("card_field", asset=card, field="phone", value="222")
    assert (await member.browser.submit(forms[age], age, value="4")).status_code == 200
    assert (await member.browser.submit(forms[key], key, value="second")).status_code == 200
    clash = await member.browser.submit(forms[key], key, value="third")
    assert clash.status_code == 409 and "Replaced" in clash.text
    clash = await member.browser.submit(forms[phone], phone, value="333")
    assert clash.status_code == 409 and ">222<" in clash.text and 'value="333"' in clash.text
    await member.browser.submit(clash, phone)
    assert {"phone: 333", "age: 4"} <= set((await body(member, card)).splitlines())
