from functools import partial

import pytest
from msgspec import structs

from center.access.members import MemberChange
from center.access.scopes import Scope
from center.client.identity import Identity
from center.devices import sealed
from center.devices.records import MAX_SECRET_BYTES, Rotation
from center.devices.replies import SealedCard
from center.errors import (
    Conflict,
    Forbidden,
    Invalid,
    LimitReached,
    Locked,
    Malformed,
    NotFound,
    TooLarge,
    Unauthenticated,
    Unavailable,
)
from center.history.restoring import Reapply, Undo
from center.vault.assets import Put, Read
from center.vault.content import Fields
from tests.center.devices.world import World, resigned
from tests.support.api import PASSWORD


def rotation(laptop, old, new):
    return resigned(Rotation("corp", laptop.attestation.vault, "", new.key, ()), old, new)


def test_a_secret_arrives_unchanged_up_to_its_limit(world):
    laptop, secret = world.paired(), "é\r\n\0 ".ljust(MAX_SECRET_BYTES - 1, "x")
    world.approver.seal("db", secret)
    for refused, error in ((secret + "x", TooLarge), ("", Invalid)):
        with pytest.raises(error):
            world.approver.seal("db", refused)
    assert laptop.read() == secret


def test_the_center_takes_an_envelope_only_from_the_known_signer_with_a_higher_version(world):
    laptop, me = world.paired(), world.approver.identity
    world.approver.seal("db", "one")
    [second] = world.approver.seal("db", "two")
    for envelope, error in (
        (second, Conflict),
        (resigned(second, me, version=1), Conflict),
        (resigned(second, Identity(), version=3), Forbidden),
        (structs.replace(second, version=3), Invalid),
        (resigned(second, me, version=3, recipient="ab" * 32), Invalid),
        (resigned(second, me, version=3, center="other"), Invalid),
        (resigned(second, me, device=world.machine().ask().id), NotFound),
    ):
        with pytest.raises(error):
            world.ann.put_envelope(envelope)
    with pytest.raises(Invalid, match="another card"):
        world.ann.call("PUT", "/v1/sealed/{}/x/{}", SealedCard, world.vault, laptop.id, body=second)
    assert laptop.read() == "two"
    world.approver.revoke(laptop.id)
    with pytest.raises(Forbidden, match="revoked"):
        world.ann.put_envelope(resigned(second, me, version=3))


def test_a_deleted_envelope_cannot_be_put_back(world):
    laptop = world.paired()
    [envelope] = world.approver.seal("db", "one")
    world.ann.delete_envelope(world.vault, "db", laptop.id)
    with pytest.raises(Conflict):
        world.ann.put_envelope(envelope)
    with pytest.raises(NotFound):
        laptop.read()
    world.new_approver(world.approver.identity).seal("db", "two")
    assert laptop.read() == "two"


def test_a_device_reads_only_its_own_and_only_an_admin_that_is_no_device_writes(world, served):
    laptop, other = world.paired("abe", scope=Scope.READ_WRITE_DELETE), world.paired()
    world.approver.seal("db", "one")
    newer = resigned(laptop.envelope(), world.approver.identity, version=2)
    outsider = World(*served, world.folder).ann
    for bearer in (laptop.own, world.ed, outsider, world.op):
        for refused in (
            partial(bearer.put_envelope, newer),
            partial(bearer.delete_envelope, world.vault, "db", laptop.id),
            partial(bearer.envelope, world.vault, "db", other.id),
            partial(bearer.envelopes, other.id),
        ):
            with pytest.raises((Forbidden, NotFound, Unauthenticated)):
                refused()
    with pytest.raises(NotFound):
        outsider.envelope(outsider.session().vault, "db", other.id)
    assert laptop.own.envelopes().envelopes == [laptop.envelope()]
    assert (laptop.read(), other.read(), laptop.envelope().version) == ("one", "one", 1)


def test_the_audit_holds_fingerprints_and_no_key_code_or_ciphertext(world):
    laptop, old = world.paired(), world.approver.identity
    [envelope] = world.approver.seal("db", "one")
    new = world.approver.rotate()
    world.ann.delete_envelope(world.vault, "db", laptop.id)
    world.approver.revoke(laptop.id)
    entries, keys = list(world.ann.audit_entries()), laptop.device.identity
    wanted = "device.pair device.approve sealed.put identity.rotate sealed.delete device.revoke"
    assert [each.action for each in entries if each.action in wanted] == wanted.split()
    hidden = (old.key, new.key, keys.key, keys.encryption_key, laptop.pairing.code)
    assert [text for text in (*hidden, envelope.ciphertext) if text in str(entries)] == []


def test_the_mark_clears_once_every_active_device_is_resealed_and_never_a_revoked_one(world):
    lost, one, two = world.paired(), world.paired(), world.paired()
    world.approver.seal("db", "old")
    world.approver.revoke(lost.id)
    with pytest.raises(Forbidden):
        world.approver.seal("db", "new", [lost.id])
    world.approver.seal("db", "new", [one.id])
    assert world.marked() == ["db"]
    assert {each.device for each in world.approver.seal("db", "new")} == {one.id, two.id}
    assert (world.marked(), one.read(), two.read()) == ([], "new", "new")


def test_a_vault_holds_a_limited_number_of_envelopes(world, monkeypatch):
    monkeypatch.setattr(sealed, "MAX_ENVELOPES", 1)
    laptop = world.paired()
    world.approver.seal("db", "one")
    with pytest.raises(LimitReached):
        world.approver.seal("mail", "one")
    world.approver.seal("db", "two")
    assert laptop.read() == "two"


def test_a_lock_stops_pairing_and_envelopes_but_not_revoking(world):
    laptop, other = world.paired(), world.machine()
    [envelope] = world.approver.seal("db", "one")
    world.op.lock()
    try:
        for refused in (laptop.read, other.ask, partial(world.ann.put_envelope, envelope)):
            with pytest.raises(Locked):
                refused()
        world.approver.revoke(laptop.id)
    finally:
        world.op.unlock(PASSWORD)
    assert world.statuses() == {laptop.id: "revoked"}


def test_a_device_follows_rotations_and_keeps_what_was_sealed_before_them(world):
    laptop, unclaimed = world.paired(), world.machine().ask().approved()
    world.approver.seal("db", "before")
    world.approver.rotate()
    restored = world.new_approver(Identity.recovered(world.approver.rotate().recovery_code))
    restored.seal("mail", "after")
    for machine in (laptop, unclaimed.claim(), world.paired()):
        if machine in (laptop, unclaimed):
            assert (machine.read(), machine.read("mail")) == ("before", "after")
        assert machine.device.trust.approver.keys[-1] == restored.identity.key


def test_a_rotated_out_key_signs_nothing_new_and_has_one_successor(world):
    laptop, old = world.paired(), world.approver.identity
    stale = world.new_approver(old)
    pairing = stale.inspect(world.machine().ask().pairing.code)
    [envelope] = world.approver.seal("db", "one")
    new = world.approver.rotate()
    for refused in (
        partial(stale.seal, "db", "two"),
        partial(stale.approve, pairing),
        partial(world.ann.put_envelope, resigned(envelope, old, version=2)),
    ):
        with pytest.raises(Forbidden, match="rotated out"):
            refused()
    for fork in (rotation(laptop, old, Identity()), rotation(laptop, new, old)):
        with pytest.raises(Conflict):
            world.ann.rotate_identity(fork)


def test_only_an_admin_member_rotates_only_a_trusted_key_and_with_both_signatures(world):
    laptop, me = world.paired("abe"), world.approver.identity
    good = rotation(laptop, me, Identity())
    for bearer in (world.ed, world.op, laptop.own):
        with pytest.raises(Forbidden, match="member token"):
            bearer.rotate_identity(good)
    with pytest.raises(Forbidden, match="No active device trusts"):
        world.ann.rotate_identity(rotation(laptop, Identity(), Identity()))
    for signers in ([me], [me, me], [Identity(), me]):
        with pytest.raises(Invalid, match="signature"):
            world.ann.rotate_identity(good.signed(*(each.signing for each in signers)))
    assert world.abe.rotate_identity(good) == good


def test_a_rotation_whose_reply_was_lost_is_finished_by_the_next_run(world):
    laptop = world.paired()
    world.lies["POST /v1/devices/identity-rotations"] = lambda _: "nonsense"
    with pytest.raises(Unavailable):
        world.approver.rotate()
    world.lies.clear()
    world.approver.rotate()
    world.approver.seal("db", "one")
    assert (laptop.read(), len(laptop.device.trust.approver.keys)) == ("one", 2)


def test_a_refused_rotation_leaves_no_seed_for_a_thief_to_find(world):
    keys = world.approver._keys
    before = dict(keys)
    with pytest.raises(Forbidden, match="No active device"):
        world.approver.rotate()
    world.lies["GET /v1/devices/log"] = lambda _: "nonsense"
    with pytest.raises(Unavailable):
        world.approver.rotate()
    assert keys == before


def test_the_log_is_read_across_pages(world, monkeypatch):
    monkeypatch.setattr("center.devices.journal.PAGE", 2)
    laptop, _ = world.paired(), world.paired()
    actions = [entry.action for entry in laptop.device.log(laptop.own).entries]
    assert actions == ["device.pair", "device.approve"] * 2


def test_the_e2e_flag_sticks_by_every_route_until_an_owner_that_is_no_device_clears_it(world):
    owner = world.olga
    first = owner.run(Put(Fields(title="db", kind="card", body="in the clear")))
    card, clear = first.asset, Put(Fields(e2e=False), first.asset)
    world.ed.run(Put(Fields(body="", e2e=True), card))
    world.op.set_member(world.id_of("ann"), MemberChange(scope="all"))
    device = world.paired("olga", scope=Scope.ALLOW_ALL).own
    for refused in (
        partial(world.abe.run, clear),
        partial(device.run, clear),
        partial(device.call, "PUT", "/v1/memories/{}", object, card, body={"e2e": False}),
        partial(owner.run, Reapply(card, first.revision)),
        partial(owner.rpc, {"op": "protect_secret", "asset": card, "secret": "hunter2"}),
        partial(owner.run, Put(Fields(title="k", kind="credential", body="eA", e2e=True))),
    ):
        owner.run(Put(Fields(notes="hunter2"), card))
        with pytest.raises(Malformed, match="e2e"):
            refused()
    assert owner.run(Read(card)).e2e
    owner.run(clear)
    assert not owner.run(Read(card)).e2e


def test_undo_leaves_a_card_alone_that_became_e2e(world):
    card = world.olga.run(Put(Fields(title="db", kind="card", body="in the clear"))).asset
    world.ed.run(Put(Fields(body="", e2e=True), card))
    [conflict] = world.olga.run(Undo(0, subject=world.id_of("ed"))).conflicts
    read = world.olga.run(Read(card))
    assert ("`e2e`" in conflict.action, read.e2e, read.body) == (True, True, "")
