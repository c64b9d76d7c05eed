"""`memories device approver`: the machine that an admin holds, and that seals secrets."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from center import errors
from center.client.approver import DEFAULT_DAYS, SEED, Approver
from center.client.identity import Identity
from center.client.otp import totp_code
from center.client.scanning import read_code
from center.devices.pairings import MAX_DAYS
from center.devices.records import MAX_SECRET_BYTES, approver_fingerprint
from gateway.cli.center.connection import Connection, connects
from gateway.cli.center.replies import show_reply
from gateway.cli.device import homes
from gateway.cli.device.advice import Advice, advising
from gateway.cli.device.comparing import Comparison
from gateway.cli.home import home_option
from gateway.cli.invocation import advise, runnable
from gateway.cli.output import printable, show, show_rows

_ADMINS_ONLY = "An approver uses the member token of one of the vault's admins or owners"
_LIST = "`memories device approver list` shows the devices."
_NEW_CODE = "Run `memories device hosted pair` on the device for a new code."

_otp = click.option("--otp", is_flag=True, help="Check first that it is a one-time-code secret.")


@click.group()
def approver() -> None:
    """On an admin's machine: approve devices, and seal secrets to them."""


@approver.command()
@homes.backend_option
@home_option
def init(backend: str, home: Path) -> None:
    """Make the approver's key, and show its recovery code, once."""
    identity = Identity()
    homes.create(home, "approver", backend, SEED, identity)
    _show_recovery_code(identity)


@approver.command()
@homes.backend_option
@home_option
def restore(backend: str, home: Path) -> None:
    """Rebuild the approver's key from its recovery code, typed or on standard input."""
    identity = Identity.recovered(_read_secret("Recovery code"))
    homes.create(home, "approver", backend, SEED, identity)
    show({"fingerprint": approver_fingerprint(identity.key)})
    advise(
        "This home knows of earlier revocations only from the Center. Before you seal, run "
        "`memories device approver rotate`, then `list`, and revoke what should not be active."
    )


@approver.command()
@click.argument("code", metavar="CODE-OR-QR-TEXT")
@click.option("--fingerprint", help="The device's, as its own screen shows it.")
@click.option("--yes", is_flag=True, help="Do not ask. It needs the QR text or --fingerprint.")
@click.option(
    "--days",
    type=click.IntRange(1, MAX_DAYS),
    default=DEFAULT_DAYS,
    show_default=True,
    help="How long the device stays paired.",
)
@home_option
@connects("member")
def approve(
    center: Connection, code: str, fingerprint: str | None, yes: bool, days: int, home: Path
) -> None:
    """Check a device's keys, and attest them."""
    if yes and fingerprint is None and read_code(code)[1] is None:
        raise click.UsageError(
            "With --yes, give the QR text or --fingerprint to check the keys by."
        )
    advice: Advice = {
        errors.NotFound: f"Is this the device's Center and vault? {_NEW_CODE}",
        errors.Conflict: _NEW_CODE,
        errors.Unavailable: f"{_LIST} If this one is there, revoke it, and pair it again.",
        errors.Forbidden: f"{_ADMINS_ONLY}, and not the device's own member's.",
    }
    with _opened(center, home, advice) as me:
        pairing = me.inspect(code, fingerprint)
        offer = pairing.offer
        asking = f"{offer.name}, of the member {offer.member}, asks for {offer.scope} access."
        click.echo(printable(asking), err=True)
        comparison = Comparison.of(
            pairing.pairing_id, me.identity.key, offer.signer, offer.fingerprint
        )
        comparison.tell()
        if not yes and not click.confirm("Does the device show this same fingerprint?", err=True):
            me.reject(pairing)
            raise click.ClickException("The pairing was rejected.")
        attestation = me.approve(pairing, days)
    click.echo("When the device claims, compare both fingerprints, and not just the SAS.", err=True)
    show_reply({"device": attestation.device, "sas": comparison.sas, "expiry": attestation.expiry})


@approver.command()
@click.argument("card")
@click.option("--device", "only", multiple=True, help="Repeatable. [default: every active device]")
@_otp
@home_option
@connects("member")
def seal(center: Connection, card: str, only: tuple[str, ...], otp: bool, home: Path) -> None:
    """Seal a secret, typed or on standard input, as CARD."""
    _seal(center, home, card, only, otp)


@approver.command("reseal-all")
@click.argument("card")
@_otp
@home_option
@connects("member")
def reseal_all(center: Connection, card: str, otp: bool, home: Path) -> None:
    """Seal CARD's new secret to every active device, which clears its need for rotation."""
    _seal(center, home, card, (), otp)


@approver.command()
@click.argument("device")
@home_option
@connects("member")
def revoke(center: Connection, device: str, home: Path) -> None:
    """End a device. It keeps whatever it has read already."""
    advice: Advice = {
        errors.Invalid: _LIST,
        errors.NotFound: _LIST,
        errors.Unavailable: "Nothing more is sealed to it from here. Run this again to end it.",
    }
    with _opened(center, home, advice) as me:
        me.revoke(device)
        marked = [card.card for card in me.cards_to_rotate()]
    show({"revoked": device, "needs_rotation": marked})
    if marked:
        reseal = runnable("memories device approver reseal-all CARD")
        advise(f"Change each secret at its source, then: {reseal}")


@approver.command("list")
@click.option("--forget", is_flag=True, help="Drop the log's head seen before, as after a restore.")
@home_option
@connects("member")
def list_devices(center: Connection, forget: bool, home: Path) -> None:
    """List the devices that this approver attested, and the sealed cards."""
    with _opened(center, home) as me:
        devices = [
            {
                "id": each.attestation.device,
                "name": each.attestation.name,
                "status": each.status,
                "fingerprint": each.attestation.fingerprint,
                "expires_at": each.attestation.expiry,
            }
            for each in me.devices(forget)
        ]
        cards, fingerprint = me.cards(), approver_fingerprint(me.identity.key)
    if not sys.stdout.isatty():
        show({"fingerprint": fingerprint, "devices": devices, "cards": cards})
        return
    click.echo(f"Approver fingerprint  {fingerprint}")
    click.secho("\nDevices", bold=True)
    show_rows(devices, ("id", "name", "status", "fingerprint", "expires_at"))
    click.secho("\nSealed cards", bold=True)
    show_rows(cards, ("card", "version", "needs_rotation"))


@approver.command()
@home_option
@connects("member")
def rotate(center: Connection, home: Path) -> None:
    """Move to a new key and recovery code. Devices follow by themselves."""
    with _opened(center, home, {errors.Unavailable: "Run it again: it carries on safely."}) as me:
        _show_recovery_code(me.rotate())


@contextmanager
def _opened(center: Connection, home: Path, advice: Advice | None = None) -> Iterator[Approver]:
    with homes.open_keys(home, "approver") as keys:
        me = Approver(home, keys, center.open(), time.time)
        with advising(advice):
            yield me


def _seal(center: Connection, home: Path, card: str, only: Sequence[str], otp: bool) -> None:
    with _opened(center, home, {errors.Forbidden: f"{_ADMINS_ONLY}. {_LIST}"}) as me:
        secret = _read_secret("Secret")
        if otp:
            totp_code(secret, time.time())
        envelopes = me.seal(card, secret, only)
    devices = [envelope.device for envelope in envelopes]
    show({"card": card, "version": envelopes[0].version, "devices": devices})


def _read_secret(prompt: str) -> str:
    """Read a secret from a prompt or standard input. An argument would be visible to others."""
    if sys.stdin.isatty():
        return str(click.prompt(prompt, hide_input=True, err=True))
    given = sys.stdin.buffer.read(2 * MAX_SECRET_BYTES + 1)
    if len(given) > 2 * MAX_SECRET_BYTES:
        raise errors.TooLarge("A sealed secret is at most {limit:,} bytes.", limit=MAX_SECRET_BYTES)
    try:
        return given.decode("utf-8-sig").removesuffix("\n").removesuffix("\r")
    except UnicodeError:
        raise errors.Invalid("Standard input is not UTF-8 text. Encode a binary secret.") from None


def _show_recovery_code(identity: Identity) -> None:
    key = approver_fingerprint(identity.key)
    show({"fingerprint": key, "recovery_code": identity.recovery_code})
    click.echo("Write the recovery code down now: it is shown once, and it is the key.", err=True)
