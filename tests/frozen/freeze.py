"""Freezes today's stores: `python -m tests.frozen.freeze NAME`, once for each released schema.

It writes a backup of a small site, and what that site answered. Never remake an older one.
"""

import asyncio
import json
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2

from gateway.storage import backup
from gateway.storage.schema import CENTER, OAUTH
from gateway.storage.stores import StoreFile
from tests.center.devices.world import World
from tests.support.accounts import PASSWORD, new_account, ok, open_host
from tests.support.api import ACCESS, ADMIN, STATIC, serve_api
from tests.support.clock import DAY, Clock
from tests.support.samples import SAMPLES, filled

_NOT_STORED = ("purge", "undo", "redo", "hook_fire")
_RANKED = ("search", "retrieve")
_FILE = {"kind": "file", "title": "a.bin", "body": "AP8="}
_NOTE = {"title": "Zürich 上海", "body": "oolong", "tags": ["a"], "project": "b", "pinned": True}


def pair_a_device(folder, clock):
    with serve_api(folder / "center") as api, httpx2.HTTPTransport() as transport:
        api.clock.now = clock()
        world = World(api, transport, folder)
        machine = world.paired()
        world.approver.seal("db", "a sealed secret")
        envelope = f"GET /v1/sealed/{world.vault}/db/{machine.id}"
        return [(route, machine.device.token, {}) for route in (envelope, "GET /v1/devices/log")]


async def fill_a_vault(site):
    async def rpc(op, fields):
        return fields | await ok(site, "POST /v1/rpc", STATIC, op=op, **fields)

    reads = []
    for op, (rights, sample) in SAMPLES.items():
        if op not in _NOT_STORED + _RANKED:
            fields = await filled(sample, rpc)
            if set(rights) <= set("rs"):
                reads.append({"op": op, **fields})
            else:
                await rpc(op, fields)
    for content in (_FILE, _NOTE, {"body": "hidden", "private": True}):
        reads.append({"op": "read", "asset": (await rpc("put", {"content": content}))["asset"]})
    await rpc("purge", {"asset": (await rpc("put", {"content": {"body": "gone"}}))["asset"]})
    return [("POST /v1/rpc", STATIC, body) for body in reads]


async def give_access(site):
    post = partial(ok, site)
    member = (await post("POST /v1/members", ADMIN, id="ann", scope="rw"))["token"]
    grant = (await post("POST /v1/grants", ADMIN, scope="read", minutes=60))["token"]
    await post("POST /v1/requests", member, scope="rwd", minutes=5, reason="tidying")
    account = await new_account(site, "bea")
    lists = ("members", "grants", "requests", "audit", "access/default")
    return [
        *((f"GET /v1/{name}", ADMIN, {}) for name in lists),
        *(("GET /v1/session", token, {}) for token in (member, grant, account.token)),
    ]


async def freeze(folder, clock, calls, target):
    async with open_host(folder, variables=ACCESS, clock=clock) as site:
        assistant = await site.connect(token_endpoint_auth_method="client_secret_post")
        await assistant.refresh()
        memory = (await assistant.call("memory_save", content="She drinks sencha."))["memory"]
        calls = [*await give_access(site), *calls, *await fill_a_vault(site)]
        files = [StoreFile.of(site.services.settings, schema) for schema in (OAUTH, CENTER)]
        backup.create(files, target.with_suffix(".zip"), int(clock()))
        frozen = {
            "now": clock(),
            "assistant": {name: value for name, value in vars(assistant).items() if name != "site"},
            "memory": memory["id"],
            "account": {"identity": "bea", "password": PASSWORD},
            "calls": [
                [route, token, body, await ok(site, route, token, **body)]
                for route, token, body in calls
            ],
        }
    target.with_suffix(".json").write_text(json.dumps(frozen, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        clock = Clock()
        clock.advance(-365 * DAY)  # So that nothing can depend on how recent it is.
        calls = pair_a_device(Path(scratch), clock)
        asyncio.run(freeze(Path(scratch), clock, calls, Path(__file__).with_name(sys.argv[1])))
