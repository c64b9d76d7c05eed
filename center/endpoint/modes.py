"""What the local owner may ask for, by the Centers that are configured."""

from typing import Literal

from center.endpoint.config import FILE_NAME, Config, Mode
from center.errors import Forbidden

Action = Literal[
    "init",
    "restore",
    "unlock",
    "lock",
    "sudo",
    "rekey",
    "mcp grant",
    "mcp list",
    "mcp revoke",
    "center enroll",
    "center import-grant",
    "center unlock --ticket",
]

_MANAGED = "a Center manages this endpoint. Ask its operator for a ticket, and run `memories {}`."
_NO_CENTER = f"{FILE_NAME} lists no Center. Add one and restart the daemon, or run `memories {{}}`."
_REFUSALS: dict[tuple[Mode, Action], str] = {
    ("ticket", "init"): _MANAGED.format("center enroll --ticket"),
    ("ticket", "restore"): _MANAGED.format("center enroll --ticket"),
    ("ticket", "mcp grant"): _MANAGED.format("center import-grant --ticket"),
    ("standalone", "center enroll"): _NO_CENTER.format("init"),
    ("standalone", "center import-grant"): _NO_CENTER.format("mcp grant"),
    ("standalone", "center unlock --ticket"): _NO_CENTER.format("unlock"),
}


def check_allowed(config: Config, action: Action) -> None:
    reason = _REFUSALS.get((config.mode, action))
    if config.saas:
        reason = f"this endpoint uses the SaaS Center {config.saas.id}, and has no local vault."
    if reason:
        raise Forbidden("`memories {action}` is refused: {reason}", action=action, reason=reason)
