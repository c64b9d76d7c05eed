import hashlib
import json

import msgspec
import pytest

from center.access.principal import OPERATOR
from center.errors import Corrupt, Forbidden
from gateway.errors import CannotStart
from tests.support.center import on_disk

TAMPERING = {
    "edited": "UPDATE audit SET fields = replace(fields, 'ann', 'eve')",
    "backdated": "UPDATE audit SET timestamp = 1 WHERE sequence = 6",
    "garbled": "UPDATE audit SET fields = '{' WHERE sequence = 3",
    "hidden from its vault": "UPDATE audit SET vault = 'other' WHERE sequence = 3",
    "first removed": "DELETE FROM audit WHERE sequence = 1",
    "removed": "DELETE FROM audit WHERE sequence = 3",
    "reordered": "UPDATE audit SET (fields, hash, prev_hash) = (o.fields, o.hash, o.prev_hash)"
    " FROM (SELECT * FROM audit) o WHERE audit.sequence IN (2, 3)"
    " AND o.sequence = 5 - audit.sequence",
}


async def test_the_hash_covers_the_sequence_time_previous_hash_and_sorted_fields(team):
    await team.do("rita", "claim", await team.approved(reason='为什么 "é"\n\\ \x7f\u2028🙂'))
    previous = None
    for number, fields in enumerate(msgspec.to_builtins(await team.log()), 1):
        array = [fields.pop(name) for name in ("sequence", "timestamp", "prev_hash")]
        assert array == [number, team.clock(), previous]
        previous = fields.pop("hash")
        assert None not in fields.values()
        text = msgspec.json.encode([*array, fields], order="sorted")
        assert hashlib.sha256(text).hexdigest() == previous
    assert number == 10


async def test_an_entry_never_holds_a_bearer(team):
    grant = await team.issue("ann")
    await team.revoke(grant, grant)
    text = json.dumps(msgspec.to_builtins(await team.log()))
    assert not any(token in text for token in (grant.token, *team.tokens.values()))


async def test_an_admin_sees_only_its_vaults_entries_with_their_original_hashes(team):
    await team.locking.lock(OPERATOR)
    assert await team.log("zoe") == [(await team.log())[5]]
    for call in (team.log("zoe", named_vault="default"), team.log("ed")):
        with pytest.raises(Forbidden):
            await call


async def test_pages_continue_after_a_sequence(team):
    page = await team.overview.audit(OPERATOR, limit=4)
    rest = await team.overview.audit(OPERATOR, after=page.next, limit=4)
    assert (page.entries + rest.entries, rest.next) == (await team.log(), None)


@pytest.mark.parametrize("tampering", TAMPERING)
async def test_a_broken_chain_fails_a_read_before_it_filters_and_stops_the_start(team, tampering):
    on_disk(team.folder, TAMPERING[tampering])
    for call, refusal in [(team.log("zoe"), Corrupt), (team.restart(), CannotStart)]:
        with pytest.raises(refusal, match="audit log is broken"):
            await call


@pytest.mark.parametrize("tampering", TAMPERING)
async def test_what_was_verified_earlier_is_checked_again_when_served(team, tampering):
    await team.log()
    on_disk(team.folder, TAMPERING[tampering])
    with pytest.raises(Corrupt):
        await team.log()


async def test_a_truncation_is_caught_once_a_head_is_remembered(team):
    head = await team.overview.audit_head(OPERATOR)
    on_disk(team.folder, "DELETE FROM audit WHERE sequence = 6")
    for newcomer in ("a", "b"):
        with pytest.raises(Corrupt, match="cut short"):
            await team.log()
        await team.add(newcomer)
    await team.restart()
    assert (await team.log())[head.sequence - 1].hash != head.hash


async def test_the_head_is_the_latest_entry_signed_with_a_key_of_the_store(team):
    head = await team.overview.audit_head(OPERATOR)
    assert (head.sequence, head.hash) == (6, (await team.log())[-1].hash)
    head.check_signature()
    with pytest.raises(Corrupt):
        msgspec.structs.replace(head, sequence=5).check_signature()
    await team.restart()
    assert await team.overview.audit_head(OPERATOR) == head
