from center.access.caller import Author
from center.history.activity import DAY, Activity
from tests.support.center import user_of
from tests.support.vaults import signing_as

pytest_plugins = ["tests.support.postgres", "tests.support.vaults"]


async def test_activity_counts_the_callers_own_connections_by_day_in_this_vault(assistant, owner):
    clock = owner.center.store.clock
    await assistant.save("too long ago")
    clock.advance(2 * DAY - clock() % DAY - 1)
    await assistant.save("in the last second of the first day")
    clock.advance(1)
    await assistant.save("revised", await assistant.save("in the first second of the next"))
    clock.advance(DAY)
    await signing_as(assistant, Author("owner:1", "connection-2")).save("another assistant's")
    await signing_as(assistant, Author("ada", "connection-3")).save("another person's")
    await (await user_of(owner.center, "elsewhere")).save("in another vault")
    await owner.save("through no connection")

    writes = await owner.run(Activity(days=3))
    assert writes.since == clock() - 2 * DAY
    assert writes.connections == {"connection-1": [1, 2, 0], "connection-2": [0, 0, 1]}
