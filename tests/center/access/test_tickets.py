import base64
import json

import pytest
from nacl.signing import SigningKey

from center.access import tickets
from center.access.tickets import BootstrapTicket, GrantTicket, Signer, UnlockTicket
from center.errors import Forbidden, Invalid

SEED, NOW = bytes(range(224, 256)), 1000
CORP = Signer("corp", SEED)
TRUSTED = {"corp": CORP.public_key}
UNLOCK = CORP.sign(UnlockTicket(), NOW)
HEADER, PAYLOAD, SIGNATURE = UNLOCK.split(".")


def test_a_ticket_is_an_ed25519_jws_of_the_center_its_kind_and_its_expiry():
    signature, claims = (base64.urlsafe_b64decode(part + "==") for part in (SIGNATURE, PAYLOAD))
    SigningKey(SEED).verify_key.verify(f"{HEADER}.{PAYLOAD}".encode(), signature)
    assert json.loads(claims).items() >= {"iss": "corp", "kind": "unlock", "exp": 1300}.items()


def test_ttl_bounds_the_import_and_minutes_the_grant():
    ticket = CORP.sign(GrantTicket(write=True, minutes=60, ttl=10), NOW)
    claims = tickets.verify_ticket(ticket, TRUSTED, "mcp_grant", NOW + 9)
    assert (claims.exp, claims.minutes, claims.scope) == (NOW + 10, 60, "read_write")


@pytest.mark.parametrize(
    ("ticket", "because"),
    [
        (Signer("else", SEED).sign(UnlockTicket(), NOW), "another Center"),
        (Signer("corp", bytes(32)).sign(UnlockTicket(), NOW), "not signed by"),
        (CORP.sign(BootstrapTicket("laptop"), NOW), "of the kind bootstrap"),
        (CORP.sign(UnlockTicket(), NOW - 300), "expired"),
        (f"eyJhbGciOiJub25lIn0.{PAYLOAD}.", "altered"),
        (f"{HEADER}.e30.{SIGNATURE}", "not a ticket"),
        ("é", "not a ticket"),
    ],
    ids=range(7),
)
def test_a_verifier_checks_the_center_the_kind_and_the_expiry(ticket, because):
    with pytest.raises(Forbidden, match=because):
        tickets.verify_ticket(ticket, TRUSTED, "unlock", NOW)


@pytest.mark.parametrize(
    "wanted",
    [GrantTicket(minutes=61), GrantTicket(vault="a b"), UnlockTicket(3601), BootstrapTicket("")],
)
def test_a_ticket_out_of_bounds_is_not_signed(wanted):
    with pytest.raises(Invalid):
        CORP.sign(wanted, NOW)


def test_the_seed_is_32_bytes_of_url_safe_base64_or_hex():
    encoded = base64.urlsafe_b64encode(SEED).decode()
    assert {tickets.parse_seed(text) for text in (SEED.hex(), encoded, encoded[:-1])} == {SEED}
    with pytest.raises(Invalid):
        tickets.parse_seed(SEED.hex()[2:])
