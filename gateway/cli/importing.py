"""`memories import`."""

import sys
from pathlib import Path
from shlex import quote

import click

from center.client import CenterClient
from center.errors import CenterError, Forbidden, Invalid, Malformed, Unavailable
from center.transfer.batches import ImportRun
from center.transfer.former_lists import came_as_list, lookup_of_lines
from center.transfer.identifying import Resemblance, lookup_for
from center.transfer.operations import Import
from center.transfer.sources.detection import FORMATS, read_path
from center.transfer.sources.reading import Reading, Remark
from gateway.cli.agentmemory_export import read_agentmemory
from gateway.cli.center.connection import Connection, connects
from gateway.cli.environment import variables
from gateway.cli.login_transfer import LoginClient, open_for_transfer
from gateway.cli.memory_http import ServerError
from gateway.cli.output import printable, show
from gateway.cli.progress import progress_bar
from gateway.cli.running import reporting_errors

_SHOWN = 20


@click.command("import")
@click.argument("path", type=click.Path(path_type=Path), required=False)
@click.option(
    "--from-agentmemory",
    metavar="URL",
    help="Instead of PATH, read a running AgentMemory, with the secret in AGENTMEMORY_SECRET.",
)
@click.option("--format", type=click.Choice(FORMATS, False), help="[default: told by the content]")
@click.option("--dry-run", is_flag=True, help="Report what would happen, and change nothing.")
@click.option("--project", default="", help="Put everything in this project.")
@click.option("--private", is_flag=True, help="Hide everything from assistants.")
@click.option(
    "--make-searchable",
    is_flag=True,
    help="Let assistants read documents that an earlier import stored only as files.",
)
@click.option(
    "--name",
    help="Tells a folder or a knowledge graph from others. [default: its own name]",
)
@reporting_errors()
@connects("member")
def import_(
    center: Connection,
    path: Path | None,
    format: str | None,
    dry_run: bool,
    project: str,
    private: bool,
    name: str | None,
    from_agentmemory: str | None = None,
    make_searchable: bool = False,
) -> None:
    """Bring in notes, documents, a list, or another memory's export.

    Repeating an import adds nothing, and revises what has changed in the source.
    Without a token it uses `memories login`, which cannot bring in private notes or files.
    """
    if (path is None) == (from_agentmemory is None):
        raise click.UsageError("Give either PATH or --from-agentmemory URL.")
    if path is None and format not in (None, "agentmemory"):
        raise click.UsageError("--format is for a PATH.")
    client = open_for_transfer(center)
    if private and isinstance(client, LoginClient):
        raise Forbidden("A login cannot import as private. Use the web app, or a member's token.")
    _check_server(client, project)
    with progress_bar("Reading"):
        if path is None:
            reading = read_agentmemory(from_agentmemory or "", variables(quietly=True), name)
        else:
            reading = read_path(path, format, name)
            lookup = lookup_of_lines(reading, project)
            if lookup and (warning := came_as_list(reading, client.run(lookup))):
                reading = read_path(path, "list", name)
                reading.warnings.insert(0, warning)
        run = ImportRun(str(path or "AgentMemory"), reading, dry_run)
        # A login reaches nothing but `import` and `export`.
        doubt = None if name or isinstance(client, LoginClient) else _doubt(client, run.reading)
    if doubt and not dry_run and sys.stdin.isatty() and sys.stdout.isatty():
        click.confirm(printable(f"{doubt} Import it all the same?"), abort=True)
    elif doubt:  # A script goes on as it always has, and its report says so.
        run.reading.warnings.insert(0, Remark(run.reading.name, doubt))
    run.make_searchable = make_searchable
    with progress_bar("Checking" if dry_run else "Importing") as (bar, task):
        bar.update(task, total=run.total)
        try:
            for request in run.requests(project, private):
                run.add(request, client.run(request))
                bar.update(task, completed=run.done)
        except (CenterError, ServerError) as error:
            kind = type(error) if isinstance(error, CenterError) else Unavailable
            raise kind(
                "{path}: stopped after {done:,} of {total:,} items. {reason}\n"
                "Run it again to carry on.",
                path=run.file_name,
                done=run.done,
                total=run.total,
                reason=error,
            ) from None
    _report(run)


def _check_server(client: CenterClient | LoginClient, project: str) -> None:
    """Get any refusal before a long read."""
    try:
        client.run(Import((), dry_run=True, project=project, source="any"))
    except Malformed:  # It would store a document's text apart from its file.
        raise Invalid("The server is older than this command. Update it, then import.") from None


def _doubt(client: CenterClient, reading: Reading) -> str | None:
    """Say why the source's own name may be the wrong one, if it may."""
    if (lookup := lookup_for(reading)) is None:
        return None
    found = Resemblance(reading.name, len(lookup.samples), client.run(lookup).sources)
    if not found.is_in_doubt:
        return None
    if found.likeliest is None:
        if reading.format == "document" and len(reading.records) == 2:
            return None  # One more document from a folder, with its text, is no other source.
        return (
            f"An earlier source called {quote(reading.name)} has other content, and items with "
            f"the same path or name replace its own. --name {quote(found.free_name)} keeps "
            "the two apart."
        )
    earlier = quote(found.likeliest.name) if found.likeliest.name else "with its earlier name"
    return (
        f"Most of it was imported before, under another name. --name {earlier} avoids doubles "
        "if its files have the same paths within it. If it is a subfolder, import the whole again."
    )


def _report(run: ImportRun) -> None:
    reading = run.reading
    totals = {result: run.counts[result] for result in ("added", "revised", "unchanged")}
    report = {"format": reading.format, "dry_run": run.dry_run, **totals}
    if not sys.stdout.isatty():
        remarks = {"skipped": _plain(reading.skipped), "warnings": _plain(reading.warnings)}
        return show(report | remarks)
    show(report | {"skipped": len(reading.skipped)})
    _list("Skipped", reading.skipped)
    return _list("Warnings", reading.warnings)


def _plain(remarks: list[Remark]) -> list[dict[str, str]]:
    return [{"item": remark.item, "why": remark.why} for remark in remarks]


def _list(heading: str, remarks: list[Remark]) -> None:
    if remarks:
        click.echo(f"\n{heading}:")
    for remark in remarks[:_SHOWN]:
        click.echo(printable(f"  {remark.item}: {remark.why}".replace("\n", " ")))
    if len(remarks) > _SHOWN:
        click.echo(f"  and {len(remarks) - _SHOWN:,} more. Pipe the report to see them all.")
