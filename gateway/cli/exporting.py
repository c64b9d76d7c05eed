"""`memories export`."""

import os
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import SpooledTemporaryFile, TemporaryDirectory

import click

from center.client import CenterClient
from center.errors import Conflict, Invalid, Malformed
from center.transfer.mirror_names import PRIVATE
from center.transfer.operations import STAYS_BEHIND, Export, Exported, View
from center.transfer.record import Record
from center.transfer.sources import jsonl
from gateway.cli.center.connection import Connection, connects
from gateway.cli.login_transfer import LoginClient, open_for_transfer
from gateway.cli.mirror.folder import Folder
from gateway.cli.mirror.recognising import VaultContent
from gateway.cli.mirror.spool import Spool
from gateway.cli.mirror.updating import Changes, Update
from gateway.cli.output import printable, show
from gateway.cli.progress import progress_bar
from gateway.cli.running import reporting_errors

_SHOWN = 20
_SPOOLED_BYTES = 1024**2


@dataclass
class _Download:
    """The vault's records, and what their pages said besides."""

    client: CenterClient | LoginClient
    ids: set[str | None] = field(default_factory=set)
    left_behind: Counter[str] = field(default_factory=Counter)
    view: View | None = None

    def records(self) -> Iterator[Record]:
        """One that changes meanwhile comes twice, the current version last."""
        cursor = None
        with progress_bar("Exporting") as (bar, task):
            while True:
                page = self._page(cursor)
                if self.view and page.view != self.view:
                    raise Conflict("Your access changed while the export ran. Export again.")
                self.view = page.view
                self.left_behind.update(page.left_behind)
                self.ids.update(record.id for record in page.records)
                yield from page.records
                bar.advance(task, len(page.records))
                if not (cursor := page.next):
                    return

    def _page(self, cursor: str | None) -> Exported:
        try:
            return self.client.run(Export(cursor=cursor, origins=True))
        except Malformed:  # An older server knows no origins, and people must be able to leave it.
            return self.client.run(Export(cursor=cursor))


@click.command()
@click.argument("path", type=click.Path(path_type=Path))
@click.option(
    "--format",
    type=click.Choice(["jsonl", "markdown"], False),
    default="jsonl",
    show_default=True,
    help="One new file, or a folder of notes that each export updates.",
)
@click.option("--dry-run", is_flag=True, help="Report what would change in the folder.")
@click.option(
    "--take-over",
    is_flag=True,
    help="Update a folder that was exported from another vault, or with wider access.",
)
@reporting_errors()
@connects("member")
def export(
    center: Connection, path: Path, format: str, dry_run: bool = False, take_over: bool = False
) -> None:
    """Write the vault's current content to PATH, unencrypted.

    A folder of notes is updated in place. Your own files in it, and notes that you have edited,
    are left alone.

    History, hooks, chats and credentials stay behind. Without a token it uses `memories login`,
    and then private notes and files stay behind too.
    """
    if format == "jsonl" and (dry_run or take_over):
        raise click.UsageError("--dry-run and --take-over go with --format markdown.")
    _check_place(path, format)
    download, changes = _Download(open_for_transfer(center)), None
    if format == "jsonl":
        _write_file(path, download)
    else:
        changes = _update_folder(Folder(path), download, dry_run, take_over)
    note = STAYS_BEHIND
    if isinstance(download.client, LoginClient):
        note += " So do private notes and files."
    if changes and changes.private:
        note += f" Private notes are in “{PRIVATE[:-1]}”, whose .gitignore keeps them out of git."
    report = {
        "path": str(path),
        "format": format,
        "exported": len(download.ids),
        "left_behind": dict(download.left_behind),
        "note": f"{note} The export is not encrypted.",
    }
    if changes:
        _report_changes(report | {"dry_run": dry_run}, changes)
    else:
        show(report)


def _check_place(path: Path, format: str) -> None:
    if not path.resolve().parent.is_dir():
        raise Invalid("{path}: the folder {folder} does not exist.", path=path, folder=path.parent)
    if os.path.lexists(path) and format == "jsonl":
        raise Conflict("{path} exists already. Choose another name, or remove it.", path=path)
    if os.path.lexists(path) and not path.is_dir():
        raise Conflict("{path} exists already, and is not a folder.", path=path)


def _write_file(path: Path, download: _Download) -> None:
    # It takes its name only once it is whole.
    with TemporaryDirectory(prefix=".memories-export-", dir=path.resolve().parent) as scratch:
        draft = Path(scratch, "export")
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.writelines(jsonl.lines_of(download.records()))
        _check_place(path, "jsonl")
        draft.rename(path.resolve())


def _update_folder(folder: Folder, download: _Download, dry_run: bool, take_over: bool) -> Changes:
    # What overflows is not encrypted, so it goes only to the disk that was chosen for the export.
    place = folder.root if folder.root.is_dir() else folder.root.resolve().parent
    with SpooledTemporaryFile(_SPOOLED_BYTES, dir=str(place)) as scratch:
        records = Spool(download.records(), scratch)
        if download.view is None:
            raise Invalid(
                "The server is older than this command, and cannot keep a folder up to date. "
                "Update it, or export with --format jsonl."
            )
        client, is_whole = download.client, not download.left_behind["damaged"]
        vault = VaultContent(records, None if isinstance(client, LoginClient) else client)
        with nullcontext() if dry_run else folder.locked():
            update = Update(folder, vault, download.view, take_over=take_over, is_whole=is_whole)
            if not dry_run:
                update.apply()
    return update.changes


def _report_changes(report: dict[str, object], changes: Changes) -> None:
    lists = {
        "added": changes.added,
        "updated": changes.updated,
        "renamed": changes.renamed,
        "removed": changes.removed,
    }
    report |= {name: len(paths) for name, paths in lists.items()}
    report |= {"unchanged": changes.unchanged, "private": changes.private}
    if not sys.stdout.isatty():
        kept = [{"item": path, "why": why} for path, why in changes.kept.items()]
        show(report | {"kept": kept, "changes": lists})
        return
    show(report | {"kept": len(changes.kept)})
    lists["left as they are"] = [f"{path}: {why}" for path, why in changes.kept.items()]
    for heading, lines in lists.items():
        if lines:
            click.echo(f"\n{heading.capitalize()}:")
        for line in lines[:_SHOWN]:
            click.echo(printable(f"  {line}"))
        if len(lines) > _SHOWN:
            click.echo(f"  and {len(lines) - _SHOWN:,} more. Pipe the report to see them all.")
