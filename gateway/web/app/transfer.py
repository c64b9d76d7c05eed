"""Import and export. No upload is kept: previewing and importing each send the file."""

import asyncio
from collections.abc import Iterator

from litestar.datastructures import UploadFile
from litestar.response import Stream
from msgspec import structs

from center.api.failures import status_of
from center.errors import CenterError, Invalid, LimitReached, TooLarge
from center.messages import message_key
from center.transfer.batches import MAX_EXAMPLES, ImportRun
from center.transfer.former_lists import came_as_list, lookup_of_lines
from center.transfer.operations import STAYS_BEHIND, Export, Exported, Import
from center.transfer.origins import ImportSources
from center.transfer.parts import DELETED
from center.transfer.record import Record
from center.transfer.sources import jsonl
from gateway.web.app import wording
from gateway.web.app.context import Context, Reply, checked
from gateway.web.app.import_source import MAX_NAME_LENGTH, SourceChoice, chosen_source
from gateway.web.app.paging import page_of
from gateway.web.app.progress import metered
from gateway.web.app.section import Section, reads
from gateway.web.app.upload_reader import (
    MAX_ITEMS,
    MAX_OTHER_BYTES,
    MAX_OWN_EXPORT_BYTES,
    Upload,
    check_size,
    read_in_subprocess,
    too_much,
    turn_of,
)
from gateway.web.language import _, translated
from gateway.web.submissions import final

section = Section(message_key("Import and export"), "/app/transfer", "transfer", reads)

MAX_UPLOAD_BYTES = MAX_OWN_EXPORT_BYTES
_FORMATS = {
    "agentmemory": message_key("AgentMemory"),
    "mcp-memory": message_key("MCP memory server"),
    "mem0": message_key("mem0 or OpenMemory"),
    "mcp-memory-service": message_key("mcp-memory-service"),
    "claude": message_key("Claude's data export"),
    "jsonl": message_key("Memories export"),
    "markdown": message_key("Markdown notes"),
    "list": message_key("One memory a line"),
    "document": message_key("One document"),
}
_TYPED = ("pasted", "format", "project", "private", "make_searchable")
_CHUNK_BYTES = 256 * 1024


@section.get("/app/transfer")
async def show(ctx: Context) -> Reply:
    if (name := ctx.query("source")) or ctx.query("unrecorded"):
        return ctx.page("import_source", source=name, page=await page_of(ctx, imported_from=name))
    return await _page(ctx)


@section.post("/app/transfer/import", MAX_UPLOAD_BYTES + 64 * 1024)
async def bring_in(ctx: Context) -> Reply:
    try:
        options = {
            "dry_run": await ctx.field("step") != "import",
            "project": (await ctx.field("project")).strip(),
            "private": bool(await ctx.field("private")),
            "make_searchable": bool(await ctx.field("make_searchable")),
        }
        wanted = checked(Import, {"records": (), **options})
        await ctx.run(wanted)  # Whoever may not import is refused before anything is parsed.
        upload = await _upload(ctx)
        turn = turn_of(ctx.visitor.is_account)
        if turn.locked():
            raise LimitReached("The server is busy with other imports. Try again in a minute.")
        async with turn:
            reading = await read_in_subprocess(upload)
            lookup = lookup_of_lines(reading, wanted.project)
            if lookup and (warning := came_as_list(reading, await ctx.run(lookup))):
                reading = await read_in_subprocess(structs.replace(upload, format="list"))
                reading.warnings.insert(0, warning)
            choice = await chosen_source(ctx, upload, reading)
            if choice and choice.name != reading.name:
                del reading  # Two would take twice the memory.
                reading = await read_in_subprocess(structs.replace(upload, source=choice.name))
            must_ask = bool(choice and not choice.is_settled)
            report = ImportRun(upload.name, reading, wanted.dry_run or must_ask)
            report.make_searchable = wanted.make_searchable
            await _import(ctx, wanted, report)
    except (Invalid, TooLarge) as error:
        return await _page(ctx, status_of(error), error=translated(error))
    status = 200 if report.dry_run == wanted.dry_run else 409
    page = await _page(ctx, status, report=report, choice=choice)
    return page if report.dry_run else final(page)


@section.post("/app/transfer/export")
async def download(ctx: Context) -> Reply:
    first = await ctx.run(Export(origins=True))  # A refusal can still be a page.
    name = f"memories-{wording.moment(ctx.web.clock()):%Y-%m-%d}.jsonl"
    headers = {"content-disposition": f'attachment; filename="{name}"', "cache-control": "no-store"}
    lines = jsonl.lines_of(_records(ctx, first, asyncio.get_running_loop()))
    return Stream(_chunks(lines), media_type="application/x-ndjson", headers=headers)


def _records(ctx: Context, page: Exported, loop: asyncio.AbstractEventLoop) -> Iterator[Record]:
    """Litestar iterates in a thread. Each page is fetched when it is due, and checked anew."""
    yield from page.records
    while page.next:
        following = Export(cursor=page.next, origins=True)
        page = asyncio.run_coroutine_threadsafe(ctx.run(following), loop).result()
        yield from page.records


def _chunks(lines: Iterator[bytes]) -> Iterator[bytes]:
    chunk = bytearray()
    for line in lines:
        chunk += line
        if len(chunk) >= _CHUNK_BYTES:
            yield bytes(chunk)
            chunk.clear()
    yield bytes(chunk)


async def _upload(ctx: Context) -> Upload:
    file, pasted = (await ctx.request.form()).get("file"), (await ctx.field("pasted")).strip()
    format = await ctx.field("format") or None
    if format and format not in _FORMATS:
        raise Invalid("Choose one of the formats that are listed.")
    if isinstance(file, UploadFile) == bool(pasted):
        raise Invalid("Choose a file or paste a list, one at a time.")
    if isinstance(file, UploadFile):
        upload = Upload(await file.read(), file.filename[-255:], format)
        await file.close()  # Or it would be in memory twice.
    else:
        upload = Upload(pasted.encode(), _("Pasted list"), format)
    check_size(upload.data)
    return upload


async def _import(ctx: Context, wanted: Import, run: ImportRun) -> None:
    label = message_key("Checking") if run.dry_run else message_key("Importing")
    try:
        with metered(ctx, label, run.total) as meter:
            for request in await asyncio.to_thread(run.requests, wanted.project, wanted.private):
                run.add(request, await ctx.run(request))
                meter.done = run.done
    except CenterError as error:
        if run.dry_run or not run.done:
            raise
        raise type(error)(
            "Stopped after {done:,} of {total:,} items. {reason} Import it again to carry on.",
            done=run.done,
            total=run.total,
            reason=error,
        ) from error


async def _page(
    ctx: Context,
    status: int = 200,
    error: str = "",
    report: ImportRun | None = None,
    choice: SourceChoice | None = None,
) -> Reply:
    return ctx.page(
        "transfer",
        status,
        error=error,
        report=report,
        choice=choice,
        sources=(await ctx.run(ImportSources())).sources,
        changed=".".join(report.written) if report else "",
        typed={name: await ctx.field(name) for name in _TYPED},
        max_bytes=MAX_UPLOAD_BYTES,
        max_other_bytes=MAX_OTHER_BYTES,
        max_items=MAX_ITEMS,
        max_name=MAX_NAME_LENGTH,
        too_much=too_much(),
        shown=MAX_EXAMPLES,
        formats=_FORMATS,
        stays_behind=STAYS_BEHIND,
        deleted=DELETED,
    )
