"""`memories device`. Its commands load on first use, so that `memories --help` stays quick."""

from importlib import import_module

import click

from center.errors import CenterError
from gateway.errors import CannotStart

_SIDES = ("hosted", "approver")


class _Device(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_SIDES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _SIDES:
            return None
        side: click.Command = getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)
        return side

    def invoke(self, ctx: click.Context) -> object:
        from gateway.cli.invocation import advise

        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (CenterError, CannotStart, OSError) as error:
            advise("\n".join([str(error), *getattr(error, "__notes__", ())]))
            raise SystemExit(1) from error


@click.group(cls=_Device)
def device() -> None:
    """Pair devices, and seal secrets to them that the Center cannot read."""
