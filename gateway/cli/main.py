import atexit
import gc
from importlib import import_module

import click

# Each command's module and summary, so that `--help` imports none of them.
_SECTIONS = {
    "Serving": {
        "quickstart": ("quickstart", "Create a vault on this machine, and serve it."),
        "service": ("service", "Keep that vault served, also after a reboot."),
        "serve": ("serve", "Serve with the settings in the environment."),
        "status": ("status", "Show the state of a server, or of the local endpoint."),
        "doctor": ("doctor", "Say why assistants cannot connect to a server."),
        "clients": ("clients", "List, add and revoke OAuth clients."),
        "connections": ("connections", "List and revoke assistants' connections."),
        "keys": ("keys", "Rotate the key that signs access tokens."),
        "backup": ("backup", "Create, verify and restore backups."),
        "migrate": ("migrate", "Move from SQLite to PostgreSQL."),
    },
    "Using a server": {
        "save": ("memory_commands", "Save a memory."),
        "recall": ("memory_commands", "Search your memories."),
        "context": ("memory_commands", "Show what an assistant is told as a chat starts."),
        "forget": ("memory_commands", "Move memories to the trash."),
        "login": ("login", "Sign in to a server through the browser."),
        "logout": ("login", "End that login."),
        "connect": ("connect", "Give a coding agent your memories in every chat."),
        "import": ("importing", "Bring in notes, a list, or another memory's export."),
        "export": ("exporting", "Write a vault's content to a file or a folder."),
        "center": ("center", "Manage members, grants, requests and the audit log."),
        "device": ("device", "Pair devices, and seal secrets to them."),
    },
    "The local endpoint": {
        "daemon": ("endpoint.daemon", "Serve a vault on an owner-only socket."),
        "init": ("endpoint.vault", "Create its vault."),
        "restore": ("endpoint.vault", "Create its vault from a backup."),
        "unlock": ("endpoint.vault", "Open it with the device password."),
        "lock": ("endpoint.vault", "Drop its keys."),
        "sudo": ("endpoint.vault", "Reach private content and credentials, briefly."),
        "rekey": ("endpoint.vault", "Change the device password."),
        "rpc": ("endpoint.vault", "Run one vault operation."),
        "mcp": ("endpoint.mcp", "Grant and serve its tools to a local assistant."),
    },
}
_MODULES = {name: module for each in _SECTIONS.values() for name, (module, _) in each.items()}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = vars(import_module(f"gateway.cli.{_MODULES[cmd_name]}"))
        commands = (value for value in module.values() if isinstance(value, click.Command))
        return next(command for command in commands if command.name == cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, commands in _SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl([(name, summary) for name, (_, summary) in commands.items()])


@click.group(cls=_LazyGroup)
@click.version_option(package_name="memories-gateway")
def memories() -> None:
    """One private, durable memory for every AI assistant you use."""
    atexit.register(gc.freeze)  # Collecting the imported modules takes a quarter of a run.
