"""Nothing that a fenced caller is told depends on another project."""

import secrets

import pytest

from center.access.fence import Fence, covers, tightest
from center.errors import Forbidden, Invalid, NotFound
from center.history.reading import History
from center.history.restoring import Redo, Undo, UndoList
from center.memory.remembering import Remember
from center.search.operations import Facets, Search
from center.transfer.operations import Export, Import
from center.transfer.record import Record
from center.vault.assets import Delete, Put, Read
from center.vault.content import Fields
from center.vault.listing import Graph, List
from tests.support.center import user_of
from tests.support.doors import within
from tests.support.samples import perform

pytest_plugins = ["tests.support.postgres", "tests.support.vaults"]


@pytest.fixture
def agent(assistant):
    return within(assistant, "shop", general=True)


def test_fences_compare_by_key_and_only_narrow():
    one, other = Fence.of(["My-Shop", "my shop", "blog"], True), Fence.of(["myshop", "diary"])
    assert tightest(one, other) == Fence(("My-Shop",)) and tightest(None, one) == one
    assert covers(one, one & other) and not covers(one, other) and not covers(one, None)
    for names in ([], ["--"], ["a\0"]):
        with pytest.raises(Invalid):
            Fence.of(names)


async def test_search_is_the_same_whatever_other_projects_hold(either_center):
    async def observed(others):
        user = await user_of(either_center, secrets.token_hex(8))
        for body in ("the deploy runs on Fridays", "tea is served daily", "deploy with care"):
            await user.save(body, project="shop", tags=("ops",))
            for text in others:
                await user.save(text, project="therapy", tags=("ops", "sad"))
        agent = within(user, "shop")
        found = [await agent.run(Search(q)) for q in ("deploy", "deplay", "tea daily", "anxiety")]
        saved = await agent.run(Remember(Fields(body="the deploy runs on Mondays")))
        hits = [(f.weak, [(hit.body, hit.score) for hit in f.results]) for f in found]
        return hits, saved.duplicate, [s.body for s in saved.similar], await agent.run(Facets())

    alone = await observed([])
    assert alone[0][1][1]
    assert await observed(["deplay anxiety tea", "the deploy runs on Mondays"]) == alone


async def test_a_save_goes_to_its_own_project_and_nowhere_else(assistant, agent):
    general, own = await assistant.save("be brief"), await agent.save("ship it")
    assert (await agent.run(Read(own))).project == "shop"
    assert (await agent.run(Remember(Fields(body="ship it")))).duplicate
    assert (await agent.run(Read(general))).body == "be brief"
    with pytest.raises(NotFound):
        await within(assistant, "shop").run(Read(general))
    with pytest.raises(Invalid, match="blog, shop"):
        await within(assistant, "shop", "blog").save("where?")
    for refused in (
        Put(Fields(body="x", project="therapy")),
        Put(Fields(project="therapy"), own),
        Put(Fields(project="shop"), general),
        Put(Fields(body="be long"), supersedes=(general,)),
        Delete(general),
    ):
        with pytest.raises(Forbidden):
            await agent.run(refused)


async def test_pages_and_cursors_show_no_gaps(assistant, agent):
    mine = []
    for number in range(3):
        await assistant.save("hidden", project="therapy")
        mine.append(await agent.run(Put(Fields(body=f"note {number}"))))
    await assistant.save("hidden", project="therapy")
    first = await agent.run(List(2))
    last = await agent.run(List(1, first.next))
    assert [a.id for a in first.assets + last.assets] == [w.asset for w in reversed(mine)]
    start = await agent.run(Export(2))
    end = await agent.run(Export(1, start.next))
    assert [r.id for r in start.records + end.records] == [w.asset for w in mine]
    assert last.next is end.next is None
    assert first.next.split("-")[1] == start.next == str(int(mine[1].revision[:14], 16))


async def test_ids_of_other_projects_are_hidden_and_survive_an_edit(assistant, agent):
    hidden = await assistant.save("hidden", project="therapy")
    own = await assistant.save("secret start", project="therapy")
    await assistant.save("ship it", own, project="shop", links=(hidden,))
    await assistant.run(Put(Fields(), hidden, supersedes=(own,)))
    for read in (Read(own), List(), Export(), Graph(), History(own)):
        assert not {hidden, "secret start"} & set(repr(await agent.run(read)).split("'"))
    assert await agent.find("ship") == []
    await agent.save("ship it now", own)
    stored = await assistant.run(Read(own))
    assert (stored.links, stored.superseded_by, stored.expires) == ((hidden,), hidden, 0)


async def test_an_import_cannot_tell_a_taken_id_from_a_free_one(assistant, agent):
    hidden = await assistant.save("hidden", project="therapy")
    await assistant.run(Import((Record(key="diary.md", body="hidden"),), project="therapy"))
    records = (
        Record(hidden, body="a", links=("free",)),
        Record("free", body="b"),
        Record(key="diary.md", body="c"),
    )
    added = (await agent.run(Import(records))).outcomes
    assets = (await agent.run(List())).assets
    assert [a.project for a in assets] == ["shop"] * len(added)
    assert not {hidden, "free"} & {a.id for a in assets}
    assert len((await agent.run(Graph())).edges) == 1
    await agent.run(Import(records))
    assert (await agent.run(List())).assets == assets
    assert (await assistant.run(Read(hidden))).body == "hidden"


async def test_undo_reaches_and_counts_only_its_own_project(assistant, agent):
    me = assistant.caller.author.connection
    await assistant.save("undone before the fence", project="therapy")
    await assistant.run(Undo(0, me))
    kept = [await assistant.save("hidden", project="therapy"), await assistant.save("general")]
    own = await agent.save("ship it")
    preview = await agent.run(Undo(0, me, dry_run=True))
    await assistant.save("more", project="therapy")
    assert await agent.run(Undo(0, me, dry_run=True)) == preview
    done = await agent.run(Undo(0, me, until=preview.sequence))
    assert [each.asset for each in done.reverted] == [own]
    assert [each.undo for each in (await agent.run(UndoList())).undos] == [done.undo]
    await agent.run(Redo(done.undo))
    for asset in (*kept, own):
        await assistant.run(Read(asset))


async def test_a_pasted_secret_is_stored_out_of_reach_of_every_fence(owner):
    write = {"op": "put", "content": {"body": "the key is elsewhere"}}
    fenced = within(owner, "shop", general=True)
    await perform(fenced, "move_secrets", {"write": write, "secrets": {"key": "hunter2hunter2"}})
    assert len((await owner.run(List(kind="credential"))).assets) == 1
    assert (await fenced.run(List(kind="credential"))).assets == []


async def test_a_cards_new_secret_leaves_the_project_that_the_card_left(owner):
    fenced = within(owner, "shop", "blog")
    card = await perform(fenced, "token_card", {"title": "CI", "token": "one", "project": "shop"})
    assert len((await fenced.run(List(kind="credential"))).assets) == 1
    await perform(owner, "token_card", {"asset": card["asset"], "token": "two", "project": "home"})
    assert (await fenced.run(List())).assets == []
