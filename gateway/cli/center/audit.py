import json
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import msgspec

from center.access.chain import Entry
from center.errors import Invalid
from gateway.cli.center.connection import Connection, connects
from gateway.cli.center.replies import show_list
from gateway.cli.center.verify import verify
from gateway.cli.output import show
from gateway.storage.files import private_file

_COLUMNS = ("sequence", "logged_at", "action", "actor", "subject", "vault", "scope")

_vault = click.option("--vault", help="Only this vault's entries. A member gets no others.")
_after = click.option(
    "--after", type=click.IntRange(min=0), default=0, help="Start after this sequence number."
)


@click.group(commands=[verify])
def audit() -> None:
    """Read, export and verify the record of who did what."""


@audit.command("list")
@_vault
@_after
@click.option("--limit", type=click.IntRange(1, 10_000), default=100, show_default=True)
@connects("either")
def list_entries(center: Connection, vault: str | None, after: int, limit: int) -> None:
    """List one page of entries, the oldest first."""
    page = center.open().audit_page(vault, after, limit)
    show_list(page, page.entries, _COLUMNS)
    if page.next and sys.stdout.isatty():
        click.echo(f"For more, add --after {page.next}.", err=True)


@audit.command()
@_vault
@_after
@click.option(
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A new file to write. [default: standard output]",
)
@connects("either")
def export(center: Connection, vault: str | None, after: int, output: Path | None) -> None:
    """Write every entry as JSON Lines."""
    lines = _lines(center.open().audit_entries(vault, after))
    if output is None:
        sys.stdout.writelines(lines)
        return
    if output.exists():
        raise Invalid(
            "{output} exists, and an earlier export is evidence. Choose a new name.", output=output
        )
    if not output.parent.is_dir():
        raise Invalid("There is no folder {folder}.", folder=output.parent)
    # Half an export would be a sound chain, so the name appears only once it is whole.
    with TemporaryDirectory(dir=output.parent) as folder:
        draft = private_file(Path(folder, "export"))
        with draft.open("w", encoding="ascii") as file:
            count = sum(1 for line in lines if file.write(line))
        draft.replace(output)
    show({"file": str(output), "entries": count})


def _lines(entries: Iterator[Entry]) -> Iterator[str]:
    """In ASCII, which neither commands a terminal nor changes with an editor's code page."""
    for entry in entries:
        yield json.dumps(msgspec.to_builtins(entry), separators=(",", ":")) + "\n"


COMMANDS = (audit,)
