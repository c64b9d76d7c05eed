"""`memories export`."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from center.errors import Conflict, Invalid
from center.transfer.operations import STAYS_BEHIND, Export
from center.transfer.record import Record
from center.transfer.sources import jsonl, own_markdown
from gateway.cli.center.connection import Connection, connects
from gateway.cli.login_transfer import LoginClient, open_for_transfer
from gateway.cli.output import show
from gateway.cli.progress import progress_bar
from gateway.cli.running import reporting_errors


@click.command()
@click.argument("path", type=click.Path(path_type=Path))
@click.option(
    "--format",
    type=click.Choice(["jsonl", "markdown"], False),
    default="jsonl",
    show_default=True,
    help="One file, or a folder of notes.",
)
@reporting_errors()
@connects("member")
def export(center: Connection, path: Path, format: str) -> None:
    """Write the vault's current content to PATH, unencrypted.

    History, hooks, chats and credentials stay behind. Without a token it uses `memories login`,
    and then private notes and files stay behind too.
    """
    _check_free(path, format)
    client, ids, left = open_for_transfer(center), set[str | None](), Counter[str]()

    def records() -> Iterator[Record]:
        cursor = None
        while True:
            page = client.run(Export(cursor=cursor))
            left.update(page.left_behind)
            ids.update(record.id for record in page.records)
            yield from page.records
            bar.advance(task, len(page.records))
            if not (cursor := page.next):
                return

    # It takes its name only once it is whole.
    with (
        progress_bar("Exporting") as (bar, task),
        TemporaryDirectory(prefix=".memories-export-", dir=path.resolve().parent) as scratch,
    ):
        draft = Path(scratch, "export")
        if format == "jsonl":
            _write(draft, jsonl.lines_of(records()))
        else:
            _write_notes(draft, records())
        _check_free(path, format)
        draft.rename(path.resolve())
    report = {"path": str(path), "format": format, "exported": len(ids), "left_behind": dict(left)}
    also = " So do private notes and files." if isinstance(client, LoginClient) else ""
    show(report | {"note": f"{STAYS_BEHIND}{also} The export is not encrypted."})


def _check_free(path: Path, format: str) -> None:
    if not path.resolve().parent.is_dir():
        raise Invalid("{path}: the folder {folder} does not exist.", path=path, folder=path.parent)
    is_empty_folder = path.is_dir() and not any(path.iterdir()) and not path.samefile(".")
    if os.path.lexists(path) and not (format == "markdown" and is_empty_folder):
        raise Conflict("{path} exists already. Choose another name, or remove it.", path=path)


def _write_notes(folder: Path, records: Iterable[Record]) -> None:
    folder.mkdir(0o700)
    namer, written = own_markdown.Namer(), dict[str | None, list[str]]()
    for record in records:
        for stale in written.get(record.id, ()):  # It changed while the export ran.
            (folder / stale).unlink()
        written[record.id] = []
        for name, data in own_markdown.files_of(record, namer):
            (folder / name).parent.mkdir(0o700, exist_ok=True)
            _write(folder / name, [data])
            written[record.id].append(name)


def _write(path: Path, chunks: Iterable[bytes]) -> None:
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.writelines(chunks)
