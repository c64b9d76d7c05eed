"""An imported note's page shows its properties apart from its text."""


async def test_properties_after_the_text_are_shown_as_properties(join):
    member = await join()
    note = await member.note("Rule: be kind\n\n---\nby: Ann", title="Note", source="a/Note.md")
    page = (await member.get(f"/app/memories/{note.asset}")).text
    assert "<dt>by</dt><dd>Ann</dd></dl><p>Rule: be kind</p>" in page
