"""The service as a launchd agent, on macOS."""

import os
import plistlib
import time
from pathlib import Path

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
from gateway.storage.files import private_file

_LABEL = "local.memories"


class Launchd:
    def __init__(self) -> None:
        self.file = Path.home() / "Library" / "LaunchAgents" / f"{_LABEL}.plist"
        self._log = Path.home() / "Library" / "Logs" / "memories.log"
        self._domain = f"gui/{os.getuid()}"
        self._target = f"{self._domain}/{_LABEL}"

    def install(self, definition: Definition) -> list[str]:
        """Write the agent and start it. Return what the person should know."""
        require_ours(self.file)
        run("launchctl", "enable", self._target)  # Where it cannot be reached, nothing is written.
        self._unload()
        agent = {
            "Comment": MARK,
            "Label": _LABEL,
            "ProgramArguments": list(definition.command),
            "EnvironmentVariables": dict(definition.variables),
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ThrottleInterval": RESTART_SECONDS,
            "ExitTimeOut": STOP_SECONDS,
            "ProcessType": "Interactive",  # Or macOS slows its disk and processor down.
            "Umask": 0o077,
            "StandardOutPath": str(private_file(self._log)),
            "StandardErrorPath": str(self._log),
        }
        write(self.file, plistlib.dumps(agent))
        run("launchctl", "bootstrap", self._domain, str(self.file))
        return [f"It starts whenever you log in. Its log is {self._log}."]

    def uninstall(self) -> list[str]:
        require_ours(self.file)
        self._unload()
        self.file.unlink()
        return []

    def _unload(self) -> None:
        """`bootout` returns before the server has ended, and `bootstrap` fails until it has."""
        if self._is_loaded():
            run("launchctl", "bootout", self._target)
        for _ in range(STOP_SECONDS + 5):
            if not self._is_loaded():
                return
            time.sleep(1)
        raise CannotStart(f"{self._target} has not stopped. Try again.")

    def _is_loaded(self) -> bool:
        try:
            run("launchctl", "print", self._target)
        except CannotStart:
            return False
        return True
