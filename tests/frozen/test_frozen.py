"""Stores that an earlier version wrote open whole. `freeze.py` makes them."""

import json
from pathlib import Path

import pytest

from gateway.config.settings import Settings
from gateway.storage import backup
from gateway.storage.schema import CENTER, OAUTH
from tests.support.accounts import ok, open_host
from tests.support.api import ACCESS, STATIC
from tests.support.clock import Clock
from tests.support.site import Assistant

FROZEN = sorted(Path(__file__).parent.glob("*.zip"))


def without_additions(reply, recorded):
    """A later version may say more, but nothing else."""
    if isinstance(reply, dict) and isinstance(recorded, dict):
        return {k: without_additions(v, recorded[k]) for k, v in reply.items() if k in recorded}
    if isinstance(reply, list) and isinstance(recorded, list) and len(reply) == len(recorded):
        return list(map(without_additions, reply, recorded))
    return reply


def test_todays_schemas_are_frozen():
    name = f"oauth-{OAUTH.revisions()[-1]}-center-{CENTER.revisions()[-1]}"
    assert name in [path.stem for path in FROZEN], f"Run python -m tests.frozen.freeze {name}"


@pytest.mark.parametrize("path", FROZEN, ids=lambda path: path.stem)
async def test_a_frozen_site_answers_as_it_did_and_takes_new_writes(path, tmp_path):
    frozen, clock = json.loads(path.with_suffix(".json").read_text()), Clock()
    clock.now = frozen["now"]
    places = {"DATABASE_PATH": "oauth.sqlite", "MEMORIES_CENTER_DATA": "center"}
    settings = {name: str(tmp_path / place) for name, place in places.items()}
    backup.restore(path, Settings.load(settings))

    async with open_host(tmp_path, variables=ACCESS, clock=clock) as site:
        for route, token, body, recorded in frozen["calls"]:
            reply = await ok(site, route, token, **body)
            assert without_additions(reply, recorded) == recorded, (route, body)

        assistant = Assistant(site, **frozen["assistant"])
        assert await assistant.has_access()
        assert (await assistant.refresh()).status_code == 200
        found = await assistant.call("memory_recall", query="sencha")
        assert [memory["id"] for memory in found["results"]] == [frozen["memory"]]
        await assistant.call("memory_update", id=frozen["memory"], content="She drinks matcha.")
        await assistant.connect()  # The owner's password still signs in.
        await ok(site, "POST /v1/auth/login", **frozen["account"])
        verified = await ok(site, "POST /v1/rpc", STATIC, op="verify")
        assert verified["revisions"] > 50 and not verified["problems"]
