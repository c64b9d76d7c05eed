import click

from center.accounts.accounts import ResetCode
from gateway.cli.center.connection import Connection, connects
from gateway.cli.output import show


@click.group()
def account() -> None:
    """Help people who registered themselves."""


@account.command()
@click.argument("identity")
@connects("operator")
def reset(center: Connection, identity: str) -> None:
    """Print a link that sets a new password for an e-mail address or username.

    It works once, for a day, and the account keeps its vault.
    """
    wanted = {"identity": identity}
    issued = center.open().call("POST", "/v1/auth/reset-code", ResetCode, body=wanted)
    show({"url": f"{center.url}/reset?code={issued.code}", "expires_at": issued.expires_at})


COMMANDS = (account,)
