import gc
import secrets
import shlex
from pathlib import Path

import click
from dotenv import set_key

from gateway.cli import environment
from gateway.cli.account_flags import web_origin_flag, with_account_flags
from gateway.cli.default_model import QUICKSTART_ID_PREFIX, fetching_model, with_ready_model
from gateway.cli.invocation import advise, folder_missing_from_path, runnable
from gateway.cli.running import runs
from gateway.config.setting_types import origin
from gateway.errors import BadSettings, CannotStart
from gateway.storage.files import private_file, sync

_OWNER = "owner@memories.localhost"
_LOCAL = "http://127.0.0.1"
# These belong to a deployment, and would lead quickstart away from its own folder.
_NOT_INHERITED = ("ADMIN_", "AGENTMEMORY_", "DATABASE_", "HOST")
_GRANTS, _TOKEN = "MEMORIES_CENTER_GRANTS", "MEMORIES_CENTER_TOKEN"


@click.command()
@click.option(
    "--data",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    default=environment.default_quickstart_folder,
    help="Where everything is kept. [default: your user data folder]",
)
@click.option("--port", type=click.IntRange(1, 65535), help="Remembered. [default: 8080]")
@click.option("--public-url", help="A tunnel's https address, for hosted assistants. Remembered.")
@click.option(
    "--auth-config",
    metavar="FILE",
    help="Turn on accounts with this TOML file. Remembered, until you pass an empty name.",
)
@web_origin_flag
@click.option(
    "--unattended",
    is_flag=True,
    help="Serve only a vault that is set up already, and so never print a password.",
)
@runs
async def quickstart(
    data: Path,
    port: int | None,
    public_url: str | None,
    auth_config: str | None = None,
    web_origins: tuple[str, ...] = (),
    unattended: bool = False,
) -> None:
    """Set up a private vault on this machine, and serve it."""
    gc.disable()  # Until the server starts: imports make many objects and no garbage.
    from gateway.app import create_app
    from gateway.config.settings import TO_SERVE, Settings
    from gateway.runtime import logs, server
    from gateway.services import open_services

    if unattended:
        require_set_up(data)
    env_file = data / ".env"
    stored = environment.read_env_file(env_file)
    generated = {} if "AUTH_SECRET" in stored else _new_secrets(data)
    kept = _with_bearers(generated | stored)
    wanted = kept | _placement(data, stored, port, public_url) | _accounts(auth_config)
    inherited = {
        name: value
        for name, value in environment.process_variables().items()
        if not name.startswith(_NOT_INHERITED)
    }
    daily = {} if "DATABASE_URL" in stored else {"MEMORIES_BACKUP_HOURS": "24"}  # Only SQLite can.
    given = daily | inherited | wanted | _exported_access(inherited, wanted)
    settings = Settings.load(with_account_flags(given, None, web_origins), *TO_SERVE)
    logs.configure()
    with server.listen("127.0.0.1", settings.port) as listener:
        _store(env_file, kept, stored)
        async with open_services(with_ready_model(settings, always=True)) as services:
            _store(env_file, wanted, kept)
            if generated and (last := environment.quickstart_folder()) != data:
                _warn_of_another_vault(last)
            environment.remember_quickstart_folder(data)
            oauth, password = services.oauth, None
            if not (owner := await oauth.owner.find()):
                if unattended:
                    raise _not_set_up(data)
                password = secrets.token_urlsafe(18)
                await oauth.owner.create(_OWNER, password)
            stranded = set()
            if stored.get("PUBLIC_URL") != settings.public_url:
                connections, now = await oauth.connections.established(), services.clock()
                stranded = {each.client_name for each in connections if each.is_live(now)}
            app = create_app(services)
            email, backups = owner.name if owner else _OWNER, services.backups
            _welcome(settings.public_url, data, email, password, stranded)
            if backups.hours:
                click.echo(
                    f"A backup is made every {backups.hours} h, in {backups.folder.path}\n"
                    f"The last {backups.keep} are kept. They open only with the secrets in .env."
                )
            if not unattended:
                install = runnable("memories service install")
                click.echo(f"To keep it running after a reboot: `{install}`")
                click.echo("Press Ctrl+C to stop.\n")
            async with fetching_model(services, always=True):
                await server.serve(app, listener, services.jobs)


def require_set_up(data: Path) -> None:
    """A service must not start an empty vault where a disk is missing, or log its password."""
    has_secrets = "AUTH_SECRET" in environment.read_env_file(data / ".env")
    if not (has_secrets and (data / "oauth.sqlite").is_file()):
        raise _not_set_up(data)


def _not_set_up(data: Path) -> CannotStart:
    return CannotStart(
        f"No vault is set up in {data}. To make one, and see its password, run "
        f"`memories quickstart --data {shlex.quote(str(data))}` in a terminal."
    )


def _warn_of_another_vault(folder: Path) -> None:
    """A mistyped --data must not pass for a vault that has lost its memories."""
    if (folder / ".env").is_file():
        advise(
            f"This is a new, empty vault, and the other commands now use it. Your earlier one is "
            f"untouched: `memories quickstart --data {shlex.quote(str(folder))}` serves it again."
        )


def _new_secrets(data: Path) -> dict[str, str]:
    if (data / "oauth.sqlite").exists() or (data / "store" / "memories.db").exists():
        raise CannotStart(
            f"{data} holds a store, but its secrets are not in {data / '.env'}. "
            "Restore that file, or choose another folder with --data."
        )
    names = ("AUTH_SECRET", "MEMORIES_CENTER_VAULT_PASSWORD")
    return {name: secrets.token_urlsafe(32) for name in names}


def _new_operator() -> dict[str, str]:
    return {
        "MEMORIES_CENTER_ADMIN_TOKEN": secrets.token_urlsafe(32),
        "MEMORIES_CENTER_SECRET": secrets.token_urlsafe(32),
        "MEMORIES_CENTER_ID": QUICKSTART_ID_PREFIX + secrets.token_hex(4),
    }


def _with_bearers(stored: dict[str, str]) -> dict[str, str]:
    """A token whose grant was deleted is replaced, and never revived."""
    kept = stored | {name: new for name, new in _new_operator().items() if name not in stored}
    if _GRANTS in stored and _TOKEN in stored:
        return kept
    token = secrets.token_urlsafe(32)
    grants = filter(None, [stored.get(_GRANTS), f"{token}:allow_all:default"])
    return kept | {_GRANTS: ",".join(grants), _TOKEN: token}


def _exported_access(inherited: dict[str, str], stored: dict[str, str]) -> dict[str, str]:
    """The other commands prefer an exported admin token to the folder's, so the server does too."""
    exported = {name: inherited[name] for name in _new_operator() if name in inherited}
    if inherited.get(_GRANTS, stored[_GRANTS]) != stored[_GRANTS]:
        exported[_GRANTS] = f"{stored[_GRANTS]},{inherited[_GRANTS]}"
    return exported


def _placement(
    data: Path, stored: dict[str, str], port: int | None, public_url: str | None
) -> dict[str, str]:
    """Worked out on every run, so that the folder can be moved and the port changed."""
    number = str(port or stored.get("PORT", 8080))
    try:
        url = origin(public_url) if public_url else stored.get("PUBLIC_URL")
    except ValueError as error:
        raise BadSettings(f"--public-url: {error}") from None
    follows_port = not public_url and url == f"{_LOCAL}:{stored.get('PORT')}"
    return {
        "PUBLIC_URL": url if url and not follows_port else f"{_LOCAL}:{number}",
        "PORT": number,
        "DATABASE_PATH": str(data / "oauth.sqlite"),
        "MEMORIES_CENTER_DATA": str(data),
        # Never the tunnel: the commands run here, and the admin token need not leave.
        "MEMORIES_CENTER_URL": f"{_LOCAL}:{number}",
    }


def _accounts(auth_config: str | None) -> dict[str, str]:
    if auth_config is None:
        return {}
    file = auth_config and str(Path(auth_config).expanduser().absolute())
    return {"MEMORIES_CENTER_AUTH_CONFIG": file}


def _store(env_file: Path, wanted: dict[str, str], stored: dict[str, str]) -> None:
    from gateway.storage.stores import failing_as

    with failing_as(f"{env_file} cannot be written"):
        for name, value in wanted.items():
            if stored.get(name) != value:
                set_key(private_file(env_file), name, value, quote_mode="auto", encoding="utf-8")
        sync(env_file)  # A vault must not outlast its password.
        sync(env_file.parent)


def _welcome(url: str, data: Path, email: str, password: str | None, stranded: set[str]) -> None:
    lines = [f"\nMemories is running at {click.style(f'{url}/mcp', bold=True)}\n"]
    lines += ["When an assistant asks you to sign in:", f"  E-mail: {email}"]
    if password:
        lines += [f"  Password: {password}", "Save the password now: it is shown only once."]
    else:
        reset = runnable(f"seed-admin --reset-password --data {shlex.quote(str(data))}")
        lines += [f"If you have lost the password, run `{reset}`."]
    lines += [
        "\nTo give a coding agent your memories in every chat, run this in another terminal:",
        f"  `{runnable('memories connect claude')}`   (or codex, gemini, cursor)",
        "In any other assistant, add the URL as a remote (HTTP) MCP server or custom connector.",
    ]
    if url.startswith("http://"):
        lines += ["ChatGPT, Notion and claude.ai need a tunnel: start one, then pass --public-url."]
    if stranded:
        lines += [f"\nThe address has changed. Reconnect: {', '.join(sorted(stranded))}."]
    if folder := folder_missing_from_path():
        lines += [
            "\nThe manual and the web app call the commands by name. For that, first run",
            f'  `export PATH={shlex.quote(str(folder))}:"$PATH"`',
        ]
    lines += [
        f"\nYour vault is in {data}",
        "The vault password lies beside it, in .env: whoever can read that folder can read the",
        "vault, and without that file nobody can. Keep a copy of both on another disk.\n",
    ]
    click.echo("\n".join(lines))
