from contextlib import suppress
from time import monotonic, sleep
from typing import get_args

import click

from center.access.bearers import MEMBER_PREFIX
from center.access.requests import NewRequest, Request, Status
from center.client import CenterClient
from center.errors import CenterError, Forbidden, LimitReached, Unavailable
from gateway.cli.center import options
from gateway.cli.center.connection import TOKEN, Connection, connects
from gateway.cli.center.replies import show_bearer, show_list, show_reply
from gateway.cli.invocation import advise, runnable
from gateway.cli.output import printable

_COLUMNS = (
    "id",
    "status",
    "claimed",
    "requester",
    "vault",
    "scope",
    "projects",
    "minutes",
    "reason",
)
_POLL_SECONDS = 2

_id = click.argument("request_id")


@click.group()
def request() -> None:
    """Ask for more access, and decide what others ask."""


@request.command("list")
@click.argument("vault", required=False)
@click.option("--status", type=click.Choice(get_args(Status), case_sensitive=False))
@connects("either")
def list_requests(center: Connection, vault: str | None, status: str | None) -> None:
    """List your own requests, and those that you may decide."""
    reply = center.open().requests(vault, status)
    show_list(reply, reply.requests, _COLUMNS)


@request.command()
@click.option("--vault", help="It can only be your own.")
@options.scope
@options.write
@options.minutes
@options.projects
@options.general
@click.option("--reason", default="", help="Kept in the audit log as plain text: no secrets.")
@click.option(
    "--approver", "approvers", multiple=True, help="Repeatable. [default: any admin or owner]"
)
@click.option("--wait", is_flag=True, help="Await approval, claim, and print only the token.")
@click.option(
    "--timeout",
    type=click.IntRange(min=1),
    default=900,
    show_default=True,
    help="Seconds until --wait cancels the request.",
)
@connects("member")
def create(
    center: Connection,
    vault: str | None,
    scope: str | None,
    write: bool,
    minutes: int,
    reason: str,
    approvers: tuple[str, ...],
    wait: bool,
    timeout: int,
    projects: tuple[str, ...] = (),
    general: bool | None = None,
) -> None:
    """Ask for a grant."""
    client = center.open()
    if wait and not center.variables[TOKEN].strip().startswith(MEMBER_PREFIX):
        raise Forbidden(
            "Only a member can claim, so --wait needs a member's token in {variable}.",
            variable=TOKEN,
        )
    terms = (vault, scope, write, minutes, reason, approvers)
    asked = client.create_request(NewRequest(*terms, projects=projects or None, general=general))
    if not wait:
        show_reply(asked)
        return
    advise("Waiting for: " + runnable(f"memories center request approve {asked.id}"))
    try:
        decided = _decision(client, asked, timeout)
    except (CenterError, KeyboardInterrupt):
        with suppress(CenterError):  # Nobody is left to claim it, so nobody should approve it.
            client.cancel(asked.id)
        raise
    if decided.status != "approved":
        by = f" by {decided.decided_by}" if decided.decided_by else ""
        raise Forbidden("The request ended as {status}{by}.", status=decided.status, by=by)
    click.echo(printable(client.claim(asked.id).token))


def _decision(client: CenterClient, asked: Request, timeout: int) -> Request:
    deadline = monotonic() + timeout
    while asked.status == "pending":
        if (left := deadline - monotonic()) <= 0:
            raise Unavailable("No decision came within {timeout} seconds.", timeout=timeout)
        sleep(min(_POLL_SECONDS, left))
        try:
            asked = client.get_request(asked.id)
        except (Unavailable, LimitReached) as error:  # A restart should not fail the job.
            click.echo(printable(f"Still waiting. {error}"), err=True)
    return asked


@request.command()
@_id
@connects("either")
def approve(center: Connection, request_id: str) -> None:
    """Let the requester claim the grant. You never see its token."""
    show_reply(center.open().approve(request_id))


@request.command()
@_id
@connects("either")
def reject(center: Connection, request_id: str) -> None:
    """Refuse a pending request."""
    show_reply(center.open().reject(request_id))


@request.command()
@_id
@connects("member")
def cancel(center: Connection, request_id: str) -> None:
    """Withdraw your own pending request."""
    show_reply(center.open().cancel(request_id))


@request.command()
@_id
@connects("member")
def claim(center: Connection, request_id: str) -> None:
    """Collect an approved grant, once. Its minutes start now."""
    show_bearer(center.open().claim(request_id))


COMMANDS = (request,)
