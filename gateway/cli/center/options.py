"""Flags that several commands share. The Center judges their values."""

from pathlib import Path

import click

scope = click.option(
    "--scope", help="read, write, read_write, read_write_delete or allow_all, or an alias."
)
write = click.option("--write", is_flag=True, help="Without --scope, means read_write.")
projects = click.option(
    "--project", "projects", multiple=True, help="Limit it to this project. Repeatable."
)
general = click.option(
    "--general/--no-general",
    default=None,
    help="With projects: whether it also reads what belongs to no project.",
)
minutes = click.option(
    "--minutes",
    type=click.IntRange(1, 60),
    default=15,
    show_default=True,
    help="How long the grant lasts.",
)
ca_file = click.option(
    "--ca-file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Trust only the certificate authorities in this PEM file.",
)
insecure = click.option("--insecure", is_flag=True, help="Do not check the Center's certificate.")
request = click.option(
    "--request",
    "file",
    type=click.File("rb"),
    required=True,
    help='A file with one JSON object, such as {"op": "search", "query": "tea"}. - is stdin.',
)
