"""Long notes are read in parts, and hold up nobody."""

import asyncio
import threading
import tracemalloc

import pytest

from center.access.scopes import Scope
from center.history.purging import Purge
from center.links.names import Entry, Names
from center.links.operations import FindLinks
from center.search.embedder import Embedder, chunks
from center.search.fair_turns import FairTurns
from center.search.finding import Find
from center.search.operations import Retrieve, Search
from center.vault.content import Content
from center.vault.listing import List
from mcp_tools.vault.backend import VaultTools
from tests.support import needs
from tests.support.center import center_in, on_disk, user_of

pytest_plugins = ["tests.support.center"]

FILLER, KEY = "The ledger was reconciled again. ", "The spare key is under the flowerpot. "


def hiding(fact, size):
    return FILLER * (size // len(FILLER) * 2 // 3) + fact + FILLER * (size // len(FILLER) // 3)


async def call(user, tool, **arguments):
    reply = await VaultTools(user.center.dispatcher, None).call(user.caller, tool, arguments)
    return reply.structured_content


@pytest.mark.parametrize("size", [20_000, 50_000, 1_200_000])
async def test_every_search_gives_the_passage_of_a_long_note(user, size):
    await user.save("Accounts\n" + hiding(KEY, size))
    recalled = await call(user, "memory_recall", query="spare keys", token_budget=1000)
    [found] = recalled["results"]
    assert KEY in found["content"] and found["title"] == "Accounts"
    assert found["truncated"] and recalled["truncated"]
    [found] = (await call(user, "memory_smart_search", query="spare keys"))["results"]
    assert KEY in found["snippet"]
    assert KEY in (await user.run(Find(query="spare keys"))).assets[0].body
    retrieved = await user.run(Retrieve("spare keys"))
    assert KEY in retrieved.passages[0].text and retrieved.truncated


@pytest.mark.parametrize(
    ("fact", "query"),
    [
        ("We stayed in Zürich. ", "zurich"),
        ("钥匙在花盆下面。", "花盆"),
        ("Ключи лежат под ковриком. ", "коврик"),
        ("She studies ponies. ", "pony"),
    ],
)
async def test_a_huge_note_is_skimmed_in_any_script(user, fact, query):
    await user.save(hiding(fact, 1_100_000), title=query)
    assert fact.strip() in (await user.run(Search(query))).results[0].snippet


async def test_a_note_that_fits_is_whole_and_so_is_a_programs_hit(user):
    fits, huge = hiding(KEY, 9000), hiding("Rex barks. ", 100_000)
    await user.save(fits)
    await user.save(huge)
    assert (await call(user, "memory_recall", query="flowerpot"))["results"][0]["content"] == fits
    [hit] = (await user.run(Search("Rex"))).results
    assert hit.body == huge and "Rex" in huge[hit.matched_at - 9 : hit.matched_at + 9]
    [part] = (await user.run(Search("Rex", max_body=2000))).results
    assert part.body == huge[part.body_start :][:2000]
    assert part.body_start + part.matched_at == hit.matched_at
    assert (await user.run(List())).assets[0].body == huge
    assert (await user.run(List(max_body=2000))).assets[0].body == huge[:2000]


async def test_reading_many_huge_notes_at_once_holds_about_one(user):
    size = 1_100_000
    for number in range(8):
        await user.save(f"flowerpot {number} " + "." * size)
    await user.find("flowerpot", max_body=1024)
    tracemalloc.start()
    try:
        await asyncio.gather(
            call(user, "memory_recall", query="flowerpot"),
            call(user, "memory_list"),
            call(user, "memory_context"),
            user.run(Find(query="flowerpot")),
            user.run(FindLinks(("flowerpot",))),
        )
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 7 * size


async def test_huge_notes_hide_neither_each_other_nor_older_ones_from_the_context(user):
    await user.save("Likes tea")
    for ending in ("first", "second"):
        await user.save("." * 4_300_000 + ending, title="Log")
    assert len((await call(user, "memory_context"))["recent"]) == 3


async def test_vaults_share_a_worker_by_the_work_done():
    done = []

    async def work_of(vault):
        for _ in range(10):
            done.append(vault)
            yield 100 if vault == "heavy" else 10

    turns = FairTurns(work_of, lambda: asyncio.sleep(0), lambda: None)
    turns.wake("heavy")
    turns.wake("light")
    while "heavy" in turns:
        await asyncio.sleep(0)
    assert done == ["heavy"] + ["light"] * 10 + ["heavy"] * 9


@pytest.mark.slow
async def test_a_new_fact_is_found_before_a_long_document_is_embedded(tmp_path):
    async with center_in(tmp_path, MEMORIES_EMBEDDING_MODEL=needs.model()) as center:
        user, neighbour = await user_of(center), await user_of(center, "neighbour")
        await user.save(FILLER * 30_000, category="document")
        await user.save(FILLER * 300)
        for each in (neighbour, user):
            asset = await each.save("Rex is our golden retriever")
            await center.embedder.settle_recent(each.caller.vault, 60)
            assert asset in await each.find("dog")
        assert on_disk(tmp_path, "SELECT count(*) FROM vectors") == [(2,)]
        assert center.embedder.backlog == 2


async def test_a_document_is_embedded_whole_in_stretches_unless_it_is_purged(user, tmp_path):
    np, read = pytest.importorskip("numpy"), []

    class Recorder:
        tag, whole = "recorder", np.zeros(1)

        def encode(self, text):
            read.append(text)
            return self

    text = " ".join(map(str, range(12_000)))
    await user.save(text, category="document")
    embedder, vault = Embedder(user.center.store, Recorder()), user.caller.vault
    embedder.wake(vault)
    await embedder.settle(vault)
    assert read == chunks(Content(body=text, category="document")) and len(read) > 128
    assert embedder.backlog == 0

    read.clear()
    purged = await user.save(text * 12, category="document")
    embedder.wake(vault)
    while not read:
        await asyncio.sleep(0)
    await user.holding(Scope.ALLOW_ALL.rights).run(Purge(purged))
    await embedder.settle(vault)
    assert len(read) < len(chunks(Content(body=text * 12, category="document")))
    stored = on_disk(tmp_path, "SELECT asset FROM vectors")
    assert len(stored) == 1 and (purged,) not in stored


async def test_a_note_that_grows_while_it_is_hurried_gets_its_vectors(user, tmp_path):
    np, began, go_on = pytest.importorskip("numpy"), threading.Event(), threading.Event()

    class Held:
        tag, whole, tokens = "held", np.zeros(1), ()

        def encode(self, text):
            began.set()
            go_on.wait(30)
            return self

    embedder, vault = Embedder(user.center.store, Held()), user.caller.vault
    user.center.dispatcher.listeners.append(embedder.hear)
    asset = await user.save("short")
    await asyncio.to_thread(began.wait, 30)
    await user.save("long " * 1000, asset)
    # Until the backlog has either passed the note by, or waits for the model to embed it.
    while vault in embedder._the_rest and not embedder._model_turn._waiters:
        await asyncio.sleep(0)
    go_on.set()
    await embedder.settle(vault)
    assert on_disk(tmp_path, "SELECT asset, sequence FROM vectors") == [(asset, 2)]


def test_the_link_index_knows_its_size():
    tracemalloc.start()
    try:
        names = Names()
        for number in range(3000):
            content = Content(f"Note number {number}", source=f"notes/Note {number}.md")
            names.add(Entry.of(f"{number:020}", content))
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert names.size == pytest.approx(held, rel=0.25)
    assert held < 3000 * 800


async def test_link_indexes_make_room_for_each_other(center):
    center.index_budget.most_bytes = 5000
    for number in range(8):
        user = await user_of(center, f"vault{number}")
        await user.save("Green", title="Tea")
        assert (await user.run(FindLinks(("Tea",)))).found
    assert 0 < center._links.bytes_held < center.index_budget.bytes_held <= 5000


async def test_a_save_need_not_wait_for_the_link_index(user, monkeypatch):
    monkeypatch.setattr("center.links.indexes._READ_IN_A_MOMENT", 2)
    tea, cup = await user.save("Green", title="Tea"), await user.save("Blue", title="Cup")
    asking = FindLinks(("Tea", "Cup"), await user.save("[[Tea]]", links=(tea,)), at_once=True)
    early = await user.run(asking)
    assert (early.partial, [each.id for each in early.found.values()]) == (True, [tea])
    assert user.center._links.bytes_held == 0
    await user.run(FindLinks(()))
    later = await user.run(asking)
    assert (later.partial, [each.id for each in later.found.values()]) == (False, [tea, cup])
