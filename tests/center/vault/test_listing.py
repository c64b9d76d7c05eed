import pytest

from center.errors import NotFound, TooLarge
from center.history.purging import Purge
from center.search.operations import Facets, Retrieve
from center.vault.assets import Delete, ReadMany
from center.vault.listing import Graph, List
from tests.support.vaults import encoded

pytest_plugins = ["tests.support.center", "tests.support.postgres", "tests.support.vaults"]


async def listed(user, **filters):
    return [each.id for each in (await user.run(List(**filters))).assets]


async def drawn(user, **fields):
    graph = await user.run(Graph(**fields))
    return {node.id for node in graph.nodes}, {(edge.source, edge.target) for edge in graph.edges}


async def test_a_listing_is_filtered_before_its_limit(owner, assistant):
    store = owner.center.store
    start = store.now()
    old = await assistant.save("a", project="My App", tags=("Food", "100%"), category="Fact")
    store.clock.advance(10)
    card = await owner.save("b", kind="card", tags=("food",), pinned=True)
    store.clock.advance(10)
    new = await owner.save("c")
    for filters, expected in [
        ({}, [new]),
        ({"kind": "card"}, [card]),
        ({"project": "my_app"}, [old]),
        ({"project": "my"}, []),
        ({"project": "--"}, []),
        ({"tags": ("FOOD",)}, [card]),
        ({"tags": ("food", "100%")}, [old]),
        ({"tags": ("%",)}, []),
        ({"category": "fact"}, [old]),
        ({"pinned": True}, [card]),
        ({"writer": "connection-1"}, [old]),
        ({"until": start}, [old]),
        ({"since": start + 10, "until": start + 19}, [card]),
        ({"since": start + 21}, []),
        ({"cursor": "999999999999-999999999999999999"}, [new]),
    ]:
        assert await listed(owner, limit=1, **filters) == expected, filters


@pytest.mark.parametrize(("limit", "page_bytes"), [(2, 10**6), (100, 200)])
async def test_pages_hold_each_asset_once_while_others_are_added(
    owner, monkeypatch, limit, page_bytes
):
    monkeypatch.setattr("center.vault.ledger.PAGE_BYTES", page_bytes)
    saved = [await owner.save(f"note {n}") for n in range(6)]
    pages = [await owner.run(List(limit))]
    while pages[-1].next:
        await owner.save("added meanwhile")
        pages.append(await owner.run(List(limit, pages[-1].next)))
    assert len(pages) >= 3
    assert [each.id for page in pages for each in page.assets] == saved[::-1]


async def test_the_trash_holds_what_can_be_brought_back(owner, assistant):
    kept, deleted, purged = [await owner.save("tea") for _ in range(3)]
    hidden = await owner.save("tea", private=True)
    for operation in (Delete(deleted), Delete(hidden), Purge(purged)):
        await owner.run(operation)
    assert await listed(owner) == [kept]
    assert await listed(owner, deleted=True) == [hidden, deleted]
    assert await listed(assistant, deleted=True) == [deleted]


async def test_what_is_not_ordinary_is_summarised_or_absent(owner, assistant):
    note = await owner.save("tea")
    await owner.save("quokka", private=True, tags=("quokka",), project="quokka")
    await owner.save(encoded(b"quokka"), kind="file", title="file")
    listing = await owner.run(List())
    assert [each.body for each in listing.assets] == [None, None, "tea"]
    assert "quokka" not in repr(listing)
    page = await assistant.run(List(limit=1))
    assert ([each.id for each in page.assets], page.next) == ([note], None)


async def test_an_id_that_is_asked_for_twice_is_read_once(owner):
    one, two = await owner.save("one"), await owner.save("two")
    read = await owner.run(ReadMany((two, one, "missing", two)))
    assert [each.id for each in read.assets] == [two, one]


async def test_the_graph_follows_links_both_ways_but_never_through_what_is_hidden(owner, assistant):
    far = await owner.save("far")
    hidden = await owner.save("hidden", private=True, links=(far,))
    near = await owner.save("near", links=(hidden,))
    start = await owner.save("start", links=(near,))
    await owner.save("alone")
    chain = {(start, near), (near, hidden), (hidden, far)}
    assert await drawn(owner) == ({start, near, hidden, far}, chain)
    assert await drawn(owner, asset=start, depth=3) == await drawn(owner)
    assert (await drawn(owner, asset=near))[0] == {start, near, hidden}
    assert await drawn(assistant, asset=start, depth=5) == ({start, near}, {(start, near)})
    assert (await owner.run(Graph(limit=2))).truncated
    with pytest.raises(NotFound):
        await assistant.run(Graph(hidden))
    await owner.run(Delete(near))
    assert await drawn(owner, asset=start, depth=5) == ({start}, set())


@pytest.mark.parametrize("budget", [100, 500, 100_000])
async def test_retrieved_passages_fit_the_budget(owner, budget):
    for _ in range(3):
        await owner.save("filler words. " * 100 + "The key is under the flowerpot.")
    found = await owner.run(Retrieve("flowerpot", budget))
    assert found.passages and all("flowerpot" in each.text for each in found.passages)
    assert sum(len(each.text) for each in found.passages) <= budget
    assert found.truncated == (budget < 100_000)


async def test_facets_count_only_ordinary_content_that_is_there(owner):
    await owner.save("a", project="app", tags=("food", "hot"))
    await owner.save("b", project="app", tags=("food",))
    await owner.save("c", project="diary", tags=("food",), private=True)
    gone = await owner.save("d", project="gone")
    assert "gone" in (await owner.run(Facets())).projects
    await owner.run(Delete(gone))
    names = await owner.run(Facets())
    assert (names.projects, names.tags) == ({"app": 2}, {"food": 2, "hot": 1})


async def test_reading_many_large_notes_at_once_is_refused(assistant, monkeypatch):
    monkeypatch.setattr("center.vault.vault.MAX_BYTES_AT_ONCE", 2**20)
    ids = tuple([await assistant.save(letter * 600_000) for letter in "ab"])
    assert len((await assistant.run(ReadMany(ids[:1]))).assets) == 1
    with pytest.raises(TooLarge, match=r"over 1 MiB\. Ask for fewer"):
        await assistant.run(ReadMany(ids))
