import json
import sys
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import msgspec

from center.access.chain import Entry
from center.access.messages import AuditFilter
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
@click.option("--action", help="Such as grant.revoke, or grant for the whole family.")
@click.option("--person", help="Who did it, or whom it was for.")
@click.option("--object", "objects", multiple=True, help="Such as a credential's id. Repeatable.")
@click.option("--since", type=click.DateTime(), metavar="TIME", help="In this machine's zone.")
@click.option("--until", type=click.DateTime(), metavar="TIME", help="Only entries before it.")
@connects("either")
def list_entries(
    center: Connection,
    vault: str | None,
    after: int,
    limit: int,
    action: str | None = None,
    person: str | None = None,
    objects: tuple[str, ...] = (),
    since: datetime | None = None,
    until: datetime | None = None,
) -> None:
    """List one page of entries, the oldest first.

    A TIME is such as 2026-03-01 or 2026-03-01T09:30:00.
    """
    wanted = AuditFilter(action, person, objects, _seconds(since), _seconds(until))
    page = center.open().audit_page(vault, after, limit, wanted)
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


def _seconds(time: datetime | None) -> int | None:
    if time is None:
        return None
    # No entry is outside these years, and not every system can convert a time that is.
    return 0 if time.year <= 1970 else 2**53 if time.year >= 3000 else int(time.timestamp())


def _lines(entries: Iterator[Entry]) -> Iterator[str]:
    """In ASCII, which neither commands a terminal nor changes with an editor's code page."""
    for entry in entries:
        yield json.dumps(msgspec.to_builtins(entry), separators=(",", ":")) + "\n"


COMMANDS = (audit,)
