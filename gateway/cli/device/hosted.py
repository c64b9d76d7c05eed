"""`memories device hosted`: the machine that receives secrets."""

import socket
import sys
import time
from dataclasses import replace
from pathlib import Path

import click

from center import errors
from center.access.scopes import Scope
from center.client import CenterClient
from center.client.device import SEED, HostedDevice
from center.client.identity import Identity
from center.client.otp import totp_code
from center.client.scanning import qr_text
from center.devices.records import Attestation
from gateway.cli.center import options
from gateway.cli.center.connection import Connection, connects
from gateway.cli.center.replies import show_list, show_reply
from gateway.cli.device import homes
from gateway.cli.device.advice import AS_A_DEVICE, Advice, advising
from gateway.cli.device.comparing import Comparison, grouped
from gateway.cli.device.homes import DeviceHome
from gateway.cli.home import home_option
from gateway.cli.invocation import advise, runnable
from gateway.cli.output import printable, show, show_rows

_PAIR_AGAIN = "`memories device hosted pair` starts a new pairing."
_AFTER_PAIRING: Advice = {
    errors.Conflict: f"A pending one awaits its approver. Otherwise, {_PAIR_AGAIN}",
    errors.Forbidden: f"Use the token that started the pairing, or else {_PAIR_AGAIN}",
    errors.NotFound: f"Check the id and --home. {_PAIR_AGAIN}",
}


@click.group()
def hosted() -> None:
    """On a device: pair with a vault, and read what is sealed to it."""


@hosted.command()
@homes.backend_option
@home_option
def init(backend: str, home: Path) -> None:
    """Make this device's keys."""
    identity = Identity()
    homes.create(home, "hosted", backend, SEED, identity)
    show({"fingerprint": identity.device_fingerprint, "backend": backend})
    advise(f"Next, with a member's token: {runnable('memories device hosted pair')}")


@hosted.command()
@click.option("--vault", help="It can only be your member's.")
@click.option("--name", default=socket.gethostname, help="[default: this machine's name]")
@options.scope
@click.option("--forget", is_flag=True, help="Trust whoever approves, not the pinned approver.")
@home_option
@connects("member")
def pair(
    center: Connection, vault: str | None, name: str, scope: str | None, forget: bool, home: Path
) -> None:
    """Ask to be paired, and show the code for the approver."""
    import segno

    advice: Advice = {
        errors.Conflict: "Check --vault. To pair an active device anew, have it revoked first.",
        errors.Forbidden: "Use a member's own token, and not a grant.",
    }
    with DeviceHome(home).device() as device, advising(advice):
        client = center.open()
        pairing = device.pair(client, vault, name, Scope.parse(scope), forget)
        DeviceHome(home).remember(client.url, center.ca_file)
    segno.make(qr_text(pairing), error="L").terminal(sys.stderr, compact=True)
    approve = runnable(f"memories device approver approve {pairing.code}")
    claim = runnable(f"memories device hosted claim --request-id {pairing.request_id}")
    steps = (
        f"{qr_text(pairing)}\n\n"
        f"Device fingerprint  {grouped(pairing.qr.fingerprint)}\n"
        f"Within 5 minutes, on the approver:  {approve}\n"
        f"Then here:  {claim}\n"
    )
    click.echo(printable(steps), err=True)
    show_reply(pairing)


@hosted.command()
@click.option("--request-id", required=True, help="As `pair` printed it.")
@home_option
@connects("member")
def claim(center: Connection, request_id: str, home: Path) -> None:
    """Collect this device's token into its key store, once it is approved."""
    with DeviceHome(home).device() as device, advising(_AFTER_PAIRING):
        attestation = device.claim(_member_client(center, home), request_id)
    _compare(attestation)
    show_reply(
        {"device": attestation.device, "scope": attestation.scope, "expiry": attestation.expiry}
    )


@hosted.command()
@click.option("--pairing-id", required=True, help="As `pair` printed it.")
@home_option
@connects("member")
def sas(center: Connection, pairing_id: str, home: Path) -> None:
    """Show the six digits and both fingerprints, to compare with the approver's."""
    with DeviceHome(home).device() as device, advising(_AFTER_PAIRING):
        known = device.attestation_of(pairing_id)
        comparison = _compare(known or device.accept(_member_client(center, home), pairing_id))
    if not sys.stdout.isatty():
        show(comparison)


@hosted.command("list")
@home_option
@connects("anyone")
def list_envelopes(center: Connection, home: Path) -> None:
    """List the cards that are sealed to this device. It shows no secret."""
    with DeviceHome(home).device() as device, advising(AS_A_DEVICE):
        held = device.envelopes(_own_client(center, home, device))
    show_list({"envelopes": held}, held, ("card", "version", "needs_rotation"))


@hosted.command("sealed-get")
@click.argument("card")
@click.option("--otp", is_flag=True, help="Print the current one-time code, and not its seed.")
@home_option
@connects("anyone")
def sealed_get(center: Connection, card: str, otp: bool, home: Path) -> None:
    """Print the secret that is sealed to this device as CARD."""
    with DeviceHome(home).device() as device, advising(AS_A_DEVICE):
        secret = device.reveal(_own_client(center, home, device), card)
    text = totp_code(secret, time.time()) if otp else secret
    # As bytes, since click would strip what looks like a colour code from text.
    click.echo(printable(text) if sys.stdout.isatty() else text.encode())


@hosted.command()
@click.option("--verify", is_flag=True, help="Print only the verdict. The log is always checked.")
@click.option("--forget", is_flag=True, help="Drop the head seen before, as after a restore.")
@home_option
@connects("anyone")
def log(center: Connection, verify: bool, forget: bool, home: Path) -> None:
    """Check the vault's device log: links, signatures, and that it extends the last one seen."""
    with DeviceHome(home).device() as device, advising(AS_A_DEVICE):
        checked = device.log(_own_client(center, home, device), forget)
    if verify:
        show({"verified": True, "entries": checked.head.sequence, "head": checked.head.hash})
    elif sys.stdout.isatty():
        rows = [
            {
                "sequence": entry.sequence,
                "logged_at": entry.timestamp,
                "action": entry.action,
                "device": getattr(entry.record, "device", None),
                "name": getattr(entry.record, "name", None),
            }
            for entry in checked.entries
        ]
        show_rows(rows, ("sequence", "logged_at", "action", "device", "name"))
    else:
        show({"entries": checked.entries})


def _compare(attestation: Attestation) -> Comparison:
    keys = (attestation.signer, attestation.signing_key, attestation.fingerprint)
    comparison = Comparison.of(attestation.device, *keys)
    comparison.tell()
    revoke = runnable(f"memories device approver revoke {attestation.device}")
    click.echo(
        "Compare both fingerprints with the approver's screen: a hostile Center can forge the six "
        f"digits.\nIf anything differs: {revoke}",
        err=True,
    )
    return comparison


def _member_client(center: Connection, home: Path) -> CenterClient:
    profile = DeviceHome(home).profile
    ca_file = Path(profile.ca_file) if profile.ca_file and not center.insecure else None
    url = center.url or profile.url
    return replace(center, url_flag=url, ca_file=center.ca_file or ca_file).open()


def _own_client(center: Connection, home: Path, device: HostedDevice) -> CenterClient:
    """Open a client with the device's token, for the Center that it paired with.

    MEMORIES_CENTER_URL may name any Center, so only the flag sends the token elsewhere.
    """
    client = DeviceHome(home).own_client(device, center.url_flag, center.ca_file, center.insecure)
    return click.get_current_context().with_resource(client)
