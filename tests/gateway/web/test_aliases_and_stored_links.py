"""What a note's page shows beside its text can be changed there too."""


async def test_aliases_are_edited_and_stay_if_the_form_has_none(join):
    member = await join()
    note = await member.note(title="Green tea", aliases=["cha, 茶", "sencha"])
    path = f"/app/memories/{note.asset}/edit"
    assert "cha, 茶\nsencha</textarea>" in (await member.get(path)).text

    async def saved(**fields):
        await member.post(path, body="green tea", revision=note.revision, **fields)
        return (await member.run("read", asset=note.asset)).aliases

    assert await saved(title="Tea") == ("cha, 茶", "sencha")
    assert await saved(title="Tea", aliases=" cha, 茶\r\n\r\nmatcha") == ("cha, 茶", "matcha")


async def test_only_a_link_that_is_not_in_the_text_has_a_button(join):
    member = await join()
    typed, stored = await member.note(title="Kettle"), await member.note(title="Cup")
    note = await member.note("Boil the [[Kettle]].", links=[typed.asset, stored.asset])
    path = f"/app/memories/{note.asset}"
    page = await member.get(path)
    assert page.text.count("Remove link") == 1
    assert "Links to (1)" in (await member.browser.submit(page, f"{path}/unlink")).text
    assert (await member.run("read", asset=note.asset)).links == (typed.asset,)
