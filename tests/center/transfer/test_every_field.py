"""Every stored field goes through an export and an import, or is listed here with the reason."""

import pytest
from msgspec import structs

from center.access.caller import Author
from center.access.rights import Right
from center.personas.archives import ARCHIVE_FORM
from center.transfer.operations import Export, Import
from center.vault.assets import Read
from center.vault.content import Content
from center.vault.writing import Draft
from tests.center.transfer.test_outdated import through_jsonl, through_markdown
from tests.support.center import ORDINARY, user_of
from tests.support.vaults import inside

pytest_plugins = ["tests.support.center"]
ALL = ORDINARY | Right.SECRETS | Right.ALLOW_ALL
STAY_BEHIND = {
    "secret_refs": "Credentials are not exported.",
    "protected": "Nor are profiles.",
    "shelf": "A shelf's records travel as parts.",
    "imported": "It is a digest under one vault's key.",
}
TIMES = {"created_at": 5, "updated_at": 9}
STORED = {
    "note": Content(
        "Tea",
        "Green",
        tags=("drink",),
        source="Tea.md",
        aliases=("Cha",),
        notes="Hot",
        category="fact",
        project="home",
        files=("pot.py",),
        pinned=True,
        private=True,
        links=("file",),
        allowed_hosts=("a.test",),
        imported_from="Notes",
        date="2024-03",
        expires=77,
        superseded_by="card",
        superseded_at=8,
        distinct_from=("file",),
        written_at=7,
        written_by=Author("ada", "connection", client="Claude"),
        **TIMES,
    ),
    "file": Content("a.bin", kind="file", size=2, **TIMES),
    "sealed": Content("Sealed", "AAAA", "card", e2e=True, **TIMES),
    "card": Content(
        "Book", "a: 1", "card", form="typed", data={"values": {"a": 1}}, card_type="t", **TIMES
    ),
    "archive": Content("Old", "Chat", "card", form=ARCHIVE_FORM, holder="card", **TIMES),
}


def test_each_stored_field_has_a_sample_or_a_reason_to_stay_behind():
    sampled = {
        name
        for name in Content.__struct_fields__
        if any(getattr(each, name) != getattr(Content(), name) for each in STORED.values())
    }
    assert sampled == set(Content.__struct_fields__) - STAY_BEHIND.keys()


@pytest.mark.parametrize("carried", [through_jsonl, through_markdown])
async def test_every_field_arrives(user, carried):
    owner, other = user.holding(ALL), await user_of(user.center, "other", ALL, Author("bob"))
    drafts = [
        (Draft(content, data=b"\xff\0" if content.size else None, asset=asset), None)
        for asset, content in STORED.items()
    ]
    await inside(owner, lambda vault: vault.save_all(drafts))
    records = carried((await owner.run(Export(origins=True))).records)
    outcomes = (await other.run(Import(records))).outcomes
    assert [each.result for each in outcomes] == ["added"] * len(STORED), outcomes
    for asset in STORED:
        sent, got = [structs.asdict(await each.run(Read(asset))) for each in (owner, other)]
        for name in set(Content.__struct_fields__) - {"imported", "written_by"}:
            assert got[name] == sent[name], name
    # The name is shown as a claim, and the connection and the person are not taken on trust.
    assert (await other.run(Read("note"))).written_by == Author("bob", client="Claude (imported)")
    again = (await other.run(Export(origins=True))).records
    assert sorted(again, key=str) == sorted(records, key=str)
    assert {each.result for each in (await owner.run(Import(records))).outcomes} == {"unchanged"}


async def test_an_edit_in_an_export_is_not_put_down_to_the_first_writer(user):
    asset = await user.save("Tea")
    [record] = (await user.run(Export(origins=True))).records
    editor = await user_of(user.center, author=Author("editor"))
    await editor.run(Import((structs.replace(record, body="Coffee"),)))
    assert (await user.run(Read(asset))).written_by == Author("editor")


async def test_an_export_says_which_vault_it_is_of_and_how_much_it_sees(user):
    callers = (user.holding(ALL), user, await user_of(user.center, "other"))
    whole, public, other = [(await each.run(Export())).view for each in callers]
    assert whole.vault == public.vault != other.vault
    assert whole.covers(public) and not public.covers(whole)
