"""The directory in which this machine keeps its own state: keys, trust and the local vault."""

from pathlib import Path

import click
from platformdirs import user_data_path

home_option = click.option(
    "--home",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="MEMORIES_HOME",
    show_envvar=True,
    default=lambda: user_data_path("memories", appauthor=False),
    help="Where this machine keeps its state. By default, the user's data directory.",
)
