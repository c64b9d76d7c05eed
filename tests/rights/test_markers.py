"""Plants secrets and private text, sends random requests, and looks for them in every reply."""

import base64
import logging
import random
from collections import Counter
from contextlib import suppress
from dataclasses import replace

from center.errors import CenterError
from center.history.reading import ArchiveHistory
from tests.support.doors import DOORS, fenced_visitors, open_house, within
from tests.support.samples import SAMPLES, SECRET, filled, perform
from tests.support.vaults import encoded

PRIVATE, TITLE = "markerprivatewombat", "markertitlenumbat"
SEED, STEPS = 1, 400
# These show a private asset's text to a caller that may read more than ordinary content.
OPEN_PRIVATE = {
    *("read", "read_many", "read_revision", "archive_read", "diff", "credential_show"),
    "export",
    *("card_fields", "brain_resolve", "persona_world_get", "persona_things", "persona_chat_read"),
    *("GET /v1/memories/{id}", "PUT /v1/memories/{id}"),
}


def spellings(marker):
    """In the clear, and as base64 at any offset."""
    shifted = (base64.urlsafe_b64encode(marker.encode()[start:]) for start in range(3))
    return [marker.lower(), *(text[:-4].decode().lower() for text in shifted)]


def markers_in(text):
    text = text.lower()
    return {m for m in (SECRET, PRIVATE, TITLE) if any(each in text for each in spellings(m))}


def may_show(visitor, door, reply):
    goes_further = {"r", "s"} <= set(visitor.rights)
    is_memory_tool = door.transport == "mcp" and door.op == door.name
    if reply.outcome != "done" or not goes_further or is_memory_tool:
        return set()
    if door.op == "credential_copy":
        return {SECRET}
    return {TITLE, PRIVATE} if door.op in OPEN_PRIVATE else {TITLE}


def unfenced(user):
    return replace(user, caller=replace(user.caller, fence=None))


async def plant(owner):
    """Return the planted assets, by the operation that makes their like."""

    async def make(op, **fields):
        return (await perform(unfenced(owner) if op == "type_create" else owner, op, fields))[
            "asset"
        ]

    text, hidden = f"green tea {PRIVATE}", {"title": f"tea {TITLE}", "private": True}
    fields = {"body": text, "notes": text, "tags": [PRIVATE], "project": PRIVATE, "pinned": True}
    note = await make("put", content=fields | hidden)
    untitled = await make("put", content={"body": text, "private": True})
    turned = await make("put", content={"body": "green tea"})
    await make("put", asset=turned, content=fields | hidden)
    opened = await make("put", content={"body": text, "private": True})
    await make("put", asset=opened, content={"body": "green tea", "private": False})
    deleted = await make("put", content=fields | hidden)
    await make("delete", asset=deleted)
    file = await make("put", content={"kind": "file", "body": encoded(text.encode())} | hidden)
    raw = {"kind": "credential", "title": "tea", "body": encoded(SECRET.encode())}
    moved = await make("put", content={"body": f"green tea {SECRET}", "tags": [SECRET]})
    await make("protect_secret", asset=moved, secret=SECRET)
    notes = [note, untitled, turned, opened, deleted, file, moved, await make("put", content=raw)]

    persona = await make("persona_card", body=text, **hidden)
    await make("persona_world_set", asset=persona, world={"text": text})
    await make("persona_thing_set", asset=persona, name="cup", properties={"text": text})
    await make("persona_chat_append", asset=persona, text=text)
    notes.append(await make("persona_archive", asset=persona))
    await make(
        "type_create", name="bank", fields=[{"name": "leaf"}, {"name": "pin", "kind": "secret"}]
    )
    template = await make("workflow_template_card", steps=[text], **hidden)
    profiles = [op for op, (_, sample) in SAMPLES.items() if SECRET in repr(sample)]
    holders = [await make(op, **SAMPLES[op][1]) for op in profiles if op != "move_secrets"]
    return {
        "put": notes,
        "persona_card": [persona],
        "persona_thing_set": [persona],
        "card_create": [
            await make("card_create", type="bank", values={"leaf": text, "pin": SECRET})
        ],
        "workflow_template_card": [template],
        "workflow_card": [await make("workflow_card", template=template)],
        "brain_card": [
            await make("brain_card", abstract=text, **hidden),
            await make("brain_card", title="tea", links=[note, untitled, moved, *holders]),
        ],
        "credential_set": holders,
        "otp_card": holders,
    }


class Chance:
    """Aims each sample at what was planted, or at what earlier requests made of it."""

    def __init__(self, seed, owner, planted):
        self.random, self.owner, self.planted = random.Random(seed), owner, planted

    async def request(self, door):
        request = await filled(door.sample, self._make)
        if door.op == "put" or door.name.startswith("PUT"):
            change = self.random.choice([{"title": "tea"}, {"tags": ["tea"]}, {"kind": "file"}])
            target = (await self._make("put", {}))["asset"]
            return (
                {"asset": target, "content": change}
                if door.op == "put"
                else change | {"id": target}
            )
        if request and self.random.random() < 0.1:  # An error must not quote what was sent.
            name = self.random.choice(sorted(request))
            request[name] = (
                {"wrong": [SECRET]} if name not in ("id", "world", "properties") else "x"
            )
        return request

    async def _make(self, op, fields):
        if op.startswith("project_"):  # Only a caller with the whole vault can make these.
            return await perform(unfenced(self.owner), op, fields)
        if op not in self.planted or (self.random.random() < 0.1 and fields):
            with suppress(CenterError):
                return await perform(self.owner, op, fields)
        everything = [asset for assets in self.planted.values() for asset in assets]
        fitting = op in self.planted and self.random.random() < 0.7
        asset, revision = self.random.choice(self.planted[op] if fitting else everything), "none"
        with suppress(CenterError):
            revision = self.random.choice(
                (await self.owner.run(ArchiveHistory(asset))).revisions
            ).revision
        return {"asset": asset, "revision": revision, "url": "https://hooks.test/other"}


async def test_no_marker_is_seen_where_it_must_not_be(tmp_path, caplog):
    for package in ("center", "gateway", "mcp_tools", "oauth"):
        caplog.set_level(logging.DEBUG, package)
    async with open_house(tmp_path) as house:
        chance = Chance(SEED, house.owner, await plant(house.owner))
        await perform(house.owner, "webhook_allow", {"url": "https://hooks.test/all"})
        await perform(
            house.owner, "hook_set", {"event": "updated", "url": "https://hooks.test/all"}
        )
        seen, outcomes = set(), Counter()
        for step in range(STEPS):
            door = chance.random.choice(DOORS)
            fit = [
                visitor
                for visitor in house.visitors
                if set(door.needs) <= set(visitor.rights)
                and (door.transport == "mcp" or not visitor.is_connection)
            ]
            visitor = chance.random.choice(fit if chance.random.random() < 0.95 else house.visitors)
            reply = await visitor.knock(door, await chance.request(door))
            found = markers_in(reply.text)
            assert found <= may_show(visitor, door, reply), (step, visitor.rights, str(door), reply)
            seen |= found
            outcomes[reply.outcome] += 1
        stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())

    assert house.posted.called and not markers_in(repr(house.posted.call_args_list))
    assert not markers_in(stored.decode("latin-1"))
    assert not markers_in(caplog.text + repr([vars(record) for record in caplog.records]))
    # The search would have found them, and the requests did reach the vault.
    assert seen == {SECRET, PRIVATE, TITLE}
    assert outcomes["done"] > STEPS / 3 and outcomes["failed"] > STEPS / 10


async def test_no_marker_crosses_a_fence(tmp_path):
    async with open_house(tmp_path) as house:
        owner, visitors = house.owner, await fenced_visitors(house, "shop")
        planted = await plant(within(owner, PRIVATE))
        text = f"green tea {PRIVATE} {TITLE}"
        ordinary = await owner.save(text, project=PRIVATE, tags=(TITLE,), pinned=True)
        moved = await owner.save(text, project=PRIVATE)
        await owner.save("green tea", moved, project="shop", links=(ordinary,))
        replaced = await owner.save("old green tea", project="shop")
        await perform(owner, "put", {"asset": ordinary, "content": {}, "supersedes": [replaced]})
        # A secret that has no project may be any project's.
        loose = await perform(owner, "credential_set", {"title": TITLE, "secret": SECRET})
        planted["put"] += [ordinary, *[moved, replaced] * 4]
        planted["credential_set"].append(loose["asset"])
        chance, outcomes = Chance(SEED, within(owner, PRIVATE), planted), Counter()
        for door in DOORS:
            request = await chance.request(door)
            reply = await visitors[door.transport == "mcp"].knock(door, request)
            assert not markers_in(reply.text), (str(door), reply)
            assert ordinary not in reply.text or ordinary in repr(request), (str(door), reply)
            outcomes[reply.outcome] += 1
    assert min(outcomes["done"], outcomes["failed"]) > len(DOORS) / 5
