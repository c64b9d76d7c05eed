"""The vectors are frozen in the manual, so the page and the code cannot drift apart."""

import base64
import hashlib
import hmac
import json
import re
from pathlib import Path

import msgspec
import pytest
from nacl.signing import SigningKey

from center import wire
from center.client.identity import Identity
from center.client.otp import totp_code
from center.devices.log import LogEntry, Logged
from center.devices.records import Envelope, approver_fingerprint, sas
from center.errors import Invalid, Untrusted

DOCS = Path(__file__).parents[3] / "docs"
PAGE = (DOCS / "reference/device-formats.md").read_text(encoding="utf-8")
VECTORS = {each["type"]: each for each in json.loads(PAGE.split("```json")[1].split("```")[0])}
APPROVER, DEVICE, NEXT = (Identity(bytes([byte]) * 32) for byte in (1, 2, 3))
SIGNERS = {
    "device-offer": [DEVICE],
    "device-attestation": [APPROVER],
    "sealed-envelope": [APPROVER],
    "identity-rotation": [APPROVER, NEXT],
    "device-revocation": [NEXT],
}


def record(vector):
    return wire.convert(vector, Logged | Envelope)


def test_the_sas_vector():
    assert sas(bytes(range(32)).hex(), bytes(range(32, 64)).hex(), "pairing-1") == "492907"


@pytest.mark.parametrize("kind", SIGNERS)
def test_the_code_and_the_pages_own_recipe_both_give_the_vector(kind):
    vector, signers = VECTORS[kind], SIGNERS[kind]
    assert record(vector).signed(*(each.signing for each in signers)) == record(vector)
    further = re.findall(r"`(\w+)`", re.search(rf"\| `{kind}` \|(.*?)\|", PAGE)[1])
    message = f"memories/{kind}/v1\0".encode()
    for value in (vector[name] for name in ("center", "vault", "signer", *further)):
        for text in map(str, [len(value), *value] if isinstance(value, list) else [value]):
            message += len(text).to_bytes(4, "big") + text.encode()
    seeds = (hmac.digest(each.seed, b"memories/identity-signing/v1", "sha256") for each in signers)
    assert [SigningKey(seed).sign(message).signature.hex() for seed in seeds] == vector[
        "signatures"
    ]
    assert record(vector).digest() == hashlib.sha256(message).hexdigest()


@pytest.mark.parametrize("kind", SIGNERS)
def test_every_field_is_signed(kind):
    signed = record(VECTORS[kind])
    signed.verify()
    for name, value in msgspec.structs.asdict(signed).items():
        changed = value + 1 if isinstance(value, int) else value[::-1]
        if name != "signatures":
            with pytest.raises(Untrusted):
                msgspec.structs.replace(signed, **{name: changed}).verify()


def test_the_other_vectors():
    offer = record(VECTORS["device-offer"])
    assert DEVICE.unseal(VECTORS["sealed-envelope"]["ciphertext"]) == "hunter2"
    assert DEVICE.device_fingerprint == VECTORS["device-attestation"]["fingerprint"]
    entry = LogEntry(1, 1700000000, None, "device.pair", offer).hashed()
    for value in (approver_fingerprint(APPROVER.key), APPROVER.recovery_code, entry.hash):
        assert f"`{value}`" in PAGE


def test_a_key_has_one_spelling():
    offer = VECTORS["device-offer"]
    for spelling in (offer["signer"].upper(), offer["signer"] + "\n", offer["signer"] + "00"):
        with pytest.raises(Invalid):
            record(offer | {"signer": spelling})


def test_a_recovery_code_is_read_in_any_case_or_spacing_and_a_typo_is_caught():
    code = APPROVER.recovery_code
    for typed in (code.lower(), code.replace("-", ""), f" {code.replace('-', '  ')}\r\n"):
        assert Identity.recovered(typed) == APPROVER
    for place in re.finditer(r"\w", code):
        typo = code[: place.start()] + ("X" if place[0] != "X" else "Y") + code[place.end() :]
        with pytest.raises(Invalid, match="checksum"):
            Identity.recovered(typo)
    with pytest.raises(Invalid, match="55"):
        Identity.recovered(code[:-1])


@pytest.mark.parametrize(
    ("algorithm", "length", "code"),
    [("SHA1", 20, "94287082"), ("SHA256", 32, "46119246"), ("SHA512", 64, "90693936")],
)
def test_one_time_codes_match_rfc_6238(algorithm, length, code):
    seed = base64.b32encode((b"1234567890" * 7)[:length]).decode()
    uri = f"otpauth://totp/x?secret={seed}&algorithm={algorithm}"
    assert totp_code(f"{uri}&digits=8", 59) == code
    assert totp_code(f"{uri}&period=60", 119) == code[2:]
    assert (totp_code(seed, 59) == code[2:]) == (algorithm == "SHA1")
    for refused in (f"{uri}&digits=7", f"{uri}&period=45", uri.replace("totp", "hotp"), "no!"):
        with pytest.raises(Invalid):
            totp_code(refused, 59)
