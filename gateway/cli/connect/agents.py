"""Where each coding agent keeps a user's servers and hooks, and how it spells them."""

import os
import shlex
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from gateway.cli.connect.codex_trust import trust_our_hooks
from gateway.cli.connect.hook_entries import HOOK_MODULE, place
from gateway.cli.connect.settings_files import JsonFile, SettingsFile, Table, TomlFile
from gateway.cli.hook.events import EVENTS

_SERVER = "memories"
_TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class Setup:
    url: str
    ask_to_save: bool


@dataclass(frozen=True)
class Agent:
    name: str
    sign_in: str
    """How to give the agent its own connection, for the tools."""
    edit: Callable[[Setup | None], list[SettingsFile]]
    """Read its files and put the setup into them, or take it out. Nothing is written yet."""


def _claude(setup: Setup | None) -> list[SettingsFile]:
    servers = JsonFile(_folder("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json")
    hooks = JsonFile(_folder("CLAUDE_CONFIG_DIR", Path.home() / ".claude") / "settings.json")
    _register(servers, "mcpServers", {"type": "http", "url": setup.url} if setup else None)
    for event, command in _commands("claude", setup).items():
        place(hooks, event, _group(command, _TIMEOUT_SECONDS))
    return [servers, hooks]


def _codex(setup: Setup | None) -> list[SettingsFile]:
    folder = _folder("CODEX_HOME", Path.home() / ".codex")
    config, hooks = TomlFile(folder / "config.toml"), JsonFile(folder / "hooks.json")
    _register(config, "mcp_servers", {"url": setup.url} if setup else None)
    for event, command in _commands("codex", setup).items():
        before = hooks.table("hooks").get(event, [])
        place(hooks, event, _group(command, _TIMEOUT_SECONDS))
        trust_our_hooks(config, hooks, event, before)
    return [config, hooks]


def _gemini(setup: Setup | None) -> list[SettingsFile]:
    path = _folder("GEMINI_CLI_HOME", Path.home()) / ".gemini/settings.json"
    settings = JsonFile(path, comments=True)
    _register(settings, "mcpServers", {"type": "http", "url": setup.url} if setup else None)
    for event, command in _commands("gemini", setup).items():
        group = _group(command, _TIMEOUT_SECONDS * 1000)
        if group and event == "PreCompress":
            group["matcher"] = "manual"  # "auto" fires on every turn, whether it compresses or not.
        place(settings, event, group)
    return [settings]


def _cursor(setup: Setup | None) -> list[SettingsFile]:
    folder = Path.home() / ".cursor"
    servers, hooks = (JsonFile(folder / name, comments=True) for name in ("mcp.json", "hooks.json"))
    _register(servers, "mcpServers", {"url": setup.url} if setup else None)
    if setup:
        hooks.values.setdefault("version", 1)
    for event, command in _commands("cursor", setup).items():
        # Its prompt hook can add no context. It only marks the start of a turn.
        is_idle = event == "beforeSubmitPrompt" and not (setup and setup.ask_to_save)
        entry = {"command": command, "timeout": _TIMEOUT_SECONDS}
        place(hooks, event, entry if command and not is_idle else None)
    if hooks.is_changed and hooks.values.keys() == {"version"}:
        hooks.drop("version")
    return [servers, hooks]


AGENTS = {
    "claude": Agent("Claude Code", "type /mcp in Claude Code", _claude),
    "codex": Agent("Codex", "run `codex mcp login memories`", _codex),
    "gemini": Agent("Gemini CLI", "type /mcp auth memories in Gemini CLI", _gemini),
    "cursor": Agent("Cursor", "open the MCP page of Cursor's settings", _cursor),
}


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ[variable]).resolve() if os.environ.get(variable) else default


def _register(file: SettingsFile, table: str, entry: Mapping[str, str] | None) -> None:
    """An entry that the person has added to stays as it is: it may hold a token."""
    present = file.table(table, _SERVER)
    if present.keys() <= {"type", "url"}:
        if entry:
            file.put(table, _SERVER, value=entry)
        else:
            file.drop(table, _SERVER)
    elif entry and entry["url"] not in (present.get("url"), present.get("httpUrl")):
        raise file.refusal(f'it has another server named "{_SERVER}". Rename or remove that one')


def _commands(agent: str, setup: Setup | None) -> dict[str, str | None]:
    """Each event's command, or None where there should be no hook."""
    # -E and -P keep the checkout's own modules out. Exit code 2 would block the prompt.
    command = shlex.join([sys.executable, "-EP", "-m", HOOK_MODULE, agent])
    return {
        event: f"{command} {moment} || true"
        if setup and (moment != "stop" or setup.ask_to_save)
        else None
        for moment, event in EVENTS[agent].items()
    }


def _group(command: str | None, timeout: int) -> Table | None:
    handler = {"type": "command", "command": command, "timeout": timeout}
    return {"hooks": [handler]} if command else None
