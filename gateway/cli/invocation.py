"""Spells a command that we print so that it runs as printed, in the shell that started us."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import click

from gateway.cli.home import chosen_home
from gateway.cli.output import printable

_PROGRAMS = ("memories", "memories-center", "seed-admin")
_QUOTED_COMMAND = re.compile(r"(?<=`)(?:memories |memories-center|seed-admin)[^`]*(?=`)")


def advise(message: str) -> None:
    """Print a message on standard error, with each `command` in it made runnable."""
    click.echo(printable(with_runnable_commands(message)), err=True)


def with_runnable_commands(message: str) -> str:
    return _QUOTED_COMMAND.sub(lambda found: runnable(found[0]), message)


def runnable(command: str) -> str:
    """With the program's path if the shell would not find it, and with the --home in use."""
    if Path(sys.argv[0]).name not in _PROGRAMS:
        return command
    program, space, arguments = command.partition(" ")
    if folder := folder_missing_from_path():
        program = shlex.quote(str(folder / program))
    if (home := chosen_home()) and not _is_for_the_other_side(arguments, home.command):
        program = f"MEMORIES_HOME={shlex.quote(str(home.folder))} {program}"
    return program + space + arguments


def folder_missing_from_path() -> Path | None:
    """The folder of our programs, unless the shell finds them by name."""
    running = Path(sys.argv[0]).absolute()
    if running.name not in _PROGRAMS:
        return None
    found = shutil.which(running.name)
    return None if found and running.samefile(found) else running.parent


def _is_for_the_other_side(arguments: str, running: str) -> bool:
    """A device and its approver print commands for each other, and share no home."""
    sides = ("device hosted", "device approver")
    return any(arguments.startswith(side) and side not in running for side in sides)
