from center.client.identity import Identity, seal
from center.devices.records import Attestation, Envelope, Offer
from center.devices.sealed import Address
from tests.support.clock import DAY
from tests.support.visitors import ESCAPED, HOSTILE

PAGE = "/app/access/devices"
APPROVER = Identity()


async def offered(center, member, name):
    device, vault = Identity(), member.vault.id
    terms = (device.key, device.encryption_key, member.subject, name, member.scope)
    offer = Offer(center.pairings.center_id, vault, *terms).signed(device.signing)
    return offer, await center.pairings.create(member, offer)


async def paired(center, admin, member, name, card):
    """A device that holds the card's secret. Returns its id and fingerprint."""
    offer, pairing = await offered(center, member, name)
    header, device = (offer.center, offer.vault, APPROVER.key), pairing.qr.pairing_id
    keys = (offer.fingerprint, offer.signer, offer.encryption_key)
    terms = (name, admin.subject, offer.scope, center.store.now() + 10 * DAY)
    attestation = Attestation(*header, device, *keys, *terms).signed(APPROVER.signing)
    await center.pairings.redeem(admin, pairing.code)
    await center.pairings.approve(admin, pairing.request_id, attestation)
    secret = seal("1234", offer.encryption_key)
    envelope = Envelope(*header, card, device, offer.fingerprint, 1, secret)
    at = Address(offer.vault, card, device)
    await center.sealed.put(admin, at, envelope.signed(APPROVER.signing))
    return device, offer.fingerprint


async def test_a_pairing_can_be_rejected_here_but_never_approved(center, join):
    admin, member = await join("rwd"), await join("read")
    _, pairing = await offered(center, member.principal, HOSTILE)
    page, path = await admin.get("/app/access"), f"/app/access/requests/{pairing.request_id}"
    assert "memories device approver approve" in page.text and f"{path}/approve" not in page.text
    assert "<img src=x" not in page.text
    assert (await admin.post(f"{path}/approve")).status_code == 400
    assert "Rejected." in (await admin.browser.submit(page, f"{path}/reject")).text


async def test_revoking_a_device_marks_its_cards(center, join):
    admin, member, colleague = await join("rwd"), await join("read"), await join("rw")
    card = (await admin.note(title="Bank PIN", kind="card", e2e=True)).asset
    device, fingerprint = await paired(center, admin.principal, member.principal, HOSTILE, card)
    page, revoke = await admin.get(PAGE), f"{PAGE}/{device}/revoke"
    assert ESCAPED in page.text and fingerprint in page.text.replace(" ", "")
    assert member.principal.subject in page.text and "in 10 days" in page.text
    showing = ("/app/", "/app/cards", f"/app/memories/{card}")
    for path in showing:
        shown = (await admin.get(path)).text
        assert "End-to-end" in shown and "Needs rotation" not in shown

    assert (await colleague.post(revoke)).status_code == 403
    assert (await (await join("allow_all", "another")).post(revoke)).status_code == 404
    after = await admin.browser.submit(page, revoke)
    assert ">revoked<" in after.text and "Bank PIN" in after.text and revoke not in after.text
    for path in showing:
        assert "Needs rotation" in (await admin.get(path)).text
        assert "End-to-end" in (await colleague.get(path)).text
