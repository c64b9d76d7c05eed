"""`memories import`."""

import sys
from collections import Counter
from pathlib import Path

import click

from center.errors import CenterError
from center.transfer.batches import batches
from center.transfer.operations import Import
from center.transfer.record import Record
from center.transfer.sources.detection import FORMATS, read_path
from center.transfer.sources.reading import Reading, Remark
from gateway.cli.center.connection import Connection, connects
from gateway.cli.output import printable, show
from gateway.cli.progress import progress_bar
from gateway.cli.running import reporting_errors

_SHOWN = 20


@click.command("import")
@click.argument("path", type=click.Path(path_type=Path))
@click.option("--format", type=click.Choice(FORMATS, False), help="[default: told by the content]")
@click.option("--dry-run", is_flag=True, help="Report what would happen, and change nothing.")
@click.option("--project", default="", help="Put everything in this project.")
@click.option("--private", is_flag=True, help="Hide everything from assistants.")
@click.option(
    "--name",
    help="Tells a folder or a knowledge graph from others. [default: its own name]",
)
@reporting_errors()
@connects("member")
def import_(
    center: Connection,
    path: Path,
    format: str | None,
    dry_run: bool,
    project: str,
    private: bool,
    name: str | None,
) -> None:
    """Bring in a folder of notes, a list, or another memory's export.

    Repeating an import adds nothing, and revises what has changed in the source.
    """
    client, counts = center.open(), Counter[str]()
    client.run(Import((), dry_run=True, project=project))  # Any refusal comes before a long read.
    with progress_bar("Reading") as (bar, task):
        reading = read_path(path, format, name)
        records = reading.records.values()
        bar.update(task, description="Checking" if dry_run else "Importing", total=len(records))
        for batch in batches(records):
            try:
                outcomes = client.run(Import(batch, dry_run, project, private)).outcomes
            except CenterError as error:
                done = f"{counts.total():,} of {len(records):,} items"
                raise type(error)(
                    f"{path}: stopped after {done}. {error}\nRun it again to carry on."
                ) from None
            for record, outcome in zip(batch, outcomes, strict=True):
                counts[outcome.result] += 1
                if outcome.result == "skipped":
                    reading.skip(_label(record), outcome.why)
            bar.advance(task, len(batch))
    _report(reading, counts, dry_run)


def _label(record: Record) -> str:
    return record.title or record.part or record.body[:60]


def _report(reading: Reading, counts: Counter[str], dry_run: bool) -> None:
    totals = {result: counts[result] for result in ("added", "revised", "unchanged")}
    report = {"format": reading.format, "dry_run": dry_run, **totals}
    if not sys.stdout.isatty():
        return show(report | {"skipped": reading.skipped, "warnings": reading.warnings})
    show(report | {"skipped": len(reading.skipped)})
    _list("Skipped", reading.skipped)
    return _list("Warnings", reading.warnings)


def _list(heading: str, remarks: list[Remark]) -> None:
    if remarks:
        click.echo(f"\n{heading}:")
    for remark in remarks[:_SHOWN]:
        click.echo(printable(f"  {remark.item}: {remark.why}".replace("\n", " ")))
    if len(remarks) > _SHOWN:
        click.echo(f"  and {len(remarks) - _SHOWN:,} more. Pipe the report to see them all.")
