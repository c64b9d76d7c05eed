"""Who waits for whom on PostgreSQL. Writes are held open, and the server says who is waiting."""

import asyncio
import secrets
import zlib
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace

import pytest
from sqlalchemy import func, select, update
from sqlalchemy.exc import DBAPIError

from center.access import audit
from center.access.chain import Event
from center.access.members import NewMember
from center.access.principal import OPERATOR
from center.errors import Locked, NotFound, TooLarge, Unauthenticated, Unavailable
from center.history.verifying import Verify
from center.store import tables
from center.store.store import Store
from gateway.identity.passwords import Hasher
from gateway.storage import database, postgresql
from gateway.storage.schema import CENTER
from tests.support.center import center_in, user_of
from tests.support.clock import Clock
from tests.support.pgbouncer import TRANSACTION, pgbouncer
from tests.support.postgres import in_postgres, new_database
from tests.support.vaults import as_owner

WAITING = """SELECT 1 FROM pg_locks JOIN pg_database ON database = pg_database.oid
    WHERE locktype = 'advisory' AND NOT granted AND datname = current_database()"""
RELEASED_LOCK = f"SELECT pg_advisory_xact_lock({zlib.crc32(CENTER.name.encode())})"


@pytest.fixture(scope="module")
async def url(postgres_cluster):
    return await new_database(postgres_cluster)


@pytest.fixture(scope="module", params=["direct", "pgbouncer"])
async def replicas(request, postgres_cluster, url, tmp_path_factory):
    async with AsyncExitStack() as running:
        if request.param == "pgbouncer":
            url = running.enter_context(pgbouncer(postgres_cluster, TRANSACTION)).before(url)
        folder, clock = tmp_path_factory.mktemp("unused"), Clock()
        yield [
            await running.enter_async_context(center_in(folder, clock=clock, DATABASE_URL=url))
            for _ in range(2)
        ]


def new_user(center):
    return user_of(center, secrets.token_hex(8))


def at(center, user):
    return replace(user, center=center)


def writing(user):
    return user.center.store.write(user.caller.vault)


async def blocked(url, work):
    """Start the work, and return its task once PostgreSQL keeps a writer waiting."""
    task = asyncio.ensure_future(work)
    while not await in_postgres(url, WAITING):
        assert not task.done(), f"It did not wait: {task}"
    return task


async def audited(user, action="test.entry"):
    async with writing(user) as transaction:
        await audit.append(transaction, 1, Event(action))


@pytest.mark.parametrize("replica", [0, 1])
async def test_a_vault_commits_while_anothers_write_is_open(replicas, replica):
    busy, other = await new_user(replicas[0]), await new_user(replicas[replica])
    async with writing(busy):
        saved = await other.save("The kettle is blue.")
        await audited(other)
        assert await at(replicas[1 - replica], other).find("kettle") == [saved]


async def test_a_vaults_writers_take_turns_across_replicas(replicas, url):
    user = await new_user(replicas[0])
    async with writing(user):
        saving = await blocked(url, at(replicas[1], user).save("The kettle is blue."))
    assert [await saving] == await user.find("kettle")


async def test_a_busy_vault_takes_one_connection_of_each_replica(replicas, url):
    busy, other = await new_user(replicas[0]), await new_user(replicas[1])
    async with writing(busy):
        saves = [at(center, busy).save(f"note {n}") for n, center in enumerate(replicas * 10)]
        saving = await blocked(url, asyncio.gather(*saves))
        for center in replicas:
            await at(center, other).save("tea")
        assert len(await in_postgres(url, WAITING)) <= 1
    assert len(set(await saving)) == 20


async def test_waiting_for_a_busy_vault_does_not_hold_the_stores_lock(replicas, url):
    shared = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND mode = 'ShareLock'"
    user = await new_user(replicas[0])
    async with writing(user):
        saving = await blocked(url, at(replicas[1], user).save("tea"))
        assert len(await in_postgres(url, shared)) == 1
    await saving


async def test_an_audit_entry_waits_for_the_one_before_and_a_rollback_leaves_no_gap(replicas, url):
    first, second, third = [await new_user(replicas[n]) for n in (0, 1, 1)]
    before = await replicas[0].overview.log.verify()
    with pytest.raises(ZeroDivisionError):
        async with writing(first) as transaction:
            await audit.append(transaction, 1, Event("test.lost"))
            appending = await blocked(url, audited(second))
            await third.save("A write that is not audited does not wait.")
            raise ZeroDivisionError
    await appending
    assert (await replicas[0].overview.log.verify()).sequence == before.sequence + 1


async def test_writers_of_every_kind_at_once_leave_one_chain_and_whole_vaults(replicas):
    users = [await new_user(replicas[0]) for _ in range(postgresql.VAULTS_AT_ONCE + 2)]
    before, work = await replicas[0].overview.log.verify(), []
    for number, center in enumerate(replicas * 2):
        for user in users:
            work += [audited(at(center, user)), at(center, user).save(f"kettle {number}")]
            work += [at(center, user).find("kettle")]  # Indexes catch up in the midst of it.
        member = NewMember(id=secrets.token_hex(8), scope="read", vault=users[0].caller.vault)
        work += [center.members.add(OPERATOR, member), center.sweep()]
    await asyncio.gather(*work)
    for center in replicas:
        assert (await center.overview.log.verify()).sequence == before.sequence + 4 * len(users) + 4
        for user in users:
            assert len(await at(center, user).find("kettle")) == 4
    for user in users:
        verified = await as_owner(user).run(Verify())
        assert verified.ok and verified.revisions == 4


async def test_replicas_cannot_both_spend_the_last_of_a_quota(replicas):
    user = await new_user(replicas[0])
    async with replicas[0].store.write() as transaction:
        its_row = update(tables.vaults).filter_by(id=user.caller.vault)
        await transaction.execute(its_row.values(max_bytes=15_000))
    saves = [at(center, user).save(secrets.token_hex(5000)) for center in replicas * 3]
    results = await asyncio.gather(*saves, return_exceptions=True)
    assert sorted(type(result).__name__ for result in results) == [TooLarge.__name__] * 5 + ["str"]


async def test_a_revocation_waits_for_a_write_under_way_and_stops_the_next(replicas, url):
    one, other = replicas
    user, name = await new_user(one), secrets.token_hex(8)
    added = await one.members.add(
        OPERATOR, NewMember(id=name, scope="write", vault=user.caller.vault)
    )
    principal = await one.bearers.authenticate(added.token)
    member = replace(user, caller=replace(user.caller, principal=principal))
    await member.save("In time")
    async with writing(user):
        revoking = await blocked(url, other.members.remove(OPERATOR, name))
    await revoking
    with pytest.raises(Unauthenticated):
        await member.save("Too late")


async def test_a_write_behind_a_lock_is_refused(replicas):
    center = replicas[0]
    user, key = await new_user(center), center.store.key
    await user.save("In time")
    async with center.store.write():
        saving = asyncio.create_task(user.save("Too late"))
        await center.store.execute(select(1))
        center.store.locked_here()
    with pytest.raises(Locked):
        await saving
    center.store.unlocked_here(key)


async def test_a_change_to_the_whole_store_is_not_passed_by_later_writers(replicas):
    center, order = replicas[0], []
    first, later = await new_user(center), await new_user(center)

    async def write(vault):
        async with center.store.write(vault):
            order.append(vault)

    async with writing(first):
        writes = asyncio.gather(write(None), write(later.caller.vault))
        await center.store.execute(select(func.pg_sleep(0.05)))
        assert order == []
    await writes
    assert order == [None, later.caller.vault]


async def test_deleting_a_vault_waits_for_its_writer_and_leaves_nothing(replicas, url):
    name = secrets.token_hex(8)
    user = await user_of(replicas[0], name)
    vault = user.caller.vault
    await user.save("tea")
    async with writing(user) as transaction:
        late = tables.counters.insert().values(vault=vault, seed_fingerprint=b"seed", next=1)
        await transaction.execute(late)
        deleting = await blocked(url, replicas[1].vaults.delete(OPERATOR, vault, name))
    await deleting
    for table in (tables.counters, tables.revisions):
        assert not (await replicas[0].store.execute(select(table).filter_by(vault=vault))).all()
    replicas[0].store.clock.advance(1)
    with pytest.raises(NotFound):
        await user.save("Too late")


@asynccontextmanager
async def released_writer(url):
    """Take the lock as the first releases do for every write, and as every migration does."""
    import asyncpg

    connection = await asyncpg.connect(url)
    try:
        async with connection.transaction():
            await connection.execute(RELEASED_LOCK)
            yield
    finally:
        await connection.close()


async def test_a_released_replica_and_a_vaults_writer_take_turns(replicas, url):
    async def write_as_released():
        async with released_writer(url):
            pass

    user = await new_user(replicas[0])
    async with released_writer(url):
        saving = await blocked(url, user.save("tea"))
    await saving
    async with writing(user):
        released = await blocked(url, write_as_released())
    await released


async def test_a_starting_replica_migrates_only_once_no_vault_is_written(replicas, url, tmp_path):
    async def start():
        async with center_in(tmp_path, DATABASE_URL=url):
            pass

    async with writing(await new_user(replicas[0])):
        starting = await blocked(url, start())
    await starting


@pytest.mark.parametrize("wanted", ["its vault", "the store", "the chain"])
async def test_a_frozen_writer_of_a_vault_loses_what_another_wants(
    replicas, url, monkeypatch, wanted
):
    monkeypatch.setattr(postgresql, "STALLED_SECONDS", 0.2)
    user, other = await new_user(replicas[0]), postgresql.postgresql(url, CENTER.name)
    vault = user.caller.vault if wanted == "its vault" else "another"
    before = await replicas[0].overview.log.verify()
    with pytest.raises(Unavailable) as lost:
        async with writing(user) as frozen:
            await audit.append(frozen, 1, Event("test.lost"))
            async with other.write() if wanted == "the store" else other.write_vault(vault) as sql:
                await audit.append(sql, 1, Event("test.entry"))
    await other.close()
    assert isinstance(lost.value.__cause__, DBAPIError)
    await audited(user)
    assert (await replicas[0].overview.log.verify()).sequence == before.sequence + 2


async def test_a_writer_that_gives_up_keeps_nothing(replicas, url, monkeypatch):
    one, other = replicas
    user = await new_user(one)
    async with writing(user):
        cancelled = await blocked(url, at(other, user).save("Cancelled"))
        cancelled.cancel()
        await asyncio.wait([cancelled])
        with monkeypatch.context() as patch:
            patch.setattr(database, "PATIENCE_SECONDS", 0.01)
            for vault in (None, user.caller.vault):
                with pytest.raises(Unavailable):
                    async with one.store.write(vault):
                        pass
    for center in replicas:
        await center.sweep()
        await at(center, user).save("tea")


async def test_every_wait_for_a_turn_is_reported(either_center, monkeypatch):
    store, waits = either_center.store, []
    monkeypatch.setattr(store, "on_write_wait", [waits.append])

    async def write():
        async with store.write("a vault"):
            store.clock.advance(5)

    async with store.write("a vault"):
        waiting = asyncio.create_task(write())
        await asyncio.sleep(0)
        store.clock.advance(2)
    await waiting
    async with store.write():
        monkeypatch.setattr(database, "PATIENCE_SECONDS", 0)
        with pytest.raises(Unavailable):
            await write()
    assert waits == [0, 2, 0, 0]


async def test_a_database_that_has_only_the_released_write_still_serves(either_center):
    class Released:
        def write(self):
            return either_center.store.database.write()

    async with Store(Released(), Hasher(8, 1), Clock()).write("a vault") as transaction:
        assert await transaction.scalar(select(tables.store.c.slot)) == 1
