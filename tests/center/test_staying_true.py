"""Superseding, dates, rivals and weak matches, at the dispatcher."""

import pytest
from msgspec import structs

from center.access.caller import Author
from center.access.rights import Right
from center.errors import Forbidden, Invalid, NotFound
from center.history.restoring import Reapply, Undo
from center.memory.remembering import Remember
from center.memory.review import Settle
from center.search.operations import Search
from center.vault.assets import Put, Read
from center.vault.content import Fields
from center.vault.listing import List
from mcp_tools.vault.backend import VaultTools
from tests.support import needs
from tests.support.center import center_in, user_of
from tests.support.vaults import as_owner, inside, revisions_of, signing_as

pytest_plugins = ["tests.support.center", "tests.support.postgres", "tests.support.vaults"]

OTHERS = [
    "Ivo plays chess on Sundays",
    "Ivo's sister is a pilot",
    "Ivo cannot stand coriander",
    "Ivo keeps bees on the roof",
    "Ivo reads crime novels",
]


async def remember(user, body, supersedes=(), **fields):
    user.center.store.clock.advance(1)
    return await user.run(Remember(Fields(body=body, **fields), tuple(supersedes)))


async def saved(user, body, *supersedes, **fields):
    return (await remember(user, body, supersedes, **fields)).memory.id


@pytest.fixture
async def reader(tmp_path):
    """With the default model, in a vault where most notes name one person."""
    async with center_in(tmp_path, MEMORIES_EMBEDDING_MODEL=needs.model()) as center:
        user = await user_of(center)
        for note in OTHERS:
            await saved(user, note)
        yield user


async def test_a_match_on_an_outdated_memory_leads_to_the_last_in_its_line(assistant):
    porto = await saved(assistant, "Lives in Porto")
    ghent = await saved(assistant, "Moved to Ghent", porto)
    oslo = await saved(assistant, "Settled in Oslo", ghent)
    assert await assistant.find("Porto") == await assistant.find("Ghent Oslo") == [oslo]
    [past] = (await assistant.run(Search("Porto", include_outdated=True))).results
    assert (past.id, past.superseded_by) == (porto, ghent)
    assert past.written_at < past.superseded_at
    assert [each.id for each in (await assistant.run(List(without_outdated=True))).assets] == [oslo]


async def test_restore_undo_and_the_reverse_claim_each_take_the_mark_off(owner, assistant):
    porto = await owner.save("Lives in Porto")
    [first] = await revisions_of(owner, porto)
    ghent = await saved(assistant, "Moved to Ghent", porto)
    await owner.run(Undo(0, "connection-1"))
    assert await owner.find("Porto Ghent") == [porto]
    ghent = await saved(assistant, "Moved to Ghent", porto)
    await owner.run(Reapply(porto, first))
    assert await owner.find("Porto") == [porto]
    await owner.run(Put(Fields(), ghent, supersedes=(porto,)))
    await owner.run(Put(Fields(), porto, supersedes=(ghent,)))
    assert await owner.find("Porto Ghent") == [porto]


async def test_a_save_that_cannot_supersede_saves_nothing(owner, assistant):
    shown, hidden = await owner.save("tea"), await owner.save("diary", private=True)
    with pytest.raises(NotFound):
        await saved(assistant, "coffee", shown, hidden)
    with pytest.raises(Forbidden, match="read"):
        await saved(assistant.holding(Right.WRITE), "coffee", shown)
    with pytest.raises(Invalid, match="itself"):
        await assistant.run(Put(Fields(), shown, supersedes=(shown,)))
    assert await assistant.find("tea coffee") == [shown]


async def test_a_fact_that_holds_again_is_no_duplicate_of_its_outdated_self(assistant):
    porto = await saved(assistant, "Lives in Porto")
    ghent = await saved(assistant, "Lives in Ghent", porto)
    again = await saved(assistant, "Lives in Porto", ghent)
    assert again != porto and await assistant.find("lives") == [again]


async def test_a_repeated_save_keeps_what_it_adds(assistant):
    asset = await saved(assistant, "Allergic to nuts", tags=("Food",))
    again = await remember(assistant, "Allergic to nuts", tags=("food", "health"), pinned=True)
    assert (again.duplicate, again.memory.id) == (True, asset)
    assert (again.memory.tags, again.memory.pinned) == (("Food", "health"), True)


async def test_a_memory_is_found_by_its_date_and_type_until_it_expires(assistant):
    store = assistant.center.store
    dentist = await saved(assistant, "A visit", date="2031-08-18", expires=store.now() + 10)
    other = await saved(assistant, "A visit", date="2031-09", category="Plan")
    for about, expected in [("2031-08", [dentist]), ("2031-09-30/2032", [other]), ("2030", [])]:
        assert await assistant.find("visit", about=about) == expected
    assert await assistant.find("visit", category="plan") == [other]
    assert await assistant.find("visit", category="fact") == [dentist]
    store.clock.advance(10)
    assert await assistant.find("visit") == [other]
    assert len(await assistant.find("visit", include_outdated=True)) == 2


@pytest.mark.parametrize("date", ["next Tuesday", "2031-13", "2031-02-30", "0000", "18/08/2031"])
async def test_a_date_must_be_absolute(user, date):
    with pytest.raises(Invalid, match="absolute date"):
        await saved(user, "A visit", date=date)


async def test_tagging_makes_a_text_neither_new_nor_the_taggers(assistant):
    old, new = await saved(assistant, "dentist on Tuesday"), await saved(assistant, "tea")
    before, tagger = await assistant.run(Read(old)), signing_as(assistant, Author("tagger"))
    assistant.center.store.clock.advance(1000)
    await tagger.run(Put(Fields(tags=("health",), pinned=True), old))
    after = await assistant.run(Read(old))
    assert (after.written_at, after.written_by) == (before.updated_at, before.author)
    assert await assistant.find("dentist", since=before.updated_at + 1) == []
    page = await assistant.run(List(1, by_text_time=True))
    rest = await assistant.run(List(1, page.next, by_text_time=True))
    assert [each.id for each in page.assets + rest.assets] == [new, old]
    await as_owner(tagger).save("dentist on Friday", old)
    assert (await assistant.run(Read(old))).written_at == after.updated_at


async def test_without_a_model_the_later_of_two_like_worded_facts_is_first(user):
    porto = await saved(user, "Ivo lives in Porto")
    ghent = await remember(user, "Ivo moved to Ghent last month and lives there now")
    assert [each.id for each in ghent.similar] == [porto]
    await user.run(Put(Fields(pinned=True), porto))
    hits = (await user.run(Search("where does Ivo live"))).results
    assert [(h.id, h.possibly_outdated_by) for h in hits] == [
        (ghent.memory.id, ""),
        (porto, ghent.memory.id),
    ]


async def test_a_change_is_noticed_in_another_language_and_hides_nothing(reader):
    old = await saved(reader, "Ivo lives in Porto")
    new = await remember(reader, "Ivo 搬到根特了")
    assert new.similar[0].id == old
    assert (await remember(reader, "The invoice template is in the shared folder")).similar == []
    found = await reader.find("Where does Ivo live?")
    assert found.index(new.memory.id) < found.index(old)


async def test_two_memories_that_were_judged_distinct_are_no_rivals(user):
    nuts, bees = [await saved(user, f"Ivo is allergic to {what}") for what in ("nuts", "bees")]
    assert (await user.run(Search("allergic"))).results[1].possibly_outdated_by == bees

    async def judge(vault):
        head = await vault.head(nuts)
        await vault.save(structs.replace(head.content, distinct_from=(bees,)), head)

    await inside(user, judge)
    hits = (await user.run(Search("allergic"))).results
    assert [hit.possibly_outdated_by for hit in hits] == ["", ""]


@pytest.mark.parametrize("effort", ["exact", "quick", "thorough"])
async def test_the_persons_name_is_no_evidence(reader, effort):
    unanswered = await reader.run(Search("What is Ivo's blood group?", effort=effort))
    assert unanswered.weak and unanswered.results
    assert not (await reader.run(Search("When does Ivo play chess?", effort=effort))).weak


async def test_an_exact_code_is_a_good_match_though_it_means_nothing(reader):
    await saved(reader, "Order QX-77812 was refunded")
    assert not (await reader.run(Search("QX-77812"))).weak


async def test_a_successor_takes_over_the_project_and_type_that_it_does_not_name(user):
    old = await saved(user, "Tabs", project="shop", category="preference")
    new = (await remember(user, "Spaces", [old])).memory
    assert (new.project, new.category) == ("shop", "preference")
    with pytest.raises(Invalid, match="expired already"):
        await saved(user, "Either", new.id, expires=1)


async def test_an_outdated_memory_stays_so_when_it_supersedes_an_older_one(user):
    porto, ghent = await saved(user, "Porto"), await saved(user, "Ghent")
    oslo = await saved(user, "Oslo", ghent)
    await user.run(Put(Fields(), ghent, supersedes=(porto,)))
    assert await user.find("Porto Ghent") == [oslo]


async def test_undoing_a_successor_frees_a_fact_that_was_tagged_since(owner, assistant):
    porto = await owner.save("Lives in Porto")
    await saved(assistant, "Moved to Ghent", porto)
    await owner.run(Put(Fields(tags=("home",)), porto))
    await owner.run(Undo(0, "connection-1"))
    assert await owner.find("Porto Ghent") == [porto]


async def test_a_fact_that_changes_back_comes_first_again(user):
    tools = VaultTools(user.center.dispatcher, None)
    for city in ("Porto", "Ghent", "Porto"):
        await tools.call(user.caller, "memory_save", {"content": f"Ivo lives in {city}"})
    hits = (await user.run(Search("lives"))).results
    assert [(hit.body[-5:], bool(hit.possibly_outdated_by)) for hit in hits] == [
        ("Porto", False),
        ("Ghent", True),
    ]


async def test_the_memory_that_a_review_keeps_takes_the_pin(user):
    old, new = await saved(user, "Takes 5 mg", pinned=True), await saved(user, "Takes 10 mg")
    await user.run(Settle(new, old, "keep_newer"))
    assert (await user.run(Read(new))).pinned
