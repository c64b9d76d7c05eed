from importlib import import_module

import click

_COMMANDS = {
    "quickstart": "quickstart",
    "serve": "serve",
    "doctor": "doctor",
    "clients": "clients",
    "connections": "connections",
    "keys": "keys",
    "import": "importing",
    "export": "exporting",
    "backup": "backup",
    "migrate": "migrate",
    "center": "center",
    "device": "device",
    "daemon": "endpoint.daemon",
    "init": "endpoint.vault",
    "restore": "endpoint.vault",
    "unlock": "endpoint.vault",
    "lock": "endpoint.vault",
    "sudo": "endpoint.vault",
    "rekey": "endpoint.vault",
    "status": "endpoint.vault",
    "rpc": "endpoint.vault",
    "mcp": "endpoint.mcp",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = vars(import_module(f"gateway.cli.{_COMMANDS[cmd_name]}"))
        commands = (value for value in module.values() if isinstance(value, click.Command))
        return next(command for command in commands if command.name == cmd_name)


@click.group(cls=_LazyGroup)
@click.version_option(package_name="memories-gateway")
def memories() -> None:
    """One private, durable memory for every AI assistant you use."""
