"""Each lie is as good as a Center can make it: well formed, well linked, and signed if it can."""

import msgspec
import pytest
from msgspec import structs

from center.client import identity
from center.client.identity import Identity
from center.client.scanning import qr_text
from center.devices.records import Offer, Rotation
from center.errors import Forbidden, Invalid, Unavailable, Untrusted
from tests.center.devices.world import resigned

THE_CENTER = Identity(b"c" * 32)


def serve_envelope(world, envelope):
    world.lies["GET /v1/sealed/"] = lambda _: envelope


def swap_offer(world):
    def lie(reply):
        offer = msgspec.convert(reply["offer"], Offer)
        swapped = resigned(offer, THE_CENTER, encryption_key=THE_CENTER.encryption_key)
        return reply | {"offer": swapped}

    world.lies["GET /v1/devices/pairings/"] = lie


def the_centers_device(attestation):
    keys = {"signing_key": THE_CENTER.key, "encryption_key": THE_CENTER.encryption_key}
    return structs.replace(
        attestation, device="d.spy", fingerprint=THE_CENTER.device_fingerprint, **keys
    )


def test_the_approver_catches_a_swapped_key_by_qr_code_or_by_fingerprint(world):
    swap_offer(world)
    with pytest.raises(Untrusted, match="another fingerprint"):
        world.machine().ask().approved()
    pairing = world.machine().ask().pairing
    with pytest.raises(Untrusted, match="another fingerprint"):
        world.approver.inspect(pairing.code, pairing.qr.fingerprint)
    assert world.statuses() == {}


def test_the_approver_catches_a_swapped_encryption_key_alone(world):
    swapped = {"encryption_key": THE_CENTER.encryption_key}
    world.lies["GET /v1/devices/pairings/"] = lambda r: r | {"offer": r["offer"] | swapped}
    with pytest.raises(Untrusted, match="signature"):
        world.approver.inspect(world.machine().ask().pairing.code)


def test_the_device_catches_a_swapped_key_before_it_shows_a_qr_code(world):
    swapped = {"fingerprint": THE_CENTER.device_fingerprint}
    world.lies["POST /v1/devices/pairings"] = lambda reply: reply | {"qr": reply["qr"] | swapped}
    with pytest.raises(Untrusted, match="fingerprint"):
        world.machine().ask()


def test_the_center_cannot_write_a_line_of_its_own_on_the_devices_screen(world):
    line = {"code": "AAAAA-AAAAA\nDevice fingerprint  0000"}
    world.lies["POST /v1/devices/pairings"] = lambda reply: reply | line
    with pytest.raises(Unavailable, match="as a Center does"):
        world.machine().ask()


def test_the_device_catches_an_attestation_of_other_keys(world):
    laptop = world.machine().ask().approved()
    spy = the_centers_device(laptop.attestation)
    signed = resigned(spy, world.approver.identity, device=laptop.id)
    world.serve_log(lambda log: [log[0], ("device.approve", signed)])
    with pytest.raises(Untrusted, match="other keys"):
        laptop.claim()


def test_the_approver_that_the_sas_showed_is_the_one_that_is_pinned(world):
    laptop = world.machine().ask().approved()
    shown = laptop.device.accept(laptop.member, laptop.id)
    world.serve_log(lambda log: [log[0], ("device.approve", resigned(shown, THE_CENTER))])
    assert laptop.claim().device.trust.approver.keys == (world.approver.identity.key,)


def test_a_qr_code_of_another_type_or_center_is_refused_before_its_code_is_used(world):
    text = qr_text(world.machine().ask().pairing)
    for old, new in (("memories-pair", "wifi"), ('"v":1', '"v":2'), ('"corp"', '"other"')):
        with pytest.raises((Invalid, Untrusted), match="QR code"):
            world.approver.inspect(text.replace(old, new))
    assert world.approver.inspect(text)


def test_a_pairing_cannot_take_the_id_of_an_earlier_device(world):
    first = world.paired()
    world.lies["GET /v1/devices/pairings/"] = lambda reply: reply | {"pairing_id": first.id}
    with pytest.raises(Untrusted, match="earlier device"):
        world.approver.inspect(world.machine().ask().pairing.code)


def test_nothing_is_sealed_to_an_added_device(world):
    laptop = world.paired()
    spy = the_centers_device(laptop.attestation)
    world.serve_log(lambda log: [*log, ("device.approve", spy)])
    with pytest.raises(Untrusted, match="signature"):
        world.approver.seal("db", "one")
    world.serve_log(lambda log: [*log, ("device.approve", resigned(spy, THE_CENTER))])
    assert [each.device for each in world.approver.seal("db", "one")] == [laptop.id]
    with pytest.raises(Forbidden):
        world.approver.seal("db", "one", ["d.spy"])


def test_nothing_is_sealed_to_a_device_that_a_stolen_old_key_added(world):
    laptop, old = world.paired(), world.approver.identity
    world.approver.rotate()
    spy = resigned(the_centers_device(laptop.attestation), old)
    world.serve_log(lambda log: [log[0], ("device.approve", spy), *log[1:]])
    restored = world.new_approver(world.approver.identity)
    assert [each.device for each in restored.seal("db", "one")] == [laptop.id]


def test_nothing_is_sealed_to_a_revoked_device_whose_revocation_is_hidden(world):
    lost, laptop = world.paired(), world.paired()
    world.approver.revoke(lost.id)
    world.serve_log(lambda log: log[:-1])
    assert [each.device for each in world.approver.seal("db", "one")] == [laptop.id]


def test_revoking_a_device_that_paired_twice_leaves_its_key_no_pairing(world):
    lost, laptop = world.paired(), world.paired()
    world.op.revoke_device(lost.id)
    world.serve_log(lambda log: [each for each in log if each[0] != "device.revoke"])
    world.approver.revoke(lost.ask().approved().id)
    world.serve_log(lambda log: [*(each for each in log if each[0] != "device.revoke"), log[1]])
    assert [each.device for each in world.approver.seal("db", "one")] == [laptop.id]


def test_an_approved_device_cannot_be_hidden_from_the_list(world):
    world.paired()
    world.serve_log(lambda log: log[:-1])
    with pytest.raises(Untrusted, match="ends"):
        world.approver.devices()


@pytest.mark.parametrize(
    ("route", "lie", "error"),
    [
        ("POST /v1/requests/", lambda _: "nonsense", Unavailable),
        ("GET /v1/devices/log", lambda page: page | {"entries": page["entries"][:3]}, Untrusted),
    ],
)
def test_an_approval_that_the_log_did_not_confirm_never_counts(world, route, lie, error):
    laptop, other = world.paired(), world.machine().ask()
    world.lies[route] = lie
    with pytest.raises(error):
        other.approved()
    world.lies.clear()
    assert [each.device for each in world.approver.seal("db", "one")] == [laptop.id]


def test_a_rotation_is_not_finished_until_the_log_shows_it(world):
    laptop, old = world.paired(), world.approver.identity
    world.serve_log(lambda log: log[:2])
    with pytest.raises(Untrusted, match="out of the log"):
        world.approver.rotate()
    world.lies.clear()
    assert world.approver.rotate() != old
    assert [each.device for each in world.approver.seal("db", "one")] == [laptop.id]


def test_after_a_rotation_a_restored_approver_is_shown_no_earlier_device(world):
    laptop, lost = world.paired(), world.paired()
    restored = world.new_approver(world.approver.identity)
    world.serve_log(lambda log: log[:2] + log[4:])
    restored.rotate()
    world.serve_log(lambda log: log[:2] + log[4:] + [("device.approve", lost.attestation)])
    assert [each.device for each in restored.seal("db", "one")] == [laptop.id]


def test_a_replayed_envelope_is_refused(world):
    laptop = world.paired()
    [first] = world.approver.seal("db", "one")
    world.approver.seal("db", "two")
    assert laptop.read() == laptop.read() == "two"
    for replayed in (first, resigned(first, world.approver.identity, version=2)):
        serve_envelope(world, replayed)
        with pytest.raises(Untrusted, match="replay"):
            laptop.read()
    serve_envelope(world, structs.replace(first, version=3))
    with pytest.raises(Untrusted, match="signature"):
        laptop.read()


def test_an_envelope_moved_to_another_card_device_or_vault_is_refused(world):
    laptop, other, me = world.paired(), world.paired(), world.approver.identity
    world.approver.seal("db", "one")
    world.approver.seal("mail", "two")
    mail, db = laptop.envelope("mail"), laptop.envelope()
    for moved, why in (
        (mail, "another card"),
        (other.envelope(), "another card, device"),
        (resigned(db, me, vault="v.1"), "or vault"),
        (resigned(db, me, center="other"), "or vault"),
        (structs.replace(mail, card="db"), "signature"),
    ):
        serve_envelope(world, moved)
        with pytest.raises(Untrusted, match=why):
            laptop.read()


def test_an_unknown_signer_is_refused_even_with_a_rotation_of_its_own(world):
    laptop, me = world.paired(), world.approver.identity
    [real] = world.approver.seal("db", "one")
    planted = identity.seal("planted", laptop.attestation.encryption_key)
    forged = resigned(real, THE_CENTER, version=2, ciphertext=planted)
    world.lies["GET /v1/sealed"] = lambda _: {"cards": [], "envelopes": [forged]}
    with pytest.raises(Untrusted, match="does not know"):
        laptop.device.envelopes(laptop.own)
    world.lies.clear()
    serve_envelope(world, forged)
    with pytest.raises(Untrusted, match="does not know"):
        laptop.read()
    grab = Rotation("corp", real.vault, me.key, THE_CENTER.key, ())
    world.serve_log(lambda log: [*log, ("identity.rotate", grab.signed(*[THE_CENTER.signing] * 2))])
    with pytest.raises(Untrusted, match="signature"):
        laptop.read()


def test_a_stolen_old_key_seals_nothing_new_even_for_a_card_never_seen(world):
    laptop, old = world.paired(), world.approver.identity
    [real] = world.approver.seal("db", "one")
    world.approver.rotate()
    serve_envelope(world, resigned(real, old, card="mail"))
    with pytest.raises(Untrusted, match="rotated out"):
        laptop.read("mail")


def test_a_false_envelope_neither_stops_a_rotation_nor_is_vouched_for_by_it(world):
    world.paired()
    [real] = world.approver.seal("db", "one")
    forged = structs.replace(real, card="mail")
    world.lies["GET /v1/sealed"] = lambda reply: reply | {"envelopes": [forged, real]}
    world.approver.rotate()
    kept = world.ann.device_log().entries[-1].record.kept
    assert (real.digest() in kept, forged.digest() in kept) == (True, False)


def test_a_false_version_does_not_use_a_card_up(world):
    world.paired()
    last = {"card": "db", "version": 2**53, "needs_rotation": False}
    world.lies["GET /v1/sealed"] = lambda reply: reply | {"cards": [last]}
    with pytest.raises(Untrusted, match="versions"):
        world.approver.seal("db", "one")
    world.lies.clear()
    assert world.approver.seal("db", "one")[0].version == 1


@pytest.mark.parametrize("keeps_the_true_one", [True, False])
def test_a_fork_is_refused(world, keeps_the_true_one):
    laptop, old = world.paired(), world.approver.identity
    world.approver.rotate()
    laptop.device.log(laptop.own)
    fork = Rotation("corp", laptop.attestation.vault, "", THE_CENTER.key, ())
    entry = ("identity.rotate", resigned(fork, old, THE_CENTER))
    world.serve_log(lambda log: [*log[: 2 + keeps_the_true_one], entry])
    with pytest.raises(Untrusted, match="forks"):
        laptop.device.log(laptop.own, forget=True)


def test_a_rewritten_or_shortened_log_is_caught_by_both_sides(world):
    laptop, _ = world.paired(), world.paired()
    readers = (lambda: laptop.device.log(laptop.own), world.approver.devices)
    world.serve_log(lambda log: log)
    assert all(read() for read in readers)
    for edit, why in ((lambda log: log[2:] + log[:2], "rewritten"), (lambda log: log[:3], "ends")):
        world.serve_log(edit)
        for read in readers:
            with pytest.raises(Untrusted, match=why):
                read()
    assert laptop.device.log(laptop.own, forget=True).head.sequence == 3


def test_an_edited_or_unlinked_log_is_caught_on_first_sight(world):
    world.paired()
    for edit, why in (
        (lambda log: log[1:], "missing"),
        (lambda log: [log[0], log[1] | {"timestamp": 1}], "edited"),
        (lambda log: [log[0], log[1] | {"prev_hash": "0" * 64}], "moved"),
    ):
        world.lies["GET /v1/devices/log"] = lambda r, edit=edit: r | {"entries": edit(r["entries"])}
        with pytest.raises(Untrusted, match=why):
            world.new_approver().devices()
