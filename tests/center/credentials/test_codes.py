import asyncio
from base64 import b32encode

import pytest

from center.access.scopes import Scope
from center.errors import Forbidden, Invalid
from tests.center.credentials.calls import call, make, member
from tests.support.center import on_disk

pytest_plugins = ["tests.support.center"]


def seed(length=20):
    return b32encode((b"1234567890" * 7)[:length]).decode()


HOTP = f"otpauth://hotp/Bank:me?secret={seed()}"
RFC_4226 = ["755224", "287082", "359152", "969429", "338314"]
RFC_4226 += ["254676", "287922", "162583", "399871", "520489"]
RFC_6238 = {
    59: ("94287082", "46119246", "90693936"),
    1111111109: ("07081804", "68084774", "25091201"),
    1111111111: ("14050471", "67062674", "99943326"),
    1234567890: ("89005924", "91819424", "93441116"),
    2000000000: ("69279037", "90698825", "38618901"),
    20000000000: ("65353130", "77737706", "47863826"),
}


async def code(user, asset):
    return (await call(user, "otp", asset=asset))["code"]


async def test_totp_matches_rfc_6238_and_needs_only_read(center, tmp_path):
    owner, reader = await member(center), await member(center, Scope.READ)
    uris = [
        f"otpauth://totp/x?secret={seed(length)}&algorithm={name}&digits=8"
        for name, length in (("SHA1", 20), ("SHA256", 32), ("SHA512", 64))
    ]
    cards = [await make(owner, "otp_card", title="t", secret=uri) for uri in uris]
    for center.store.clock.now, codes in RFC_6238.items():
        assert tuple([await code(reader, card) for card in cards]) == codes
    assert str(on_disk(tmp_path, "select fields from audit")).count("credential.otp") == 18


async def test_hotp_matches_rfc_4226_and_parallel_calls_never_repeat(center):
    owner = await member(center)
    card = await make(owner, "otp_card", title="t", secret=HOTP)
    with pytest.raises(Forbidden, match="write"):
        await code(await member(center, Scope.READ), card)
    assert [await code(owner, card) for _ in range(3)] == RFC_4226[:3]
    assert sorted(await asyncio.gather(*(code(owner, card) for _ in range(7)))) == sorted(
        RFC_4226[3:]
    )


async def test_nothing_rewinds_an_hotp_counter(center):
    owner = await member(center)
    card = await make(owner, "otp_card", title="t", secret=HOTP)
    credential = (await call(owner, "read", asset=card))["secret_refs"][0]
    first = (await call(owner, "read", asset=credential))["revision"]
    assert await code(owner, card) == RFC_4226[0]
    center.store.clock.advance(10)
    await call(owner, "otp_card", asset=card, secret=f"{HOTP}&counter=4")
    assert await code(owner, card) == RFC_4226[4]
    undone = await call(owner, "undo", connection="connection-1", since=center.store.now())
    assert credential in [each["asset"] for each in undone["reverted"]]
    assert await code(owner, card) == RFC_4226[5]
    await call(owner, "reapply", asset=credential, revision=first)
    assert await code(owner, card) == RFC_4226[6]
    again = await make(owner, "otp_card", title="again", secret=HOTP.lower())
    assert await code(owner, again) == RFC_4226[7]


@pytest.mark.filterwarnings("error::pyotp.InsecureSecretWarning")
async def test_seeds_are_read_as_sites_show_them(center):
    owner = await member(center)
    center.store.clock.now = 59
    for secret in (
        " gezd gnbv gy3t qojq-gezd gnbv gy3t qojq\n",
        f"otpauth://TOTP/One:me?secret={seed()}&issuer=Another&algorithm=sha1&counter=0",
    ):
        login = await make(owner, "login_card", title="t", password="p", otp=secret)
        assert await call(owner, "otp", asset=login) == {"code": "287082", "expires_in": 1}
    assert len(await code(owner, await make(owner, "otp_card", title="t", secret=seed(10)))) == 6


async def test_a_bad_seed_is_refused_without_being_quoted(center):
    owner, totp = await member(center), HOTP.replace("hotp", "totp")
    for secret in (
        *("GEZD", f"{seed()}1", f"{seed()}é", "otpauth://[GEZD", HOTP.replace("hotp", "motp")),
        *(f"{HOTP}&counter={count}" for count in (-1, 2**63, "GEZD")),
        *(f"{totp}&{more}" for more in ("period=0", "digits=4", "algorithm=MD5", "secret=GEZD")),
    ):
        with pytest.raises(Invalid, match="Base32") as error:
            await call(owner, "otp_card", title="t", secret=secret)
        assert "GEZD" not in str(error.value)
        assert error.value.__context__ is None
