"""The directory in which this machine keeps its own state: keys, trust and the local vault."""

from dataclasses import dataclass
from pathlib import Path

import click
from click.core import ParameterSource
from platformdirs import user_data_path


@dataclass(frozen=True)
class ChosenHome:
    folder: Path
    command: str


def chosen_home() -> ChosenHome | None:
    """What the running command was given as --home."""
    context = click.get_current_context(silent=True)
    return context.meta.get(__name__) if context else None


def _note_choice(context: click.Context, _: click.Parameter, folder: Path) -> Path:
    if context.get_parameter_source("home") is ParameterSource.COMMANDLINE:
        context.meta[__name__] = ChosenHome(folder.absolute(), context.command_path)
    return folder


home_option = click.option(
    "--home",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="MEMORIES_HOME",
    show_envvar=True,
    callback=_note_choice,
    default=lambda: user_data_path("memories", appauthor=False),
    help="Where this machine keeps its state. By default, the user's data directory.",
)
