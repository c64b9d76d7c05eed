"""With MEMORIES_CENTER_SECRET and no --center-url, these need no server."""

import time

import click
import msgspec

from center import wire
from center.access.tickets import (
    BootstrapTicket,
    GrantTicket,
    Signer,
    Ticket,
    UnlockTicket,
    parse_seed,
)
from center.errors import Invalid
from center.store.vaults import DEFAULT
from gateway.cli.center import options
from gateway.cli.center.connection import Connection, connects, given_variables
from gateway.cli.output import show
from gateway.errors import BadSettings

_SECRET = "MEMORIES_CENTER_SECRET"
_TTL_HELP = "Seconds in which the ticket can be used."

_center_id = click.option(
    "--center",
    "center_id",
    metavar="ID",
    help=f"The Center's id. With {_SECRET} and no --center-url, sign offline.",
)
_ttl = click.option("--ttl", default=3600, show_default=True, help=_TTL_HELP)


@click.command("public-key")
@connects("anyone")
def public_key(center: Connection) -> None:
    """Print the key that verifies the Center's tickets.

    With MEMORIES_CENTER_SECRET and no --center-url, it is worked out offline.
    """
    if seed := _offline_seed(center):
        show({"public_key": Signer("", seed).public_key})
    else:
        show(center.open().public_key())


@click.command("issue-bootstrap")
@_center_id
@click.option("--device-name", required=True)
@_ttl
@connects("operator")
def issue_bootstrap(center: Connection, center_id: str | None, device_name: str, ttl: int) -> None:
    """Sign a ticket that lets a device enrol."""
    _issue(center, center_id, BootstrapTicket(device_name, ttl))


@click.command("issue-grant")
@_center_id
@click.option("--vault", default=DEFAULT, show_default=True)
@options.scope
@options.write
@options.minutes
@_ttl
@connects("operator")
def issue_grant(
    center: Connection,
    center_id: str | None,
    vault: str,
    scope: str | None,
    write: bool,
    minutes: int,
    ttl: int,
) -> None:
    """Sign a ticket for a grant on a device.

    A hosted Center adds an access token for its own vault.
    """
    _issue(center, center_id, GrantTicket(vault, scope, write, minutes, ttl))


@click.command("issue-unlock")
@_center_id
@click.option("--ttl", default=300, show_default=True, help=_TTL_HELP)
@connects("operator")
def issue_unlock(center: Connection, center_id: str | None, ttl: int) -> None:
    """Sign a ticket that lets a device unlock."""
    _issue(center, center_id, UnlockTicket(ttl))


def _issue(
    center: Connection, center_id: str | None, wanted: BootstrapTicket | GrantTicket | UnlockTicket
) -> None:
    # Offline there is no server to check the limits.
    wanted = wire.convert(msgspec.to_builtins(wanted), type(wanted))
    if center_id and (seed := _offline_seed(center)):
        show(Ticket(Signer(center_id, seed).sign(wanted, int(time.time()))))
        return
    if not center.url:
        raise BadSettings(f"Give --center-url. Or, to sign offline, --center and {_SECRET}.")
    client = center.open()
    if center_id and (actual := client.public_key().center_id) != center_id:
        raise Invalid(
            "{url} is the Center {actual}, not {center_id}.",
            url=client.url,
            actual=actual,
            center_id=center_id,
        )
    show(client.issue_ticket(wanted))


def _offline_seed(center: Connection) -> bytes | None:
    if center.url_flag is not None or _SECRET not in given_variables():
        return None
    try:
        return parse_seed(center.variables[_SECRET])
    except Invalid as error:
        raise BadSettings(f"{_SECRET}: {error}") from None


COMMANDS = (public_key, issue_bootstrap, issue_grant, issue_unlock)
