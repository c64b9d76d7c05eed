import asyncio
import base64
import hmac
import logging
import threading
from contextlib import asynccontextmanager

import msgspec
import pytest

from center import wire
from center.access.caller import Author, Caller
from center.access.grants import NewGrant
from center.access.members import MemberChange, NewMember
from center.access.messages import Unlock
from center.access.principal import OPERATOR, Principal
from center.access.rights import Right
from center.errors import Conflict, Forbidden, Invalid, LimitReached, TooLarge
from center.hooks import deliveries, operations, outbox
from center.hooks.notices import Notice
from center.operations import OPERATIONS
from center.store.vaults import find_vault
from tests.support.center import ORDINARY, PASSWORD, User, center_in, on_disk, user_of
from tests.support.clock import DAY, MINUTE
from tests.support.tls import TlsSite
from tests.support.upstream import Reply, hangs_up

PATH = "/in/marker-in-the-url"


@pytest.fixture(scope="module")
def tls_site(tmp_path_factory):
    with TlsSite(tmp_path_factory.mktemp("receiver")).running() as site:
        yield site


@pytest.fixture
def receiver(tls_site):
    tls_site.requests, tls_site.routes, tls_site.reply = [], {}, Reply(status=204)
    return tls_site


class Held:
    """A receiver that answers only once it is released."""

    def __init__(self):
        self.reached, self.released = threading.Event(), threading.Event()

    def __call__(self, handler):
        self.reached.set()
        self.released.wait(30)
        Reply()(handler)

    async def is_reached(self):
        return await asyncio.to_thread(self.reached.wait, 10)


@pytest.fixture
def held(receiver):
    receiver.routes[PATH] = held = Held()
    yield held
    held.released.set()


class Hooked:
    def __init__(self, owner, receiver):
        self.owner, self.center, self.receiver = owner, owner.center, receiver
        self.url = receiver.url + PATH

    async def call(self, op, by=None, **fields):
        return await (by or self.owner).run(wire.convert(fields, OPERATIONS[op]))

    async def hook(self, event="created", **fields):
        return await self.call("hook_set", **{"event": event, "url": self.url, **fields})

    async def heard(self):
        await self.center.deliveries.idle()
        return [(each.body["type"], each.body["data"]["asset"]) for each in self.receiver.requests]

    async def listed(self):
        await self.center.deliveries.idle()
        return (await self.call("hook_list")).hooks

    async def later(self, seconds):
        """Let that time pass and the server's sweep run. Return all that was heard."""
        await self.center.deliveries.idle()
        self.center.store.clock.advance(seconds)
        await self.center.sweep()
        return await self.heard()

    async def bearer(self, token):
        return User(self.center, Caller.of(await self.center.bearers.authenticate(token)))


def trusting(receiver):
    return {"WEBHOOK_ALLOW_HOSTS": "localhost", "OUTBOUND_CA_FILE": str(receiver.ca_file)}


async def hooked_in(center, receiver):
    await user_of(center)
    principal = Principal.owner("owner:1", await find_vault(center.store, "default"))
    hooked = Hooked(User(center, Caller.of(principal)), receiver)
    await hooked.call("webhook_allow", url=hooked.url)
    return hooked


@asynccontextmanager
async def opened(folder, receiver, **variables):
    async with center_in(folder, **trusting(receiver) | variables) as center:
        yield await hooked_in(center, receiver)


@pytest.fixture
async def vault(tmp_path, receiver):
    async with opened(tmp_path, receiver) as hooked:
        yield hooked


def is_signed(request, secret):
    signed = f"{request.headers['webhook-id']}.{request.headers['webhook-timestamp']}.".encode()
    key = base64.b64decode(secret.removeprefix("whsec_"))
    digest = hmac.digest(key, signed + msgspec.json.encode(request.body), "sha256")
    return request.headers["webhook-signature"] == f"v1,{base64.b64encode(digest).decode()}"


async def test_a_delivery_is_signed_and_carries_only_ids(vault, receiver):
    await vault.owner.save("Before there was a hook")
    hook = await vault.hook()
    note = await vault.call("put", content={"title": "Title", "body": "Body"})
    assert await vault.heard() == [("created", note.asset)]
    (request,) = receiver.requests
    ids = {"hook": hook.asset, "asset": note.asset, "revision": note.revision}
    assert request.body["data"] == {"vault": vault.owner.caller.vault, **ids}
    assert set(request.body) == {"type", "timestamp", "data"}
    assert is_signed(request, hook.secret)
    (listed,) = await vault.listed()
    assert (listed.last.ok, listed.delivered, listed.failed) == (True, 1, 0)
    assert hook.secret not in repr(listed)


@pytest.mark.parametrize("event", ["updated", "deleted", "world_changed", "chat_appended"])
async def test_a_hook_hears_its_event_within_its_filters(vault, event):
    wanted = (await vault.call("persona_card", title="Ada", tags=["Watched"])).asset
    untagged = (await vault.call("persona_card", title="Bob")).asset
    note = await vault.owner.save("Of another kind", tags=("watched",))
    await vault.hook(event, kind="card", tag="WATCHED")
    for asset in (wanted, untagged):
        await vault.call("persona_world_set", asset=asset, world={})
        await vault.call("persona_chat_append", asset=asset, text="Hello")
    for asset in (wanted, untagged, note):
        await vault.owner.save("Changed", asset)
        await vault.call("delete", asset=asset)
    assert await vault.heard() == [(event, wanted)]


async def test_a_hook_hears_nothing_of_another_vault_and_can_be_fired(vault):
    hook = await vault.hook()
    await (await user_of(vault.center, "another")).save("Elsewhere")
    await vault.call("hook_fire", hook=hook.asset)
    assert await vault.heard() == [("manual", None)]


async def test_a_hanging_webhook_holds_up_no_write_and_no_other_hook(vault, receiver, held):
    receiver.routes["/other"] = other = Held()
    other.released.set()
    await vault.hook(name="a")
    await vault.call("webhook_allow", url=f"{receiver.url}/other")
    await vault.hook("updated", name="b", url=f"{receiver.url}/other")
    first = await vault.owner.save("First")
    assert await held.is_reached()
    second = await vault.owner.save("Second")
    await vault.owner.save("Changed", first)
    assert await other.is_reached()
    assert (await vault.call("hook_list")).hooks[0].last is None
    held.released.set()
    assert await vault.heard() == [("created", first), ("updated", first), ("created", second)]


@pytest.mark.parametrize(
    ("reply", "variables", "detail"),
    [
        (Reply(status=500), {}, "500"),
        (Reply(status=307, headers={"location": "/elsewhere"}), {}, "307"),
        (hangs_up, {}, "Failed"),
        (Reply(), {"WEBHOOK_ALLOW_HOSTS": "", "CIMD_ALLOW_HOSTS": "localhost"}, "no public"),
    ],
)
async def test_a_failure_is_recorded_and_no_secret_is_logged_or_stored(
    tmp_path, receiver, caplog, reply, variables, detail
):
    caplog.set_level(logging.INFO)
    receiver.reply = reply
    async with opened(tmp_path, receiver, **variables) as vault:
        hook = await vault.hook(name="marker-name", tag="marker-tag")
        note = await vault.owner.save("Saved", tags=("marker-tag",))
        (listed,) = await vault.listed()
        assert (listed.last.ok, listed.failed + listed.waiting) == (False, 1)
        assert detail in listed.last.detail
        assert (await vault.call("read", asset=note)).body == "Saved"
    assert len(receiver.requests) == (0 if variables else 1)
    files = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    for secret in ("marker-", hook.secret):
        assert secret.encode() not in files + caplog.text.encode()


async def test_the_queue_is_bounded_and_says_what_it_dropped(vault, held, monkeypatch):
    monkeypatch.setattr(outbox, "MAX_WAITING_PER_HOOK", 2)
    hook = await vault.hook()
    await vault.call("hook_fire", hook=hook.asset)
    assert await held.is_reached()
    await vault.call("hook_fire", hook=hook.asset)
    with pytest.raises(LimitReached):
        await vault.call("hook_fire", hook=hook.asset)
    await vault.owner.save("No room")
    held.released.set()
    (listed,) = await vault.listed()
    assert (listed.delivered, listed.failed) == (2, 1)


@pytest.mark.parametrize(
    "stop",
    [
        lambda center: center.locking.lock(OPERATOR),
        lambda center: center.close(),
    ],
)
async def test_a_lock_or_a_close_cancels_deliveries(tmp_path, vault, held, stop):
    await vault.hook()
    first = await vault.owner.save("In flight")
    await vault.owner.save("Waiting")
    assert await held.is_reached()
    await stop(vault.center)
    assert await vault.heard() == [("created", first)]
    assert on_disk(tmp_path, "SELECT delivered, failed FROM hooks") == [(0, 0)]
    assert on_disk(tmp_path, "SELECT tries, claimed_until FROM deliveries") == [(0, 0)] * 2


async def test_disallowing_ends_hooks_for_good_and_what_was_waiting(vault, held):
    await vault.hook()
    first = await vault.owner.save("In flight")
    await vault.owner.save("Waiting")
    assert await held.is_reached()
    await vault.call("webhook_disallow", url=vault.url)
    await vault.call("undo", subject="owner:1", since=0)
    assert (await vault.call("webhook_list")).webhooks == []
    await vault.call("webhook_allow", url=vault.url)
    held.released.set()
    assert (await vault.heard(), await vault.listed()) == ([("created", first)], [])


async def ends_after(vault, creator, loss):
    await vault.hook(by=creator)
    first = await vault.owner.save("Heard")
    assert await vault.heard() == [("created", first)]
    await loss()
    assert await vault.listed() == []
    await vault.owner.save("Unheard")
    assert await vault.heard() == [("created", first)]
    assert await vault.center.deliveries.courier.hooks_of(vault.owner.caller.vault) == []


@pytest.mark.parametrize(
    "loss",
    [
        lambda members: members.remove(OPERATOR, "ann"),
        lambda members: members.set(OPERATOR, "ann", MemberChange(scope="write")),
    ],
)
async def test_a_hook_ends_with_its_member(vault, loss):
    ann = await vault.center.members.add(OPERATOR, NewMember(id="ann", scope="read_write"))
    await ends_after(vault, await vault.bearer(ann.token), lambda: loss(vault.center.members))


async def test_a_hook_ends_with_its_grant(vault):
    wanted = wire.convert({"scope": "read_write", "minutes": 1}, NewGrant)
    grant = await vault.center.grants.issue(vault.owner.caller.principal, wanted)

    async def expire():
        vault.center.store.clock.advance(60)

    await ends_after(vault, await vault.bearer(grant.token), expire)


async def test_a_hook_ends_with_its_connection(make_site, receiver):
    site = await make_site(**trusting(receiver))
    await site.connect()
    connections = site.services.oauth.connections
    (connection,) = await connections.established()
    vault = await hooked_in(site.services.center, receiver)
    author = Author(connection.subject, connection.id)
    assistant = await user_of(vault.center, rights=ORDINARY | Right.SECRETS, author=author)
    await ends_after(vault, assistant, lambda: connections.revoke(connection.id))


async def test_a_connection_that_cannot_be_checked_is_told_nothing(vault):
    await vault.hook(by=await user_of(vault.center, rights=ORDINARY | Right.SECRETS))
    await vault.owner.save("Unheard")
    assert await vault.heard() == []
    assert "cannot check" in (await vault.listed())[0].last.detail


async def test_a_hook_survives_a_restart_only_with_its_static_grant(tmp_path, receiver):
    token = "a-static-token-that-is-long-enough"
    configured = {"MEMORIES_CENTER_GRANTS": f"{token}:read_write"}
    async with opened(tmp_path, receiver, **configured) as vault:
        await vault.hook(by=await vault.bearer(token))
    for variables in (configured, {}, configured):
        async with opened(tmp_path, receiver, **variables) as vault:
            await vault.owner.save("Heard only the first time")
            assert len(await vault.heard()) == 1


async def test_an_update_keeps_omitted_fields_and_shows_a_secret_only_when_rotating(vault):
    first = await vault.hook(name="Sync", kind="card")
    second = await vault.call("hook_set", hook=first.asset, kind=None)
    (listed,) = await vault.listed()
    assert (listed.name, listed.kind, listed.url, second.secret) == ("Sync", None, vault.url, None)
    for op in ("hook_set", "hook_delete"):
        with pytest.raises(Conflict):
            await vault.call(op, hook=first.asset, expected_revision=first.revision)
    rotated = await vault.call("hook_set", hook=first.asset, rotate_secret=True)
    assert rotated.secret not in (None, first.secret)
    await vault.call("hook_delete", hook=first.asset, expected_revision=rotated.revision)
    assert await vault.listed() == []


async def test_what_is_refused(vault, monkeypatch):
    for url in ("http://a.test", "https://u@a.test", "https://a.test:x", "https://a.test/\n", "a"):
        with pytest.raises(Invalid, match="webhook's URL"):
            await vault.call("webhook_allow", url=url)
    for suffix in ("/", "?a", "x"):
        with pytest.raises(Forbidden, match="exact URL"):
            await vault.hook(url=vault.url + suffix)
    # Whoever sets a hook can see every asset that it may tell of.
    with pytest.raises(Forbidden, match="secrets"):
        await vault.hook(by=vault.owner.holding(ORDINARY))
    assert all(Right.SECRETS in operation.needs for operation in operations.OPERATIONS)
    monkeypatch.setattr(operations, "MAX_HOOKS", 1)
    monkeypatch.setattr(operations, "MAX_WEBHOOKS", 1)
    await vault.hook()
    with pytest.raises(TooLarge):
        await vault.hook()
    with pytest.raises(TooLarge):
        await vault.call("webhook_allow", url=vault.url + "2")


async def refused_once(vault, **fields):
    """Set a hook, and save a note whose notice now waits for a retry that would succeed."""
    vault.receiver.reply = Reply(status=503)
    hook, note = await vault.hook(**fields), await vault.owner.save("Saved")
    assert await vault.heard() == [("created", note)]
    vault.receiver.reply = Reply()
    return hook, note


async def test_a_retry_follows_a_restart_with_the_same_id_and_body(tmp_path, receiver):
    async with opened(tmp_path, receiver) as vault:
        hook, note = await refused_once(vault)
        (listed,) = await vault.listed()
        assert (listed.waiting, listed.failed) == (1, 0) and "tried again" in listed.last.detail
    ((sealed,),) = on_disk(tmp_path, "SELECT sealed FROM deliveries")
    assert b"created" not in sealed
    async with opened(tmp_path, receiver) as vault:
        assert len(await vault.later(0)) == 1
        assert await vault.later(MINUTE) == await vault.later(DAY) == [("created", note)] * 2
        (listed,) = await vault.listed()
    assert (listed.delivered, listed.failed, listed.waiting) == (1, 0, 0)
    first, second = receiver.requests
    assert (first.headers["webhook-id"], first.body) == (second.headers["webhook-id"], second.body)
    assert first.headers["webhook-timestamp"] < second.headers["webhook-timestamp"]
    assert is_signed(second, hook.secret)


async def test_tries_back_off_and_end_where_it_can_be_seen(vault, receiver, caplog):
    await refused_once(vault)
    receiver.reply = Reply(status=429)
    for tries, wait in enumerate(outbox.RETRY_SECONDS, 1):
        assert len(await vault.later(wait - 1)) == tries
        assert len(await vault.later(1)) == tries + 1
    assert len(await vault.later(30 * DAY)) == 11
    (listed,) = await vault.listed()
    assert (listed.failed, listed.waiting) == (1, 0)
    assert "Given up after 11 tries" in listed.last.detail and "gave up" in caplog.text


@pytest.mark.parametrize("status", [301, 400, 410])
async def test_a_refusal_is_not_tried_again(vault, receiver, status):
    receiver.reply = Reply(status=status)
    await vault.hook()
    await vault.owner.save("Saved")
    assert len(await vault.later(DAY)) == 1
    assert (await vault.listed())[0].last.detail == f"Its server answered {status}. Given up."


async def test_a_notice_that_waits_or_is_damaged_holds_up_no_later_one(tmp_path, vault):
    _, first = await refused_once(vault)
    second = await vault.owner.save("Second")
    await vault.heard()
    on_disk(tmp_path, "UPDATE deliveries SET sealed = randomblob(60)")
    assert await vault.later(DAY) == [("created", first), ("created", second)]
    (listed,) = await vault.listed()
    assert (listed.failed, listed.waiting) == (1, 0) and "integrity" in listed.last.detail


async def test_a_write_that_is_rolled_back_sends_nothing(tmp_path, vault):
    async def fail(_):
        raise Conflict("Too late.")

    hook = await vault.hook()
    vault.center.dispatcher.before_commit.append(fail)
    for write in (vault.owner.save("Never stored"), vault.call("hook_fire", hook=hook.asset)):
        with pytest.raises(Conflict):
            await write
    assert (await vault.later(DAY), on_disk(tmp_path, "SELECT id FROM deliveries")) == ([], [])


async def test_one_replica_sends_and_another_takes_over_a_lapsed_claim(vault, held):
    center = vault.center
    other = deliveries.Deliveries(
        center.deliveries.courier, center.deliveries._poster, center.store.clock
    )
    hook = await vault.hook()
    first, second = await vault.owner.save("In flight"), await vault.owner.save("Waiting")
    assert await held.is_reached()
    await other.send_due()
    await other.idle()
    assert len(vault.receiver.requests) == 1
    await center.deliveries.close()
    held.released.set()
    assert await other.courier.claim(vault.owner.caller.vault, hook.asset)  # And it is killed.
    for seconds, heard in ((outbox.CLAIM_SECONDS - 1, [first]), (1, [first, first, second])):
        center.store.clock.advance(seconds)
        await other.send_due()
        await other.idle()
        assert await vault.heard() == [("created", each) for each in heard]


async def test_many_hooks_on_one_slow_server_leave_room(tmp_path, vault, held, monkeypatch):
    monkeypatch.setattr("gateway.runtime.outbound.TIMEOUT", 30)
    (tmp_path / "other").mkdir()
    with TlsSite(tmp_path / "other").running() as other:
        await vault.call("webhook_allow", url=other.url)
        for _ in range(deliveries.MAX_IN_FLIGHT):
            await vault.hook(name="slow")
        await vault.hook(name="the last", url=other.url)
        await vault.owner.save("Saved")
        # Its certificate is not trusted here, so an outcome is all that shows its turn.
        while not (hooks := (await vault.call("hook_list")).hooks)[-1].last:
            await asyncio.sleep(0)
        assert not any(each.last for each in hooks[:-1])


@pytest.mark.parametrize("op", ["hook_delete", "webhook_disallow"])
async def test_a_retry_goes_with_its_hook(tmp_path, vault, op):
    hook, _ = await refused_once(vault)
    await vault.call(op, **{"hook": hook.asset} if op == "hook_delete" else {"url": vault.url})
    assert on_disk(tmp_path, "SELECT id FROM deliveries") == []
    assert len(await vault.later(DAY)) == 1


async def test_a_retry_goes_with_its_creators_access(tmp_path, vault):
    ann = await vault.center.members.add(OPERATOR, NewMember(id="ann", scope="read_write"))
    await refused_once(vault, by=await vault.bearer(ann.token))
    await vault.center.members.remove(OPERATOR, "ann")
    assert len(await vault.later(DAY)) == 1
    assert on_disk(tmp_path, "SELECT id FROM deliveries") == []


async def test_a_retry_goes_with_its_vault(tmp_path, vault):
    await user_of(vault.center, "other")
    principal = Principal.owner("owner:1", await find_vault(vault.center.store, "other"))
    other = Hooked(User(vault.center, Caller.of(principal)), vault.receiver)
    await other.call("webhook_allow", url=other.url)
    await refused_once(other)
    await vault.center.vaults.delete(OPERATOR, "other", "other")
    assert on_disk(tmp_path, "SELECT id FROM deliveries") == []
    assert len(await vault.later(DAY)) == 1


async def test_a_retry_waits_out_a_lock_and_a_clock_that_was_wrong(vault):
    vault.center.store.clock.advance(365 * DAY)
    await refused_once(vault)
    await vault.center.locking.lock(OPERATOR)
    assert len(await vault.later(-365 * DAY)) == 1
    await vault.center.locking.unlock(OPERATOR, Unlock(PASSWORD))
    assert len(await vault.later(0)) == 2


async def test_a_purge_leaves_only_the_notice_that_the_asset_is_gone(tmp_path, vault, receiver):
    _, kept = await refused_once(vault)
    await vault.hook("deleted")
    receiver.reply = Reply(status=503)
    purged = await vault.owner.save("To be purged")
    await vault.call("delete", asset=purged)
    await vault.heard()
    await vault.call("purge", asset=purged)
    assert len(on_disk(tmp_path, "SELECT id FROM deliveries")) == 2
    receiver.requests, receiver.reply = [], Reply()
    assert sorted(await vault.later(DAY)) == [("created", kept), ("deleted", purged)]


async def test_a_released_program_can_still_queue_notices(vault):
    events = []
    hook, vault_id = await vault.hook(), vault.owner.caller.vault
    vault.center.dispatcher.listeners.append(lambda _, heard: events.extend(heard))
    note = await vault.owner.save("Saved")
    vault.center.deliveries.hear(vault_id, events)
    await vault.heard()
    assert vault.center.deliveries.enqueue(vault_id, hook.asset, [Notice("manual", 0)]) == 0
    assert await vault.heard() == [("created", note), ("created", note), ("manual", None)]
