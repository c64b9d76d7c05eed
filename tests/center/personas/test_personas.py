from functools import reduce

import pytest
from msgspec import structs
from sqlalchemy import event
from sqlalchemy.engine import Engine

from center import wire
from center.access.caller import Author
from center.access.rights import Right
from center.errors import Conflict, Invalid, NotFound, TooLarge
from center.operations import OPERATIONS
from center.personas import chats
from center.vault.operation import Written
from center.vault.vault import Vault
from tests.support.center import ORDINARY, user_of

pytest_plugins = ["tests.support.center"]

EVERYTHING = ORDINARY | Right.SECRETS | Right.ALLOW_ALL
OTHER = Author("owner:1", connection="connection-2")


class Persona:
    """`persona.world_get()` runs `persona_world_get` on it."""

    def __init__(self, user, asset):
        self.user, self.asset = user, asset

    def __getattr__(self, name):
        return lambda **fields: call(self.user, f"persona_{name}", asset=self.asset, **fields)

    def holding(self, rights):
        return Persona(self.user.holding(rights), self.asset)

    async def texts(self, **fields):
        return [message.text for message in (await self.chat_read(**fields)).messages]


async def call(user, op, **fields):
    return await user.run(wire.convert(fields, OPERATIONS[op]))


@pytest.fixture
async def ada(user):
    return Persona(user, (await call(user, "persona_card", title="Ada", tags=["guide"])).asset)


async def test_an_update_keeps_omitted_fields_and_honours_the_expected_revision(user, ada):
    first = (await call(user, "read", asset=ada.asset)).revision
    await ada.card(body="A guide", expected_revision=first)
    card = await call(user, "read", asset=ada.asset)
    assert (card.title, card.body, card.tags, card.form) == (
        "Ada",
        "A guide",
        ("guide",),
        "persona",
    )
    with pytest.raises(Conflict):
        await ada.card(body="Stale", expected_revision=first)


async def test_the_world_has_its_own_revisions(ada):
    assert (await ada.world_get()).world == {}
    first = await ada.world_set(world={"day": 1})
    second = await ada.world_set(world={"day": 2, "sky": None}, expected_revision=first.revision)
    with pytest.raises(Conflict):
        await ada.world_set(world={}, expected_revision=first.revision)
    found = await ada.world_get()
    assert (found.world, found.revision) == ({"day": 2, "sky": None}, second.revision)


def nested(depth):
    return reduce(lambda inner, _: {"a": inner}, range(depth - 1), {})


@pytest.mark.parametrize(
    ("op", "fields", "error", "because"),
    [
        ("world_set", {"world": {"a": "x" * 512 * 1024}}, TooLarge, "512 KiB"),
        ("world_set", {"world": nested(33)}, Invalid, "32 levels"),
        ("world_set", {"world": {"a": "\ud800"}}, Invalid, "UTF-8"),
        ("thing_set", {"name": "a", "properties": {"a": "x" * 65536}}, TooLarge, "64 KiB"),
        ("thing_delete", {"name": "nothing"}, NotFound, "no thing"),
        ("chat_append", {"text": "x" * 65537}, Invalid, "65536"),
        ("card", {"title": " "}, Invalid, "needs a title"),
    ],
)
async def test_it_fails_because(ada, op, fields, error, because):
    with pytest.raises(error, match=because):
        await getattr(ada, op)(**fields)


async def test_only_a_persona_has_a_world(user):
    with pytest.raises(Invalid, match="not a persona"):
        await Persona(user, await user.save("A note")).world_set(world={})


async def test_things_are_replaced_paged_and_deleted(ada):
    stale = await ada.thing_set(name="lamp", properties={"lit": False, "oil": 3})
    await ada.thing_set(name="map", properties={})
    await ada.thing_set(name="lamp", properties={"lit": True})
    first = await ada.things(limit=1)
    rest = await ada.things(limit=1, after=first.next)
    assert [thing.name for thing in first.things + rest.things] == ["map", "lamp"]
    assert (rest.things[0].properties, rest.next) == ({"lit": True}, None)
    with pytest.raises(Conflict):
        await ada.thing_delete(name="lamp", expected_revision=stale.revision)
    await ada.thing_delete(name="lamp")
    assert (await ada.things(name="lamp")).things == []
    assert len((await ada.things(name="map")).things) == 1


async def test_archives_freeze_the_world_and_the_latest_are_listed(user, ada):
    await ada.card(keep_archives=2)
    cards = []
    for day in range(3):
        await ada.world_set(world={"day": day})
        cards.append((await ada.archive()).asset)
    assert [card.id for card in (await ada.archives()).archives] == [cards[2], cards[1]]
    assert (await call(user, "read", asset=cards[0])).data == {"world": {"day": 0}}
    await call(user, "delete", asset=cards[2])
    assert [card.id for card in (await ada.archives()).archives] == [cards[1], cards[0]]


async def test_a_private_persona_hides_its_records_and_archives(user, ada):
    owner = ada.holding(EVERYTHING)
    await owner.archive()
    await owner.card(private=True)
    await owner.archive()
    assert len((await owner.archives()).archives) == 2
    assert (await call(user, "list")).assets == []
    for read in (ada.world_get, ada.things, ada.archives, ada.chat_read, ada.chat_sessions):
        with pytest.raises(NotFound):
            await read()


async def test_purging_a_persona_erases_its_archives(ada):
    owner = ada.user.holding(EVERYTHING)
    archive = await ada.archive()
    await call(owner, "purge", asset=ada.asset)
    with pytest.raises(NotFound):
        await call(owner, "read", asset=archive.asset)


async def test_nonsense_in_a_personas_data_is_named_and_can_be_mended(user, ada, monkeypatch):
    save = Vault.save
    with monkeypatch.context() as patch:
        bad = {"keep_archives": "all"}
        patch.setattr(Vault, "save", lambda v, c, h: save(v, structs.replace(c, data=bad), h))
        await ada.card()
    with pytest.raises(Invalid, match="keep_archives"):
        await ada.archives()
    await ada.card(keep_archives=3)
    assert (await ada.archives()).archives == []


async def test_a_chat_is_paged_and_each_reader_has_a_cursor(ada):
    for text in "abc":
        await ada.chat_append(text=text)
    await ada.chat_append(text="elsewhere", session="other")
    page = await ada.chat_read(limit=2)
    assert (await ada.texts(after=page.next), page.unread) == (["c"], 3)
    assert await ada.texts(latest=True, limit=2) == ["b", "c"]
    await ada.chat_mark_read(through=page.messages[1].position)
    await ada.chat_mark_read(through=page.messages[0].position)
    assert await ada.texts(unread_only=True) == ["c"]
    await ada.chat_mark_read(reader="bob", through=2**53)
    await ada.chat_append(text="d")
    assert await ada.texts(reader="bob", unread_only=True) == ["d"]
    first = await ada.chat_sessions(limit=1)
    rest = await ada.chat_sessions(after=first.next)
    sessions = [(s.session, s.messages, s.unread) for s in first.sessions + rest.sessions]
    assert (sessions, rest.next) == ([("default", 4, 2), ("other", 1, 1)], None)


async def test_undo_takes_back_one_writers_messages(center, user, ada):
    other = Persona(await user_of(center, author=OTHER), ada.asset)
    await other.chat_append(text="bad")
    await ada.chat_append(text="good")
    await other.chat_append(text="worse")
    await other.chat_append(text="spam", session="spam")
    undone = await call(other.user, "undo", connection=OTHER.connection, since=0)
    assert (undone.conflicts, await ada.texts()) == ([], ["good"])
    assert [each.session for each in (await ada.chat_sessions()).sessions] == ["default"]


async def test_appending_to_a_long_chat_does_the_same_work(center, ada):
    async def work_of_appending():
        statements = []

        def note(_connection, _cursor, statement, parameters, *_):
            statements.append((statement, len(parameters)))

        await center.deliveries.idle()
        event.listen(Engine, "before_cursor_execute", note)
        await ada.chat_append(text="hello")
        await center.deliveries.idle()
        event.remove(Engine, "before_cursor_execute", note)
        return statements

    await ada.chat_append(text="hello")
    short = await work_of_appending()
    for _ in range(20):
        await ada.chat_append(text="hello")
    assert await work_of_appending() == short != []
    assert not any("count(" in statement for statement, _ in short)


async def test_sessions_are_limited_but_an_open_one_goes_on(ada, monkeypatch):
    monkeypatch.setattr(chats, "MAX_SEATS", 1)
    await ada.chat_append(text="a")
    with pytest.raises(TooLarge, match="sessions"):
        await ada.chat_append(text="b", session="another")
    await ada.chat_append(text="c")
    assert await ada.texts() == ["a", "c"]


async def test_a_write_only_caller_gets_back_only_ids(ada):
    writer = ada.holding(Right.WRITE)
    replies = [
        await writer.world_set(world=nested(32)),
        await writer.thing_set(name="lamp", properties={}),
        await writer.chat_append(text="hello"),
        await writer.chat_mark_read(session="one that does not exist"),
    ]
    assert replies == [Written(ada.asset, reply.revision) for reply in replies]
