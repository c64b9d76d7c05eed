import pytest

from center.access.rights import Right
from center.search.operations import Search
from center.vault.assets import Delete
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


@pytest.mark.parametrize("field", [{"title": "tea"}, {"tags": ("tea",)}, {"aliases": ("tea",)}])
async def test_title_aliases_and_tags_count_more_than_body(user, field):
    expected = [await user.save("a drink", **field), await user.save("tea drink")]
    assert await user.find("tea") == expected


async def test_the_end_of_a_long_note_is_found_and_shown(user):
    asset = await user.save("filler words here. " * 20_000 + "The key is under the flowerpot.")
    [hit] = (await user.run(Search("flowerpot"))).results
    assert hit.id == asset
    assert hit.snippet.endswith("under the flowerpot.") and len(hit.snippet) < 250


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
    monkeypatch.setattr("center.search.vault_index._BATCH", 2)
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
