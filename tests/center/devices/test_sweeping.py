from sqlalchemy import select

from center.access.scopes import Scope
from center.client.identity import Identity
from center.devices.records import Attestation, Offer
from center.store.tables import devices
from tests.center.access.team import team_in
from tests.support.clock import DAY


async def pair(team, days=None, claim=False):
    ed, me, approver = await team.who("ed"), Identity(), Identity()
    realm, keys = ("default", ed.vault.id), (me.key, me.encryption_key)
    offer = Offer(*realm, *keys, "ed", "laptop", Scope.READ)
    pairing = await team.pairings.create(ed, offer.signed(me.signing))
    if days:
        terms = (*keys, "laptop", "ann", Scope.READ, int(team.clock()) + days * DAY)
        attested = Attestation(
            *realm, approver.key, pairing.qr.pairing_id, offer.fingerprint, *terms
        )
        signed = attested.signed(approver.signing)
        await team.pairings.approve(await team.who("ann"), pairing.request_id, signed)
    if claim:
        await team.requests.claim(ed, pairing.request_id)
    return pairing.qr.pairing_id


async def test_the_sweep_ends_what_expired_and_a_restart_ends_nothing(tmp_path):
    async with team_in(tmp_path) as team:
        await pair(team)
        unclaimed, brief = await pair(team, 90), await pair(team, 1, claim=True)
        lasting = await pair(team, 90, claim=True)
        await team.restart()
        for _ in range(2):  # Past the life of an approval, and then of its record.
            team.clock.advance(31 * DAY)
            await team.center.sweep()
        access = await team.overview.access(await team.who("ann"), "default")
        statuses = {each.id: each.status for each in access.devices}
        assert statuses == {unclaimed: "revoked", brief: "expired", lasting: "active"}
        assert set((await team.store.execute(select(devices.c.id))).scalars()) == set(statuses)
        assert [e.actor for e in await team.log() if e.action == "device.revoke"] == ["system"] * 2
