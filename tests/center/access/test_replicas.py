import asyncio

import pytest

from center.access.locking import Unlock
from center.access.principal import OPERATOR
from center.errors import Conflict, Locked, Unauthenticated, Unavailable
from tests.center.access.team import team_in
from tests.support.center import PASSWORD
from tests.support.postgres import in_postgres

pytest_plugins = ["tests.support.postgres"]


@pytest.fixture
async def replicas(tmp_path, postgres_url):
    async with (
        team_in(tmp_path, DATABASE_URL=postgres_url) as one,
        team_in(tmp_path, cast={}, DATABASE_URL=postgres_url) as other,
    ):
        other.tokens = one.tokens
        yield one, other


async def test_every_replica_obeys_the_lock_within_a_second_and_reopens_by_itself(replicas):
    one, other = replicas
    user = await other.user("ed")
    saved = await user.save("a walnut")
    await one.locking.lock(OPERATOR)
    other.clock.advance(1)
    with pytest.raises(Locked):
        await user.find("walnut")
    await one.locking.unlock(OPERATOR, Unlock(PASSWORD))
    other.clock.advance(1)
    assert await user.find("walnut") == [saved]


async def test_a_claim_is_won_once_and_a_revocation_reaches_every_replica(replicas):
    one, other = replicas
    request = await one.approved()
    claims = (replica.do("rita", "claim", request) for replica in replicas * 10)
    results = await asyncio.gather(*claims, return_exceptions=True)
    [grant] = [result for result in results if not isinstance(result, Conflict)]
    user = await other.user(grant)
    await one.members.remove(OPERATOR, "ann")
    for call in (other.who(grant), user.find("a")):
        with pytest.raises(Unauthenticated):
            await call
    assert await one.log() == await other.log()


async def test_a_lost_connection_is_only_unavailable(replicas, postgres_url):
    team, _ = replicas
    cluster, name = postgres_url.rsplit("/", 1)
    control = f"{cluster}/postgres"
    await in_postgres(control, f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    await in_postgres(
        control,
        f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'",
    )
    lists = [part.find(OPERATOR) for part in (team.members, team.grants, team.requests)]
    for call in (team.add("a"), team.who("ed"), team.log(), team.overview.vaults(OPERATOR), *lists):
        with pytest.raises(Unavailable):
            await call
    await in_postgres(control, f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    assert await team.alive(await team.add("a")) == [True]
