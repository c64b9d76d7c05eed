"""The service as a systemd user unit."""

import os

from platformdirs.unix import Unix

from gateway.cli.service.definition import (
    MARK,
    RESTART_SECONDS,
    STOP_SECONDS,
    Definition,
    require_ours,
    run,
    write,
)
from gateway.errors import CannotStart

_NAME = "memories.service"
_SYSTEMCTL = ("systemctl", "--user")


class Systemd:
    def __init__(self) -> None:
        self.file = Unix().user_config_path / "systemd" / "user" / _NAME

    def install(self, definition: Definition) -> list[str]:
        """Write the unit and start it. Return what the person should know."""
        require_ours(self.file)
        text = unit(definition)
        run(*_SYSTEMCTL, "daemon-reload")  # Where it cannot be reached, nothing is written.
        write(self.file, text.encode())
        run(*_SYSTEMCTL, "daemon-reload")
        run(*_SYSTEMCTL, "enable", _NAME)
        run(*_SYSTEMCTL, "restart", _NAME)
        watching = f"To see it: `systemctl --user status {_NAME}`, `journalctl --user -u {_NAME}`."
        try:
            run("loginctl", "enable-linger", str(os.getuid()))
        except CannotStart as error:
            advice = f"For more, run `sudo loginctl enable-linger {os.getuid()}`."
            return [str(error), f"So it runs only while you are logged in. {advice}", watching]
        return ["It starts with this machine, even before you log in.", watching]

    def uninstall(self) -> list[str]:
        require_ours(self.file)
        run(*_SYSTEMCTL, "disable", "--now", _NAME)
        self.file.unlink()
        run(*_SYSTEMCTL, "daemon-reload")
        return [
            "Lingering is left as it is, for other services. `loginctl disable-linger` ends it."
        ]


def unit(definition: Definition) -> str:
    program, *arguments = definition.command
    if set(program) & set("\"'\\"):
        raise CannotStart(
            f"systemd runs no program with a quote or a backslash in its path, as {program} has. "
            "Install Memories in another folder."
        )
    # A dollar sign names a variable in an argument, and nowhere else.
    words = [program, *(argument.replace("$", "$$") for argument in arguments)]
    variables = (f"{name}={value}" for name, value in definition.variables.items())
    lines = [
        f"# {MARK}",
        "[Unit]",
        "Description=Memories",
        "StartLimitIntervalSec=0",
        "",
        "[Service]",
        f"ExecStart={' '.join(map(_quoted, words))}",
        *(f"Environment={_quoted(each)}" for each in variables),
        "Restart=on-failure",
        f"RestartSec={RESTART_SECONDS}",
        f"TimeoutStopSec={STOP_SECONDS}",
        "KillMode=mixed",
        "UMask=0077",
        "NoNewPrivileges=yes",
        "",
        "[Install]",
        "WantedBy=default.target",
    ]
    return "\n".join(lines) + "\n"


def _quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'
