"""Flags that several commands share. The Center judges their values."""

import click

scope = click.option(
    "--scope", help="read, write, read_write, read_write_delete or allow_all, or an alias."
)
write = click.option("--write", is_flag=True, help="Without --scope, means read_write.")
minutes = click.option(
    "--minutes",
    type=click.IntRange(1, 60),
    default=15,
    show_default=True,
    help="How long the grant lasts.",
)
