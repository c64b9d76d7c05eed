"""Semantic search, with the real default model."""

import shutil
import threading

import pytest
from huggingface_hub import hf_hub_download
from sqlalchemy import text as sql_text

from center.access.locking import Unlock
from center.access.principal import OPERATOR
from center.access.scopes import Scope
from center.history.purging import Purge
from center.search.operations import Search
from center.vault.assets import Delete, Put
from center.vault.content import Fields
from gateway.errors import BadSettings
from gateway.wiring.embedding import load_model
from tests.support import needs
from tests.support.center import PASSWORD, center_in, on_disk, user_of
from tests.support.needs import ENGLISH_MODEL

Model = pytest.importorskip("center.search.model").Model  # Not on every platform.

NOTES = {
    "pet": "Rex is our golden retriever",
    "food": "Peanuts give her a dangerous rash",
    "work": "The quarterly invoice goes out on Monday",
}


@pytest.fixture
async def user(tmp_path):
    async with center_in(tmp_path, MEMORIES_EMBEDDING_MODEL=needs.model()) as center:
        yield await user_of(center, rights=Scope.ALLOW_ALL.rights)


async def settle(user):
    await user.center.embedder.settle(user.caller.vault)


async def test_a_restart_goes_through_the_embedded_notes_only_once(tmp_path, monkeypatch):
    async with center_in(tmp_path, MEMORIES_EMBEDDING_MODEL=needs.model()) as center:
        user = await user_of(center)
        for note in NOTES.values():
            await user.save(note)
        await settle(user)
    async with center_in(tmp_path, MEMORIES_EMBEDDING_MODEL=needs.model()) as center:
        user, starts, lacking = await user_of(center), [], center.embedder._lacking
        await center.embedder.wake_all()
        await settle(user)
        monkeypatch.setattr(
            center.embedder, "_lacking", lambda v, after: starts.append(after) or lacking(v, after)
        )
        asset = await user.save("Our kitten sleeps all day")
        await settle(user)
        assert min(starts) == len(NOTES)
        assert (await user.find("a young cat"))[0] == asset


async def test_no_query_goes_through_all_of_a_vaults_vectors(user, monkeypatch):
    database, plans = user.center.store.database, set()
    execute = database.execute

    async def explaining(statement, parameters=None):
        if "FROM vectors" in str(statement):
            sql = statement.compile(compile_kwargs={"literal_binds": True})
            plans.update(row[-1] for row in await execute(sql_text(f"EXPLAIN QUERY PLAN {sql}")))
        return await execute(statement, parameters)

    monkeypatch.setattr(database, "execute", explaining)
    for note in NOTES.values():
        await user.save(note)
    await settle(user)
    await user.find("what dog do we have")
    assert {step.partition(" USING ")[2] for step in plans if " vectors " in step} == {
        "INDEX sqlite_autoindex_vectors_1 (vault=? AND asset=?)",
        "COVERING INDEX vectors_by_model (vault=? AND model=? AND sequence=?)",
    }


@pytest.mark.parametrize("effort", ["quick", "thorough"])
async def test_a_note_is_found_by_its_meaning(user, effort):
    ids = {name: await user.save(text) for name, text in NOTES.items()}
    assert await user.find("what dog do we have", effort="exact") == []
    assert (await user.find("what dog do we have", effort=effort))[0] == ids["pet"]
    assert (await user.find("food allergies", effort=effort))[0] == ids["food"]
    assert await user.find("quantum chromodynamics lattice", effort=effort) == []
    assert await user.find("what dog do we have", effort=effort, project="other") == []


async def test_the_end_of_a_long_note_is_found_by_its_meaning(user):
    asset = await user.save("The ledger was reconciled again. " * 200 + f"\n{NOTES['pet']}. " * 9)
    await user.save("We have a goldfish")
    for effort in ("quick", "thorough"):
        assert (await user.find("retriever breeds", effort=effort))[0] == asset
        assert (await user.find("which dog is ours", effort=effort))[:1] == [asset]


async def test_reranking_keeps_a_match_in_the_part_that_it_does_not_read(user):
    asset = await user.save("Call them on Monday", notes="This is about the dentist.")
    await user.save("My tooth hurts")
    assert await user.find("dentist", limit=1) == [asset]
    assert await user.find("dentist", limit=1, effort="thorough") == [asset]


@pytest.mark.parametrize(
    ("notes", "query"),
    [
        (["我下周去上海出差", "我喜欢吃苹果", "上海的天气很好", "明天开会"], "上海出差"),
        (["Meine Schwester wohnt in Köln", "Wo ist mein Auto", "Mein Hund"], "Wo wohnt Schwester"),
        (["Mi hermana vive en Lima", "Dónde está el tren", "Mi perro"], "¿Dónde vive mi hermana?"),
        (["Mon chat est gris", "Quel beau temps", "Le nom de la rue"], "Quel est le nom du chat"),
        (["서울에서 친구를 만났다", "부산은 덥다", "친구가 왔다"], "서울 친구"),
    ],
)
@pytest.mark.parametrize("effort", ["quick", "thorough"])
async def test_an_english_model_never_reorders_other_languages(tmp_path, notes, query, effort):
    async with center_in(tmp_path, MEMORIES_EMBEDDING_MODEL=needs.model(ENGLISH_MODEL)) as center:
        user = await user_of(center)
        for note in notes:
            await user.save(note)
        by_keywords = await user.find(query, effort="exact")
        assert by_keywords
        assert (await user.find(query, effort=effort))[: len(by_keywords)] == by_keywords


SAID = {
    "pet": ["Rex is our golden retriever", "我们养了一只金毛犬", "У нас живёт золотистый ретривер"],
    "food": ["Peanuts give her a rash", "她吃花生会起疹子", "От арахиса у неё сыпь"],
    "work": ["The invoice goes out on Monday", "发票星期一寄出", "Счёт отправят в понедельник"],
}
ASKED = {
    "pet": ["What dog do we have?", "我们的狗是什么品种？", "Какая у нас собака?"],
    "food": ["What is she allergic to?", "她对什么过敏？", "На что у неё аллергия?"],
    "work": ["When is the bill sent?", "账单什么时候发？", "Когда отправят счёт?"],
}


@pytest.mark.parametrize("effort", ["quick", "thorough"])
@pytest.mark.parametrize("turn", range(3))
async def test_a_mixed_vault_answers_in_any_language_with_like_scores(user, effort, turn):
    ids = {name: await user.save(SAID[name][(n + turn) % 3]) for n, name in enumerate(SAID)}
    for name, questions in ASKED.items():
        best = [(await user.run(Search(q, effort=effort))).results[0] for q in questions]
        assert [hit.id for hit in best] == [ids[name]] * 3
        assert 0.1 < min(hit.score for hit in best) <= max(hit.score for hit in best) < 1


async def test_a_chinese_question_is_not_answered_on_its_particles(user):
    for note in ("我的自行车是红色的", "我的老板姓王", "我的房租是三千元"):
        await user.save(note)
    assert await user.find("我的血型是什么？", effort="exact") == []


async def test_the_middle_of_a_long_chinese_note_is_found_by_its_meaning(user):
    ledger = "会计又核对了一遍季度账目和发票。"
    asset = await user.save(ledger * 40 + "我们养了一只金毛犬，每天带它散步。" * 12)
    await user.save("We have a goldfish")
    assert (await user.find("which dog is ours"))[0] == asset


async def test_a_model_that_arrives_later_takes_over_and_hides_nothing(tmp_path):
    async with center_in(tmp_path) as center:
        user = await user_of(center)
        asset = await user.save(NOTES["pet"])
        assert (await user.find("retriever"), await user.find("dog")) == ([asset], [])
        await center.use_model(load_model(needs.model()))
        assert await user.find("retriever") == await user.find("狗") == [asset]
        later = await user.save(NOTES["food"])
        assert await user.find("allergy") == [later]


@pytest.mark.parametrize(
    "change",
    [Delete, Purge, lambda asset: Put(Fields(private=True), asset)],
    ids=["deleted", "purged", "made private"],
)
async def test_a_hidden_note_leaves_the_results_and_has_no_vector(user, tmp_path, change):
    asset = await user.save(NOTES["pet"])
    assert await user.find("dog") == [asset]
    assert on_disk(tmp_path, "SELECT asset FROM vectors") == [(asset,)]
    await user.run(change(asset))
    assert await user.find("dog") == []
    await settle(user)
    assert on_disk(tmp_path, "SELECT asset FROM vectors") == []


async def test_no_vector_is_readable_on_disk(user, tmp_path):
    await user.save(NOTES["pet"])
    await settle(user)
    vector = user.center.embedder.model.encode(NOTES["pet"]).whole
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert on_disk(tmp_path, "SELECT count(*) FROM vectors") == [(1,)]
    assert all(vector.astype(width).tobytes()[:16] not in stored for width in ("<f2", "<f4"))


async def test_a_lock_drops_the_index_and_the_vectors(user):
    asset = await user.save(NOTES["pet"])
    assert await user.find("dog") == [asset]
    await user.center.locking.lock(OPERATOR)
    assert not user.center._indexes._open
    assert user.center.embedder.encoded.cache_info().currsize == 0
    await user.center.locking.unlock(OPERATOR, Unlock(PASSWORD))
    assert await user.find("dog") == [asset]


async def test_all_vaults_share_one_bound_on_cached_texts_but_no_entry(user):
    other, cache = await user_of(user.center, "other"), user.center.embedder.encoded
    for each in (user, other, user):
        await each.find("dog")
    assert (cache.cache_info().currsize, cache.cache_info().hits) == (2, 1)
    user.center.store.clock.advance(3600)
    await user.center.sweep()
    assert cache.cache_info().currsize == 0


async def test_a_new_model_embeds_in_the_background_while_keywords_work(tmp_path, monkeypatch):
    name, data, folder = needs.model(ENGLISH_MODEL), tmp_path / "data", tmp_path / "model"
    async with center_in(data, MEMORIES_EMBEDDING_MODEL=name) as center:
        user = await user_of(center)
        asset = await user.save(NOTES["pet"])
        await settle(user)
    folder.mkdir()
    for file in ("onnx/model_quantized.onnx", "tokenizer.json"):
        shutil.copy(hf_hub_download(name, file, local_files_only=True), folder)
    with (folder / "tokenizer.json").open("a") as tokenizer:
        tokenizer.write("\n")
    other, go_on, encode = load_model(str(folder)), threading.Event(), Model.encode
    monkeypatch.setattr("center.search.meaning._LONGEST_WAIT", 0)
    monkeypatch.setattr(
        Model,
        "encode",
        lambda self, text: ("Rex" in text and go_on.wait(30), encode(self, text))[1],
    )
    async with center_in(data, MEMORIES_EMBEDDING_MODEL=str(folder)) as center:
        user = await user_of(center)
        assert (await user.find("retriever"), await user.find("dog")) == ([asset], [])
        go_on.set()
        await settle(user)
        assert await user.find("dog") == [asset]
    assert on_disk(data, "SELECT model FROM vectors") == [(other.tag,)]


@pytest.mark.parametrize(("files", "cause"), [([], "has no onnx"), (["model.onnx"], "tokenizer")])
def test_a_model_that_cannot_be_loaded_stops_the_start(tmp_path, files, cause):
    for name in files:
        (tmp_path / name).write_text("not a model")
    with pytest.raises(BadSettings, match=f"MEMORIES_EMBEDDING_MODEL: cannot load .*{cause}"):
        load_model(str(tmp_path))
