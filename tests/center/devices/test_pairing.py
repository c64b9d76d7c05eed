from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from msgspec import structs

from center.access.grants import NewGrant
from center.access.members import MemberChange
from center.access.requests import NewRequest
from center.access.scopes import Scope
from center.client.identity import Identity
from center.devices.records import Attestation, Revocation
from center.errors import (
    CenterError,
    Conflict,
    Forbidden,
    Invalid,
    LimitReached,
    NotFound,
    Unauthenticated,
    Untrusted,
)
from tests.center.devices.world import World, resigned
from tests.support.clock import DAY


def attestation_for(world, machine):
    offer = world.ann.device_log().entries[-1].record
    keys = (offer.fingerprint, offer.signer, offer.encryption_key)
    terms = (offer.name, world.id_of("ann"), offer.scope, int(world.clock()) + DAY)
    return Attestation(offer.center, offer.vault, "", machine.id, *keys, *terms)


def race(work):
    def outcome(_):
        try:
            return bool(work())
        except CenterError as error:
            return type(error)

    with ThreadPoolExecutor(20) as pool:
        return Counter(pool.map(outcome, range(20)))


def test_a_paired_device_has_the_attested_scope_for_90_days(world):
    laptop = world.paired(scope=Scope.READ_WRITE)
    session = laptop.own.session()
    assert (session.scope, session.expires_at) == ("read_write", world.clock() + 90 * DAY)
    assert (laptop.pairing.qr.center, world.statuses()) == ("corp", {laptop.id: "active"})
    world.clock.advance(90 * DAY - 1)
    assert laptop.own.session()
    world.clock.advance(1)
    with pytest.raises(Unauthenticated):
        laptop.own.session()
    assert world.statuses() == {laptop.id: "expired"}
    assert laptop.ask().approved().claim().own.session()


def test_an_active_key_is_refused_and_a_revoked_one_pairs_again(world):
    laptop = world.paired()
    with pytest.raises(Conflict, match="paired already"):
        laptop.ask()
    first = laptop.id
    world.approver.revoke(first)
    laptop.ask().approved().claim()
    world.approver.seal("db", "again")
    assert (laptop.read(), world.statuses()) == ("again", {first: "revoked", laptop.id: "active"})


def test_of_two_pairings_of_one_key_only_one_is_approved(world):
    laptop = world.machine().ask()
    first, second = laptop.pairing, laptop.ask().pairing
    laptop.pairing = first
    laptop.approved().claim()
    laptop.pairing = second
    with pytest.raises(Conflict, match="paired already"):
        laptop.approved()


def test_an_offer_needs_its_own_signature_member_and_center(world):
    laptop = world.machine().ask()
    offer, me = world.ed.device_log().entries[0].record, laptop.device.identity
    for forged in (structs.replace(offer, name="other"), resigned(offer, me, center="other")):
        with pytest.raises(Invalid):
            world.ed.create_pairing(forged)
    grant = world.ann.issue_grant(NewGrant(grantee=world.id_of("ed")))
    for bearer in (world.rita, world.op, world.client(grant.token)):
        with pytest.raises(Forbidden):
            bearer.create_pairing(offer)


def test_a_key_that_nothing_can_be_sealed_to_is_not_approved(world):
    me = world.machine().ask().device.identity
    useless = resigned(world.ed.device_log().entries[0].record, me, encryption_key="00" * 32)
    with pytest.raises(Untrusted, match="not usable"):
        world.approver.inspect(world.ed.create_pairing(useless).code)


def test_a_fingerprint_that_is_cut_short_does_not_use_the_code_up(world):
    pairing = world.machine().ask().pairing
    with pytest.raises(Invalid, match="64"):
        world.approver.inspect(pairing.code, pairing.qr.fingerprint[:8])
    assert world.approver.inspect(pairing.code, pairing.qr.fingerprint)


def test_a_code_is_good_once_in_any_case_and_only_for_who_could_approve(world, served):
    code = world.machine("abe").ask().pairing.code
    for bearer in (world.ed, world.abe):
        with pytest.raises(Forbidden):
            bearer.redeem_pairing_code(code)
    with pytest.raises(NotFound) as elsewhere:
        World(*served, world.folder).ann.redeem_pairing_code(code)
    assert world.approver.inspect(f" {code.lower().replace('-', ' ')}\n")
    with pytest.raises(NotFound) as used:
        world.ann.redeem_pairing_code(code)
    assert str(used.value) == str(elsewhere.value)


def test_a_pairing_lasts_five_minutes(world):
    unused, fetched = world.machine().ask(), world.machine().ask()
    world.clock.advance(299)
    pairing = world.approver.inspect(fetched.pairing.code)
    world.clock.advance(1)
    with pytest.raises(NotFound):
        world.approver.inspect(unused.pairing.code)
    with pytest.raises(Conflict, match="expired"):
        world.approver.approve(pairing)


def test_ten_misses_a_minute_stop_even_the_right_code_for_every_admin(world):
    code = world.machine().ask().pairing.code
    for _ in range(10):
        with pytest.raises(NotFound):
            world.ann.redeem_pairing_code("AAAAA-AAAAA")
    with pytest.raises(LimitReached) as refusal:
        world.abe.redeem_pairing_code(code)
    world.clock.advance(refusal.value.retry_after)
    assert world.abe.redeem_pairing_code(code)


def test_a_corrected_clock_stretches_neither_a_pairing_nor_a_lockout(world):
    world.clock.advance(DAY)
    code = world.machine().ask().pairing.code
    for _ in range(10):
        with pytest.raises(NotFound):
            world.ann.redeem_pairing_code("AAAAA-AAAAA")
    world.clock.advance(-DAY)
    with pytest.raises(LimitReached, match="in 60 seconds"):
        world.ann.redeem_pairing_code("AAAAA-AAAAA")
    world.clock.advance(60)
    assert world.ann.redeem_pairing_code(world.machine().ask().pairing.code)
    world.clock.advance(300)
    with pytest.raises(NotFound):
        world.ann.redeem_pairing_code(code)


def test_of_20_parallel_uses_of_a_code_one_wins(world):
    outcomes = race(partial(world.ann.redeem_pairing_code, world.machine().ask().pairing.code))
    assert outcomes == {True: 1, NotFound: 10, LimitReached: 9}


def test_of_20_parallel_claims_one_wins(world):
    request = world.machine().ask().approved().pairing.request_id
    assert race(partial(world.ed.claim, request)) == {True: 1, Conflict: 19}


def test_only_a_pairing_takes_an_attestation_and_it_takes_nothing_less(world):
    laptop = world.machine().ask()
    with pytest.raises(Invalid, match="attestation"):
        world.ann.approve(laptop.pairing.request_id)
    attestation = resigned(attestation_for(world, laptop), Identity())
    ordinary = world.ed.create_request(NewRequest())
    with pytest.raises(Invalid, match="not a pairing"):
        world.ann.approve(ordinary.id, attestation)
    assert {each.status for each in world.ed.requests().requests} == {"pending"}


def test_an_attestation_must_match_its_pairing_in_every_field(world):
    laptop, me = world.machine().ask(), Identity()
    right, other = attestation_for(world, laptop), "ab" * 32
    wrong = {"device": "d.1", "fingerprint": other, "signing_key": other, "encryption_key": other}
    wrong |= {"name": "x", "approver": "x", "scope": Scope.WRITE, "center": "x", "vault": "v.1"}
    forgeries = [resigned(right, me, **{name: value}) for name, value in wrong.items()]
    forgeries += [resigned(right, me, expiry=right.expiry + days * DAY) for days in (-1, 400)]
    forgeries += [structs.replace(resigned(right, me), signer=Identity().key)]
    forgeries += [structs.replace(resigned(right, me), signatures=())]
    for forged in forgeries:
        with pytest.raises(Invalid):
            world.ann.approve(laptop.pairing.request_id, forged)
    assert world.ann.approve(laptop.pairing.request_id, resigned(right, me)).status == "approved"


def test_an_approver_attests_within_its_own_scope_and_life(world):
    with pytest.raises(Forbidden, match="more than your own"):
        world.machine().ask(Scope.ALLOW_ALL).approved()
    laptop, brief = world.machine().ask(), world.ann.issue_grant(NewGrant(scope="rwd"))
    attestation = resigned(attestation_for(world, laptop), Identity())
    with pytest.raises(Forbidden, match="outlive"):
        world.client(brief.token).approve(laptop.pairing.request_id, attestation)


def test_a_device_issues_no_grants_and_decides_no_requests_whoever_its_member_is(world):
    own = world.paired("abe", scope=Scope.READ_WRITE_DELETE).own
    request, other = world.ed.create_request(NewRequest()), world.paired()
    for refused in (
        partial(own.issue_grant, NewGrant()),
        partial(own.approve, request.id),
        partial(own.reject, request.id),
        partial(own.revoke_device, other.id),
        partial(own.redeem_pairing_code, world.machine().ask().pairing.code),
        partial(own.access, world.vault),
    ):
        with pytest.raises(Forbidden, match="A device"):
            refused()


ENDINGS = {
    "revoked": lambda world, laptop: world.approver.revoke(laptop.id),
    "by the operator": lambda world, laptop: world.op.revoke_device(laptop.id),
    "by its member": lambda world, laptop: world.ed.revoke_device(laptop.id),
    "by itself": lambda world, laptop: laptop.own.revoke_device(laptop.id),
    "member changed": lambda world, _: world.op.set_member(
        world.id_of("ed"), MemberChange(None, "r")
    ),
    "member removed": lambda world, _: world.op.remove_member(world.id_of("ed")),
    "grant revoked": lambda world, _: world.op.revoke_grant(
        next(g.id for g in world.ann.grants().grants if g.grantee == world.id_of("ed"))
    ),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_an_ended_device_loses_its_token_and_envelopes_and_its_cards_are_marked(world, ending):
    laptop, other = world.paired(), world.paired("rita")
    world.approver.seal("db", "both")
    world.approver.seal("mail", "one", [other.id])
    ENDINGS[ending](world, laptop)
    with pytest.raises(Unauthenticated):
        laptop.read()
    with pytest.raises(NotFound):
        laptop.envelope()
    assert world.statuses() == {laptop.id: "revoked", other.id: "active"}
    assert world.marked() == world.op.access(world.vault).needs_rotation == ["db"]
    assert [each.needs_rotation for each in other.device.envelopes(other.own)] == [True, False]
    assert other.device.log(other.own).revoked == {laptop.id}
    entry = next(e for e in world.ann.audit_entries() if e.action == "device.revoke")
    assert entry.object == laptop.attestation.fingerprint


def test_a_change_of_member_ends_a_pairing_at_any_stage(world):
    asked, approved = world.machine().ask(), world.machine().ask().approved()
    world.op.set_member(world.id_of("ed"), MemberChange(scope="r"))
    with pytest.raises(Conflict, match="changed"):
        asked.approved()
    with pytest.raises(Forbidden):
        world.ed.claim(approved.pairing.request_id)
    assert world.statuses() == {approved.id: "revoked"}


def test_a_device_that_was_revoked_before_its_claim_gets_no_token(world):
    laptop = world.machine().ask().approved()
    world.approver.revoke(laptop.id)
    with pytest.raises(Forbidden, match="revoked"):
        world.ed.claim(laptop.pairing.request_id)


def test_nobody_else_revokes_a_device(world, served):
    laptop, me = world.paired(), world.approver.identity
    with pytest.raises(Forbidden):
        world.rita.revoke_device(laptop.id)
    with pytest.raises(NotFound):
        World(*served, world.folder).ann.revoke_device(laptop.id)
    with pytest.raises(Invalid, match="another device"):
        revocation = Revocation("corp", laptop.attestation.vault, me.key, "d.1")
        world.ann.revoke_device(laptop.id, revocation.signed(me.signing))
    assert world.statuses() == {laptop.id: "active"}


def test_a_device_keeps_its_first_approver_until_it_is_told_to_forget(world):
    laptop, other = world.paired(), world.new_approver(member="abe")
    world.approver.revoke(laptop.id)
    with pytest.raises(Untrusted, match="pinned"):
        laptop.ask().approved(other).claim()
    other.revoke(laptop.id)
    laptop.ask(forget=True).approved(other).claim()
    other.seal("db", "new hands")
    assert laptop.read() == "new hands"
