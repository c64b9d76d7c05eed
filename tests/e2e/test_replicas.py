"""Two real processes on one PostgreSQL, behind compose.yaml's nginx, which takes them in turn."""

import asyncio
import itertools
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from uuid import uuid4

import pytest

from tests.support.api import ACCESS, ADMIN, STATIC, bearer
from tests.support.nginx import Proxy, compose_proxy
from tests.support.postgres import blocking, in_postgres, new_database
from tests.support.program import EMAIL, PASSWORD, SEEDING, Program, Server
from tests.support.remote import reach
from tests.support.sdk import HANDSHAKE, MODERN, Assistant, call, recall
from tests.support.site import query_of

pytestmark = pytest.mark.slow


@dataclass
class Deployment:
    url: str
    proxy: Proxy
    replicas: list[Server]
    email: str = EMAIL
    password: str = PASSWORD


@pytest.fixture(scope="module")
def deploy(postgres_cluster, tmp_path_factory):
    """Returns a function that starts whichever replica is not running."""
    programs = [Program(tmp_path_factory.mktemp("home")) for _ in range(2)]
    database = {"DATABASE_URL": blocking(new_database(postgres_cluster))}
    seeded = programs[0].run("seed-admin", **database, **SEEDING)
    assert seeded.returncode == 0, seeded.stderr
    with ExitStack() as running, ThreadPoolExecutor() as threads:
        ports = [program.port for program in programs]
        proxy = running.enter_context(compose_proxy(tmp_path_factory.mktemp("nginx"), *ports))
        shared = ACCESS | database | {"PUBLIC_URL": proxy.url, "MCP_RATE_LIMIT": "0"}
        replicas = [None, None]

        def alive(program, replica):
            if replica and replica.process.poll() is None:
                return replica
            return running.enter_context(program.serve(**program.settings() | shared))

        def start():
            # Both at once: the first time, before there is a Center's schema or any key.
            replicas[:] = threads.map(alive, programs, replicas)
            return Deployment(proxy.url, proxy, replicas)

        yield start


@pytest.fixture
def deployment(deploy):
    return deploy()


@pytest.fixture
async def site(deployment):
    async with reach(deployment) as site:
        yield site


async def v1(site, route, token=ADMIN, **body):
    return await site.http.request(*route.split(), headers=bearer(token), json=body or None)


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.02)


@pytest.mark.parametrize("era", [HANDSHAKE, MODERN])
async def test_an_assistant_signs_in_saves_recalls_and_refreshes(deployment, era):
    assistant, word, proxy = Assistant(deployment), uuid4().hex, deployment.proxy
    async with assistant.session(era) as client:
        await recall(client, word), await recall(client, word)  # Each has its index by now.
        saved = await call(client, "memory_save", content=f"The boat is called {word}.")
        await assistant.auth.refresh()
        before = len(proxy.upstreams_used)
        for _ in range(4):
            [found] = await recall(client, word)
            assert found["id"] == saved.structured_content["memory"]["id"]
    assert len(set(proxy.upstreams_used[before:])) == 2
    assert len(assistant.callbacks) == 1


async def test_a_code_and_a_claim_are_won_once(site):
    assistant = await site.register()
    code = query_of(await site.consent(assistant.authorization_url()))["code"]
    replies = await asyncio.gather(*(assistant.redeem(code) for _ in range(10)))
    assert Counter(reply.status_code for reply in replies) == {200: 1, 400: 9}

    token = (await v1(site, "POST /v1/members", id="ada", scope="read")).json()["token"]
    asked = await v1(site, "POST /v1/requests", token, scope="rw", approvers=["center-admin"])
    for step, by in (("approve", ADMIN), ("claim", token)):
        route = f"POST /v1/requests/{asked.json()['id']}/{step}"
        replies = await asyncio.gather(*(v1(site, route, by) for _ in range(10)))
        assert Counter(reply.status_code for reply in replies) == {200: 1, 409: 9}


@asynccontextmanager
async def under_load(site):
    """Yields the count of each outcome. Afterwards, all that was acknowledged must be there."""
    assistant, outcomes, numbers = await site.connect(), Counter(), itertools.count()
    saved, members, prefix, stop = {}, set(), uuid4().hex[:8], asyncio.Event()

    async def save(name):
        reply = await assistant.attempt("memory_save", content=name)
        if (result := reply.json().get("result")) and result.get("isError"):
            return 503 if "Try again later" in reply.text else reply.text
        if reply.status_code == 200:
            saved[reply.json()["result"]["structuredContent"]["memory"]["id"]] = name
        return reply.status_code

    async def add_member(name):
        reply = await v1(site, "POST /v1/members", id=name, scope="read")
        members.update([name] if reply.status_code == 200 else [])
        return reply.status_code

    async def refresh(_):
        return (await assistant.refresh()).status_code

    async def repeat():
        for done in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            # A connection has 120 refreshes a minute at each replica.
            steps = [save, save, add_member, add_member] + [refresh] * (done < 100)
            calls = (step(f"{prefix}-{next(numbers)}") for step in steps)
            outcomes.update(await asyncio.gather(*calls))

    async with asyncio.TaskGroup() as load:
        load.create_task(repeat())
        await until(lambda: outcomes[200] >= 10)
        yield outcomes
        recovered = outcomes[200] + 15
        await until(lambda: outcomes[200] >= recovered)
        stop.set()

    assert outcomes.keys() <= {200, 503}
    assert (await assistant.refresh()).status_code == 200
    for asset, name in saved.items():
        assert name in str(await assistant.call("memory_get", id=asset))
    assert (await v1(site, "POST /v1/rpc", STATIC, op="verify")).json()["ok"]
    for _ in range(2):  # Each replica checks the chain before it serves it.
        entries = (await v1(site, "GET /v1/audit?limit=10000")).json()["entries"]
        assert [entry["sequence"] for entry in entries] == list(range(1, len(entries) + 1))
        assert members <= {entry.get("subject") for entry in entries}


async def test_a_postgresql_crash_is_a_503_and_loses_nothing(site, postgres):
    await in_postgres(f"{postgres.url}/postgres", "CHECKPOINT")  # Less for it to recover.
    async with under_load(site) as outcomes:
        await asyncio.to_thread(postgres.stop)
        try:
            await until(lambda: outcomes[503] >= 30)
        finally:
            await asyncio.to_thread(postgres.start)


async def test_a_killed_replica_loses_nothing_and_signs_nobody_out(site, deployment):
    one, other = deployment.replicas
    async with under_load(site):
        one.process.kill()
    other.process.kill()
    one.process.wait(), other.process.wait()
    reply = await site.http.post("/token")
    assert (reply.status_code, reply.json()["error"]) == (503, "temporarily_unavailable")
