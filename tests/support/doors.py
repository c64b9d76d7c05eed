"""One site with every tool allowed, and every kind of caller at every way in to its vault."""

import re
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from unittest.mock import patch

from center.access.fence import Fence
from gateway.runtime.outbound import GuardedClient
from mcp_tools.vault.backend import CATALOGUE
from tests.support.api import ACCESS, ADMIN, bearer
from tests.support.center import user_of
from tests.support.samples import ROUTE_SAMPLES, SAMPLES, TOOL_SAMPLES
from tests.support.site import Assistant, open_site, query_of
from tests.support.vaults import as_owner

BEARERS = {
    "read": "rs",
    "write": "ws",
    "read_write": "rws",
    "read_write_delete": "rwds",
    "allow_all": "rwdsa",
}
CONNECTIONS = ("r", "w", "d", "rwd", "rwds")
_OAUTH = {"r": "memory:read", "w": "memory:write", "d": "memory:delete", "s": "memory:secrets"}


@dataclass(frozen=True)
class Door:
    transport: str
    name: str
    needs: str
    sample: dict

    @property
    def op(self):
        return self.name.removeprefix("vault_")

    def __str__(self):
        return f"{self.transport} {self.name}"


DOORS = [
    *(Door("rpc", op, *row) for op, row in SAMPLES.items()),
    *(Door("rest", route, *row) for route, row in ROUTE_SAMPLES.items()),
    *(Door("mcp", f"vault_{op}", *row) for op, row in SAMPLES.items()),
    *(Door("mcp", tool, *row) for tool, row in TOOL_SAMPLES.items()),
]


@dataclass(frozen=True)
class Reply:
    outcome: str
    """done, forbidden (for want of rights) or failed."""
    text: str


@dataclass(frozen=True)
class Visitor:
    rights: str
    client: Assistant
    writer: dict
    """How `undo` names it."""

    @property
    def is_connection(self):
        return "connection" in self.writer

    async def knock(self, door, fields):
        fields = self.writer | fields if door.op == "undo" else dict(fields)
        if door.op == "redo" and set("rwd") <= set(self.rights):
            fields["undo"] = await self._own_undo(door)
        http, headers = self.client.site.http, bearer(self.client.access_token)
        if door.transport == "mcp":
            response = await self.client.attempt(door.name, **fields)
        elif door.transport == "rpc":
            response = await http.post("/v1/rpc", headers=headers, json={"op": door.name} | fields)
        else:
            method, path = door.name.format(id=fields.pop("id", "")).split(" ", 1)
            where = {"params" if method == "GET" else "json": fields}
            response = await http.request(method, path, headers=headers, **where)
        assert response.status_code < 500, (door, response.text)
        outcome = {200: "done", 201: "done", 401: "forbidden", 403: "forbidden"}.get(
            response.status_code
        )
        if door.transport == "mcp" and outcome == "done":
            result = response.json().get("result")
            outcome = None if not result or result.get("isError") else outcome
        return Reply(outcome or "failed", response.text)

    async def _own_undo(self, door):
        """Through the same transport, so that a caller whom it refuses changes nothing."""
        for op in ("put", "undo"):
            other = Door(door.transport, door.name.replace("redo", op), *SAMPLES[op])
            reply = await self.knock(other, other.sample)
        return "".join(re.findall(r'"undo":"(\w+)"', reply.text)) or "none"


@dataclass(frozen=True)
class House:
    site: object
    owner: object
    visitors: list
    stranger: Visitor
    """Holds allow_all, in another vault."""
    posted: object
    """Stands in for every webhook, so that nothing leaves this process."""


def within(user, *projects, general=False):
    return replace(user, caller=replace(user.caller, fence=Fence.of(projects, general)))


async def fenced_visitors(house, project):
    """A member and a connection with every right, in one project and the general memories."""
    site, reach = house.site, {"projects": [project], "general": True}
    scopes, client = list(_OAUTH.values()), await site.register()
    page = await site.browser.open(client.authorization_url(scope=" ".join(scopes)))
    answer = {"scope": scopes, "target": "default", "reach": "some", "more_projects": project}
    back = await site.browser.submit(page, "/consent", decision="allow", **answer)
    await client.redeem(query_of(back.headers["location"])["code"])
    access = await site.services.access_tokens.authenticate(client.access_token)
    return [
        await _member(site, f"in-{project}", "allow_all", "default", **reach),
        Visitor("rwds", client, {"connection": access.connection.id}),
    ]


@asynccontextmanager
async def open_house(folder):
    variables = ACCESS | {"ALLOWED_TOOLS": ",".join(CATALOGUE), "MCP_RATE_LIMIT": "0"}
    with patch.object(GuardedClient, "post", return_value=204) as posted:
        async with open_site(folder, **variables) as site:
            owner = as_owner(await user_of(site.services.center))
            visitors = [await _member(site, scope, scope, "default") for scope in BEARERS]
            visitors += [await _connection(site, owner, rights) for rights in CONNECTIONS]
            yield House(
                site, owner, visitors, await _member(site, "stranger", "allow_all", "work"), posted
            )


async def _member(site, name, scope, vault, **more):
    member = {"id": name, "scope": scope, "vault": vault, **more}
    token = (await site.http.post("/v1/members", headers=bearer(ADMIN), json=member)).json()[
        "token"
    ]
    return Visitor(BEARERS[scope], Assistant(site, "", access_token=token), {"subject": name})


async def _connection(site, owner, rights):
    scopes, client = [_OAUTH[letter] for letter in rights], await site.register()
    await client.redeem(await client.code(scopes, scope=" ".join(scopes)))
    access = await site.services.access_tokens.authenticate(client.access_token)
    assert (access.connection.target, set(access.scopes)) == (owner.caller.vault, set(scopes))
    return Visitor(rights, client, {"connection": access.connection.id})
