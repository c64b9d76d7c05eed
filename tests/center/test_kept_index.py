"""The search index that is kept in the database, and the memory that all indexes share."""

import asyncio
import base64
import random
import threading
import zlib
from array import array
from dataclasses import replace

import pytest
from sqlalchemy import delete, select, update

from center.access.fence import Fence
from center.access.locking import Unlock
from center.access.principal import OPERATOR
from center.access.scopes import Scope
from center.errors import Locked
from center.history.purging import Purge
from center.memory.remembering import Remember
from center.search.filter import Filter
from center.search.kept_parts import VERSION, KeptParts
from center.search.keyword_part import PartReader
from center.search.keywords import KeywordIndex
from center.search.operations import Search
from center.search.postings import Postings
from center.search.runs import hashes_of
from center.search.series import KeywordSeries
from center.search.text import terms_of
from center.search.vocabulary import Numbering
from center.store.tables import index_parts, revisions
from center.vault.assets import Delete
from center.vault.content import Content, Fields
from center.vault.ledger import Ledger
from tests.support import needs
from tests.support.center import PASSWORD, center_in, user_of

pytest_plugins = ["tests.support.center", "tests.support.postgres", "tests.support.vaults"]

WORDS = ["heron", "kettle", "lantern", "marmot", "nutmeg", "orchard", "pelican", "quiver"]
QUERIES = ["heron kettle", "lant", "mamrot", "orchard note3", "zebra"]
EVERYTHING = Scope.ALLOW_ALL.rights


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr("center.search.keyword_part._MAX_CHANGES", 4)
    monkeypatch.setattr("center.search.keeper.FEW_CHANGES", 2)


@pytest.fixture
def reads(monkeypatch):
    """Each stretch of the sequence that is read from the ledger."""
    stretches, read = [], PartReader.read

    async def recorded(self, ledger, after, until):
        part = await read(self, ledger, after, until)
        stretches.append((after, part.until))
        return part

    monkeypatch.setattr(PartReader, "read", recorded)
    return stretches


async def fill(user, count=12, **fields):
    chance = random.Random(0)
    texts = [f"note{n} {' '.join(chance.choices(WORDS, k=4))}" for n in range(count)]
    return [await user.save(text, **fields) for text in texts]


async def keep(center):
    """Let the keeper do all its work, and empty the memory as a restart does."""
    await center._indexes.settle()
    await center.sweep()
    await center._indexes.settle()
    center._indexes.drop_all()


async def answers(user):
    return [await user.run(Search(query)) for query in QUERIES]


async def kept_parts(user, fence=None):
    store, vault = user.center.store, user.caller.vault
    ledger = Ledger(store.database, vault, await store.vault_keys(store.database, vault))
    return KeptParts(ledger, KeywordSeries(ledger, fence))


async def spans(user, fence=None):
    return [(span.after, span.until) for span in await (await kept_parts(user, fence)).spans(999)]


async def keeps_word(user, word, fence=None):
    kept = await kept_parts(user, fence)
    parts = [await kept.open(span) for span in await kept.spans(999)]
    return any(
        word.encode() in part.terms.words or hashes_of([word]).tobytes() in part.terms.hashes
        for part in parts
    )


async def change(user, statement):
    async with user.center.store.write() as transaction:
        await transaction.execute(statement.filter_by(vault=user.caller.vault))


def behind(user, fence):
    return replace(user, caller=replace(user.caller, fence=fence))


async def test_a_kept_index_gives_the_same_answers_without_reading_a_note(owner, reads):
    await owner.find("heron")
    ids = await fill(owner, tags=("bird",), date="2024-05")
    await owner.save("heron heron", ids[1])
    await owner.run(Delete(ids[2]))
    await keep(owner.center)
    await change(owner, delete(index_parts))
    built = await answers(owner)
    await keep(owner.center)
    reads.clear()
    assert await answers(owner) == built
    assert not reads
    assert len(await owner.find("note5 note2 note1", tags=("bird",), about="2024", limit=99)) == 10
    new = await owner.save("zebra")
    assert (await owner.find("zebra"), reads) == ([new], [(14, 15)])


async def test_an_index_that_is_loaded_in_lots_gives_the_same_answers(owner, monkeypatch):
    ids = await fill(owner, 30)
    await owner.save("heron heron", ids[1])
    await owner.run(Delete(ids[2]))
    await keep(owner.center)
    whole = await answers(owner)
    owner.center._indexes.drop_all()
    monkeypatch.setattr("center.search.loading._LEAST_LOT", 8)
    monkeypatch.setattr("center.search.postings._MAX_JOINED", 0)
    assert await answers(owner) == whole
    [index] = owner.center._indexes._open.values()
    assert len(index.keywords.postings._runs) == 4
    assert sum(b"heron" in run.words for run in index.keywords.postings._runs) < 4


async def test_a_near_miss_follows_each_change_of_the_notes(owner):
    await fill(owner, 3)
    assert not await owner.find("photo") and not await owner.find("kubernets")
    asset = await owner.save("photography on kubernetes")
    assert await owner.find("photo") == await owner.find("kubernets") == [asset]
    await owner.run(Delete(asset))
    other = await owner.save("photons in kubernetas")
    assert await owner.find("photo") == await owner.find("kubernets") == [other]


async def test_a_search_that_is_given_up_spoils_no_later_one(owner, monkeypatch):
    await fill(owner, 3)
    await owner.find("heron")
    is_inside, may_end, correct = threading.Event(), threading.Event(), Postings.corrections

    def slowly(postings, term):
        found = correct(postings, term)
        is_inside.set()
        may_end.wait(5)
        return found

    monkeypatch.setattr("center.search.vault_index._WORTH_A_THREAD", 0)
    monkeypatch.setattr(Postings, "corrections", slowly)
    given_up = asyncio.create_task(owner.find("kuberentes"))
    await asyncio.to_thread(is_inside.wait, 5)
    given_up.cancel()
    asset = await owner.save("kubernetes cluster")
    catching_up = asyncio.create_task(owner.find("heron"))
    await asyncio.wait([catching_up], timeout=0.1)
    may_end.set()
    await catching_up
    await asyncio.sleep(0.05)  # For the thread that was left behind.
    assert await owner.find("kuberentes") == [asset]


async def test_it_is_kept_without_a_search_and_unreadable_at_rest(tmp_path, reads):
    async with center_in(tmp_path) as center:
        await fill(await user_of(center))
        await keep(center)
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"heron" not in stored and hashes_of(["heron"]).tobytes() not in stored
    reads.clear()
    async with center_in(tmp_path) as center:
        assert await (await user_of(center)).find("heron") and not reads


@pytest.mark.parametrize(
    "harm",
    [
        delete(index_parts).filter_by(until_sequence=8),
        update(index_parts).filter_by(until_sequence=8).values(sealed=b"damaged"),
        update(index_parts).filter_by(until_sequence=8).values(format="another version"),
        update(index_parts).filter_by(until_sequence=8).values(until_sequence=80),
        update(index_parts).filter_by(until_sequence=8).values(after_sequence=6),
    ],
)
async def test_only_a_part_that_cannot_be_used_is_made_again(owner, reads, harm):
    await fill(owner)
    before = await answers(owner)
    await keep(owner.center)
    await change(owner, harm)
    reads.clear()
    assert (await answers(owner), reads) == (before, [(4, 8)])
    await keep(owner.center)
    reads.clear()
    assert (await answers(owner), reads) == (before, [])


async def test_an_index_of_another_history_is_not_used(user):
    """The database is put back under a running server, and written to again."""
    await fill(user, 4)
    tables = [table for table in revisions.metadata.sorted_tables if "vault" in table.c]
    store, vaults = user.center.store, revisions.metadata.tables["vaults"]
    backup = {t: (await store.execute(select(t))).mappings().all() for t in tables}
    await fill(user, 4, title="lost")
    await keep(user.center)
    assert len(await user.find("lost")) == 4
    async with store.write() as transaction:
        await transaction.execute(update(vaults).values(sequence=4))
        for table in (revisions, revisions.metadata.tables["assets"]):
            await transaction.execute(delete(table))
            await transaction.execute(table.insert(), list(map(dict, backup[table])))
    await fill(user, 4, title="found")
    assert len(await user.find("found")) == 4


async def test_a_purge_leaves_no_word_in_any_part_and_frees_the_memory(owner):
    fence = Fence.of(["work"])
    doomed = await owner.save("zebra " + " ".join(map(str, range(3000))), project="work")
    await fill(owner, project="work")
    await owner.save("yak", doomed, project="work")
    await fill(owner, 3)
    assert await behind(owner, fence).find("yak") == await owner.find("yak") == [doomed]
    await owner.center._indexes.settle()
    assert await keeps_word(owner, "yak") and await keeps_word(owner, "yak", fence)
    await owner.run(Purge(doomed))
    assert await spans(owner) == await spans(owner, fence) == [(4, 8), (8, 12)]
    await owner.center.sweep()
    assert not [key for key in owner.center._indexes._open if key[0] == owner.caller.vault]
    await keep(owner.center)
    assert await keeps_word(owner, "heron") and not await keeps_word(owner, "yak")
    assert len(await owner.find("note5")) > 1 and not await owner.find("yak zebra")


async def test_a_part_that_was_read_before_a_purge_is_not_written_after_it(owner):
    doomed, kept = await owner.save("zebra"), await kept_parts(owner)
    part = await kept.series.read(0, 1, None, lambda: None)
    sealed = await kept.sealed(0, part)
    await owner.run(Purge(doomed))
    async with owner.center.store.write(owner.caller.vault) as transaction:
        assert not await kept.store(transaction, 0, part, sealed)
    assert await spans(owner) == []


async def test_many_small_parts_become_few(user, monkeypatch):
    monkeypatch.setattr("center.search.keyword_part._MAX_CHANGES", 100)
    monkeypatch.setattr("center.search.keeper._MAX_SMALL_PARTS", 3)
    for _ in range(4):
        await fill(user, 2)
        await keep(user.center)
    assert await spans(user) == [(0, 6), (6, 8)]


async def test_a_fence_has_parts_of_its_own_and_few_fences_are_kept(owner, monkeypatch):
    monkeypatch.setattr("center.search.kept_parts._MAX_FENCES", 2)
    await fill(owner, 4, project="work")
    inside = behind(owner, fence := Fence.of(["work"]))
    before = await answers(inside)
    await owner.save("zebra heron lantana", project="home")
    await fill(owner, 3, project="home")
    await keep(owner.center)
    assert await answers(inside) == before
    await keep(owner.center)
    assert await keeps_word(owner, "zebra") and not await keeps_word(owner, "zebra", fence)
    for name in "abc":
        await behind(owner, Fence.of([name])).find("heron")
    await keep(owner.center)
    names = select(index_parts.c.series).filter_by(vault=owner.caller.vault).distinct()
    assert len((await owner.center.store.execute(names)).all()) == 3


@pytest.fixture
def held_up(monkeypatch):
    """Reading notes into an index waits for `go_on`."""
    began, go_on, read = asyncio.Event(), asyncio.Event(), PartReader.read

    async def waiting(self, *arguments):
        began.set()
        await go_on.wait()
        return await read(self, *arguments)

    monkeypatch.setattr(PartReader, "read", waiting)
    return began, go_on


async def test_a_save_does_not_wait_for_a_build_but_begins_it(user, held_up):
    began, go_on = held_up
    await fill(user)
    old = await user.save("The boiler is serviced in March")
    saved = await user.run(Remember(Fields(body="The boiler is serviced in April")))
    assert not saved.similar
    await began.wait()
    go_on.set()
    await user.center._indexes.settle()
    saved = await user.run(Remember(Fields(body="The boiler is serviced in May")))
    assert old in [each.id for each in saved.similar]


async def test_a_modest_vaults_first_save_after_a_rest_is_compared(user, monkeypatch):
    monkeypatch.setattr("center.search.indexes._MOMENT_SECONDS", 30, raising=False)
    await fill(user)
    old = await user.save("The boiler is serviced in March")
    await keep(user.center)
    saved = await user.run(Remember(Fields(body="The boiler is serviced in April")))
    assert old in [each.id for each in saved.similar]


async def test_a_lock_ends_a_load_and_holds_nothing_of_it(center, user, held_up):
    began, go_on = held_up
    await fill(user)
    search = asyncio.create_task(user.find("heron"))
    await began.wait()
    await center.locking.lock(OPERATOR)
    go_on.set()
    with pytest.raises(Locked):
        await search
    assert center._indexes.bytes_held == 0
    await center.locking.unlock(OPERATOR, Unlock(PASSWORD))
    assert await user.find("heron")


async def test_the_least_recently_used_index_makes_room(tmp_path):
    async with center_in(tmp_path, MEMORIES_INDEX_BYTES="80000") as center:
        users = {name: await user_of(center, name) for name in "abc"}
        for name in "abac":
            asset = await users[name].save(f"tea {name}")
            assert asset in await users[name].find("tea")
        held = {vault for vault, _ in center._indexes._open}
        assert held == {users[name].caller.vault for name in "ac"}
        assert 0 < center._indexes.bytes_held <= 80_000
        center.index_budget.most_bytes = 0
        assert await users["b"].find("tea") and len(center._indexes._open) == 1


@pytest.mark.parametrize("encode", [bytes.hex, lambda raw: base64.b64encode(raw).decode()])
async def test_ids_take_little_memory_and_are_found(center, user, encode, monkeypatch):
    monkeypatch.setattr("center.search.keyword_part._MAX_VOCABULARY", 500)
    chance = random.Random(0)
    ids = [encode(chance.randbytes(18)) for _ in range(2000)]
    asset, _ = await user.save(" ".join(ids)), await user.save("other")
    for each in ids[::500]:
        assert await user.find(each, effort="exact") == [asset]
    assert center._indexes.bytes_held < 8 * len(" ".join(ids))


async def test_vectors_are_kept_and_purged_and_a_large_vault_is_sifted(tmp_path, monkeypatch):
    pytest.importorskip("center.search.model")
    monkeypatch.setattr("center.search.vault_index._FEW_NOTES", 0)
    async with center_in(tmp_path, MEMORIES_EMBEDDING_MODEL=needs.model()) as center:
        user = await user_of(center, rights=EVERYTHING)
        pet = await user.save("Rex is our golden retriever", project="home")
        cat = await user.save("Our kitten sleeps all day", project="work")
        await fill(user, 6)
        await center.embedder.settle(user.caller.vault)
        before = await user.run(Search("what dog do we have"))
        await keep(center)
        with monkeypatch.context() as patched:
            patched.setattr(center.embedder, "load", None)
            assert await user.run(Search("what dog do we have")) == before
        for name, value in ("_MOST_SCANNED", 0), ("_CLOSEST_IN_SIGNS", 1), ("_SAMPLED", 1):
            monkeypatch.setattr(f"center.search.vectors.{name}", value)
        monkeypatch.setattr("center.search.vault_index._WORTH_A_THREAD", 0)
        assert (await user.find("what dog do we have"))[0] == pet
        assert await user.find("a young cat", project="work") == [cat]
        of_vectors = select(index_parts.c.until_sequence).filter_by(series="vectors")
        assert (await center.store.execute(of_vectors)).all() == [(8,)]
        await user.run(Purge(pet))
        assert not (await center.store.execute(of_vectors)).all()
        await center.sweep()
        assert center.embedder.encoded.cache_info().currsize == 0
        assert pet not in await user.find("what dog do we have")


def test_the_version_is_raised_when_a_text_gives_other_terms():
    """Or kept parts would hold terms that no query gives. Raise `VERSION`, then mend this."""
    text = "Her children's getUserById OAuth2 Zürich 上海出差 서울에서 собаках Versicherungen"
    terms = " ".join(terms_of(text, ("german",)))
    assert (VERSION, zlib.crc32(terms.encode())) == (2, 1028940077)


def test_a_released_caller_still_fills_an_index_by_hand():
    index = KeywordIndex()
    numbers = array("I", Numbering(index.postings.vocabulary).of("photography of herons"))
    index.add("a", Content(), array("I"), numbers)
    assert index.scores(index.readings({"photo": 1.0}, exact=False), borrow=True)[0] > 0
    assert index.allowed(Filter()).tolist() == [True]
    assert index.postings.vocabulary.corrections("hreon") == ["heron"]
    index.postings.stage(numbers)
    index.postings.merge()
    assert index.postings.holders("heron")[0].tolist() == [0, 1]
