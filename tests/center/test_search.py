import asyncio
from itertools import pairwise, product
from string import ascii_lowercase

import pytest

from center.access.rights import Right
from center.search.filter import Filter
from center.search.operations import Retrieve, Search
from center.search.word_lists import completions, word_list
from center.vault.assets import Delete, Put
from center.vault.content import Fields
from tests.support.center import ORDINARY, center_in, user_of

pytest_plugins = ["tests.support.center"]

NOTES = {
    "She was running marathons": ["run", "MARATHON", "where does she run?"],
    "Moved to Zürich": ["zurich", "ZÜRICH", "Zu\u0308rich", "ｚｕｒｉｃｈ"],
    "Hauptstraße in Łódź": ["hauptstrasse", "lodz"],
    "Caroline’s guitar": ["caroline", "Caroline's"],
    "我下周去上海出差": ["上海", "什么时候去上海"],
    "東京でラーメンを食べた": ["ラーメン", "東京"],
    "서울에서 일해요": ["서울", "서울은"],
    "Живёт в Москве": ["живет"],
    "Call getUserById first": ["getUserById", "getuserbyid", "user id", "get_user_by_id"],
    "Rotate AUTH_SECRET yearly": ["auth_secret", "secret", "authSecret"],
    "The pool is in src/db.py": ["db.py", "src/db.py"],
    "Works for the WHO": ["WHO"],
    "Signs in with OAuth2, hashes with SHA-256": ["oauth", "oauth2", "sha256"],
    "Die Kranken\xadversicherung": ["Krankenversicherung"],
    "Unsere Häuser haben einen Gartenzaun": ["Haus", "Zaun", "Zäune"],
    "Mietvertrag verlängern": ["Vertrag"],
    "Nous avons deux chevaux": ["cheval"],
    "Mis hermanas cantaban en el coro": ["hermano", "cantar"],
    "Bizim kitaplarımız çok eski": ["kitap"],
    "Мы говорили с врачами о собаках": ["врач", "собака"],
    "Купила три ложки": ["ложек"],
    "ذهبنا بالطائرة إلى الجزيرة": ["طائرة", "جزيرة"],
    "השולחן נמצא במטבח": ["שולחן", "מטבח"],
    "Τα βιβλία των μαθητών": ["μαθητής"],
    "这次旅行的目的是看海": ["目的", "我的目的是什么"],
}


@pytest.fixture(scope="module")
async def reader(tmp_path_factory):
    async with center_in(tmp_path_factory.mktemp("search")) as center:
        user = await user_of(center)
        for note in NOTES:
            await user.save(note, project="alpha", tags=("label",))
        yield user


@pytest.mark.parametrize(("note", "query"), [(n, q) for n, qs in NOTES.items() for q in qs])
async def test_search_works_as_people_write(reader, note, query):
    assert (await reader.run(Search(query))).results[0].body == note


@pytest.mark.parametrize("syntax", ["-{}", "NOT {}", '"{}', "body:{}", "({}*", "{}\0", "{}' --"])
async def test_a_query_is_text_never_syntax(reader, syntax):
    assert await reader.find(syntax.format("guitar")) == await reader.find("guitar") != []


@pytest.mark.parametrize("query", ["", "*", "___", "🙂", "unheard", "the unheard", "x" * 4096])
async def test_a_query_that_matches_nothing_finds_nothing(reader, query):
    assert await reader.find(query) == []


@pytest.mark.parametrize(
    "query",
    ["我的血型是什么？", "Wo ist unsere Katze?", "О чём мы с ней спорили?", "私の猫はどこですか"],
)
async def test_function_words_alone_make_no_hit(reader, query):
    assert await reader.find(query) == []


async def test_an_english_word_that_is_a_function_word_elsewhere_still_counts(user):
    asset = await user.save("My son lost his hat in the war museum")
    for query in ("son", "hat size", "Who is my son?", "war"):
        assert await user.find(query) == [asset]


@pytest.mark.parametrize("name", ["Sam", "Kim", "Mia", "私钥"])
async def test_a_name_that_is_a_function_word_elsewhere_still_counts(user, name):
    asset = await user.save(f"{name}: birthday in May")
    await user.save("钥 birthday")
    assert (await user.find(f"{name} birthday"))[0] == asset


async def test_a_whole_match_scores_alike_in_every_language(user):
    notes = {"green tea": "Drinks green tea", "绿茶": "爱喝绿茶", "зелёный чай": "Пьёт зелёный чай"}
    for note in notes.values():
        await user.save(note)
    scores = [(await user.run(Search(query))).results[0].score for query in notes]
    assert max(scores) - min(scores) < 0.1 and max(scores) < 1


@pytest.mark.parametrize("field", [{"title": "tea"}, {"tags": ("tea",)}, {"aliases": ("tea",)}])
async def test_title_aliases_and_tags_count_more_than_body(user, field):
    expected = [await user.save("a drink", **field), await user.save("tea drink")]
    assert await user.find("tea") == expected


async def test_the_end_of_a_long_note_is_found_and_shown(user):
    asset = await user.save("filler words here. " * 20_000 + "The key is under the flowerpot.")
    [hit] = (await user.run(Search("flowerpot"))).results
    assert hit.id == asset
    assert hit.snippet.endswith("under the flowerpot.") and len(hit.snippet) < 250


@pytest.mark.parametrize("query", ["flowrepot", "flower"])
async def test_a_snippet_shows_the_word_that_a_near_miss_found(user, query):
    await user.save("filler words here. " * 50 + "The key is under the flowerpot.")
    assert "flowerpot" in (await user.run(Search(query))).results[0].snippet
    assert "flowerpot" in (await user.run(Retrieve(query, budget=100))).passages[0].text


@pytest.mark.parametrize("notes", [1, 100])
async def test_indexing_much_text_leaves_turns_for_other_requests(user, notes, monkeypatch):
    for note in range(notes):
        await user.save(" ".join(str(10**6 + n) for n in range(note, 50_000, notes)))
    read = []
    monkeypatch.setattr("center.search.vocabulary.terms_of", lambda w, _: read.append(w) or [w])
    search, known = asyncio.create_task(user.find("1049999")), [0]
    while not search.done():
        await asyncio.sleep(0)
        known.append(len(read))
    assert len(search.result()) == 1 and known[-1] == 50_000
    assert max(after - before for before, after in pairwise(known)) < 10_000


async def test_a_request_of_many_turns_does_not_wait_out_the_indexing(user, monkeypatch):
    for note in range(10):
        await user.save(" ".join(str(10**6 + n) for n in range(note, 50_000, 10)))
    read = []
    monkeypatch.setattr("center.search.vocabulary.terms_of", lambda w, _: read.append(w) or [w])
    search = asyncio.create_task(user.find("1049999"))
    while not read:
        await asyncio.sleep(0)
    for _ in range(50):  # About as many as a save takes.
        await asyncio.sleep(0)
    assert len(read) < 25_000
    assert len(await search) == 1


async def test_a_note_stays_findable_while_its_next_version_is_indexed(center, user):
    asset = await user.save("tea")
    assert await user.find("tea") == [asset]
    await user.run(Put(content=Fields(body="tea " * 20_000), asset=asset))
    search, (index,) = asyncio.create_task(user.find("tea")), center._indexes._open.values()
    while not search.done():
        assert asset in index.by_keywords("tea", Filter(), 1, exact=True)
        await asyncio.sleep(0)


async def test_a_long_note_ranks_the_same_however_it_is_cut(center, user, monkeypatch):
    body = "green tea, getUserById. 上海出差。" * 9 + "Ada's end"
    await user.save(body, title="Tea", notes="tea")
    await user.save("tea")
    search = Search("green tea user 海出 Ada's end")
    whole = await user.run(search)
    monkeypatch.setattr("center.search.text.PIECE", 20)
    center._indexes.drop_all()
    assert await user.run(search) == whole


def test_words_that_start_alike_do_not_make_every_query_slow():
    words = word_list("aaa" + "".join(letters) for letters in product(ascii_lowercase, repeat=3))
    assert 0 < len(completions([words], "aaa")) <= 2048


async def test_words_of_a_hidden_note_do_not_change_what_is_found(user):
    """Or a guess at them could be tested, by seeing which other results it pushes out."""
    endings = ["".join(letters) for letters in product("bcdf", repeat=2)]
    hidden = await user.save(" ".join(f"zorb{end} q{end}xplant u{end}xplant" for end in endings))
    assert await user.find("zorb") == [hidden]
    await user.holding(ORDINARY | Right.SECRETS).save("x", hidden, private=True)
    asset = await user.save("zorbington")
    guesses = " ".join(f"q{end}x u{end}x" for end in endings)
    assert await user.find("zorb") == await user.find(f"{guesses} zorbington") == [asset]


async def test_filters_apply_before_the_limit(center, user):
    assert await user.find("tea", project="none", tags=("none",), since=1, until=2) == []
    start = center.store.now()
    old = await user.save("tea, among other things", project="My App", tags=("Food", "hot"))
    center.store.clock.advance(10)
    best = await user.save("tea", title="tea", tags=("food",))
    center.store.clock.advance(10)
    new = await user.save("tea, among other things")
    for filters, expected in [
        ({}, [best]),
        ({"project": "my_app"}, [old]),
        ({"project": "my"}, []),
        ({"tags": ("FOOD", "hot")}, [old]),
        ({"until": start}, [old]),
        ({"since": start + 20}, [new]),
    ]:
        assert await user.find("tea", limit=1, **filters) == expected, filters


async def test_the_index_follows_every_change_and_survives_eviction(center, user):
    keeper = user.holding(ORDINARY | Right.SECRETS)
    changed, deleted, hidden, kept = [await user.save("tea") for _ in range(4)]
    assert await user.find("tea") == [kept, hidden, deleted, changed]
    await user.save("coffee", changed)
    await user.run(Delete(deleted))
    await keeper.save("tea", hidden, private=True)
    for _ in ("caught up", "rebuilt"):
        assert (await keeper.find("tea"), await keeper.find("coffee")) == ([kept], [changed])
        center.store.clock.advance(3600)
        await center.sweep()


async def test_a_vault_larger_than_one_batch_is_indexed_whole(user, monkeypatch):
    monkeypatch.setattr("center.search.keyword_part._BATCH", 2)
    saved = [await user.save("tea") for _ in range(5)]
    assert await user.find("tea") == saved[::-1]


@pytest.mark.parametrize(
    ("note", "query"),
    [
        ("We went to Lisbon", "go"),
        ("Her children love pasta", "child"),
        ("Photography is her hobby", "photo"),
        ("Kubernetes runs the cluster", "kubernets"),
        ("Kubernetes runs the cluster", "kuberentes"),
        ("Kubernetes runs the cluster", "cubernetes"),
        ("She likes running", "runnimg"),
        ("Her children love pasta", "cildren"),
        ("A hard decision", "dcision"),
        ("Встреча в Москве", "Мосвке"),
    ],
)
async def test_a_word_is_found_in_another_form_or_with_one_typo(user, note, query):
    await user.save("An unrelated note about invoices")
    assert await user.find(query) == []
    asset = await user.save(note)
    assert await user.find(query) == [asset]


async def test_a_typo_is_corrected_only_when_nothing_matches_exactly(user):
    horse, house = await user.save("a horse"), await user.save("a house")
    assert await user.find("horse") == [horse]
    await user.save("a pony", horse)
    assert await user.find("horse") == [house]


@pytest.mark.parametrize("related", [True, False])
async def test_a_note_borrows_from_its_neighbours_only_where_they_are_related(user, related):
    for number in range(60):
        topic = number // 3 if related else number
        await user.save(f"log {number}: topic{topic} place{topic} person{topic}")
        if number == 30:
            await user.save("Which teapot?")
            answer = await user.save("Ann picked the green one, in the end")
    elsewhere = await user.save("Ann slept")
    found = await user.find("Ann teapot")
    assert (found.index(answer) < found.index(elsewhere)) == related
    assert len(found) == 3  # A neighbour that matches nothing itself is no result.
