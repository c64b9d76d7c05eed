"""Import and export. No upload is kept: previewing and importing each send the file."""

import asyncio
from collections.abc import Iterator

from litestar.datastructures import UploadFile
from litestar.response import Stream

from center.api.failures import status_of
from center.errors import CenterError, Invalid, LimitReached, TooLarge
from center.transfer.batches import MAX_EXAMPLES, ImportRun
from center.transfer.operations import STAYS_BEHIND, Export, Exported, Import
from center.transfer.record import Record
from center.transfer.sources import jsonl
from gateway.web.app import wording
from gateway.web.app.context import Context, Reply, checked
from gateway.web.app.section import Section, reads
from gateway.web.app.upload_reader import MAX_ITEMS, Upload, read_in_subprocess

section = Section("Import and export", "/app/transfer", "transfer", reads)

MAX_UPLOAD_BYTES = 16 * 1024**2
_FORMATS = {
    "agentmemory": "AgentMemory",
    "mcp-memory": "MCP memory server",
    "mem0": "mem0 or OpenMemory",
    "mcp-memory-service": "mcp-memory-service",
    "jsonl": "Memories export",
    "markdown": "Markdown notes",
    "list": "One memory a line",
}
_CHUNK_BYTES = 256 * 1024
# Memory is what an import costs, and that is the process's, however many apps it serves.
# Accounts have a turn of their own, so that strangers cannot keep the owner waiting.
_ACCOUNTS_TURN, _OTHERS_TURN = asyncio.Lock(), asyncio.Lock()


@section.get("/app/transfer")
async def show(ctx: Context) -> Reply:
    return await _page(ctx)


@section.post("/app/transfer/import", MAX_UPLOAD_BYTES + 64 * 1024)
async def bring_in(ctx: Context) -> Reply:
    try:
        options = {
            "dry_run": await ctx.field("step") != "import",
            "project": (await ctx.field("project")).strip(),
            "private": bool(await ctx.field("private")),
        }
        wanted = checked(Import, {"records": (), **options})
        await ctx.run(wanted)  # Whoever may not import is refused before anything is parsed.
        upload = await _upload(ctx)
        turn = _ACCOUNTS_TURN if ctx.visitor.is_account else _OTHERS_TURN
        if turn.locked():
            raise LimitReached("The server is busy with other imports. Try again in a minute.")
        async with turn:
            report = ImportRun(upload.name, await read_in_subprocess(upload), wanted.dry_run)
            await _import(ctx, wanted, report)
    except (Invalid, TooLarge) as error:
        return await _page(ctx, status_of(error), error=str(error))
    return await _page(ctx, report=report)


@section.post("/app/transfer/export")
async def download(ctx: Context) -> Reply:
    first = await ctx.run(Export())  # A refusal can still be a page.
    name = f"memories-{wording.moment(ctx.web.clock()):%Y-%m-%d}.jsonl"
    headers = {"content-disposition": f'attachment; filename="{name}"', "cache-control": "no-store"}
    lines = jsonl.lines_of(_records(ctx, first, asyncio.get_running_loop()))
    return Stream(_chunks(lines), media_type="application/x-ndjson", headers=headers)


def _records(ctx: Context, page: Exported, loop: asyncio.AbstractEventLoop) -> Iterator[Record]:
    """Litestar iterates in a thread. Each page is fetched when it is due, and checked anew."""
    yield from page.records
    while page.next:
        page = asyncio.run_coroutine_threadsafe(ctx.run(Export(cursor=page.next)), loop).result()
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
    if not isinstance(file, UploadFile):
        return Upload(pasted.encode(), "Pasted list", format)
    if len(data := await file.read()) > MAX_UPLOAD_BYTES:
        raise TooLarge("A file is at most {limit}.", limit=wording.size(MAX_UPLOAD_BYTES))
    return Upload(data, file.filename[-255:], format)


async def _import(ctx: Context, wanted: Import, run: ImportRun) -> None:
    try:
        for request in await asyncio.to_thread(run.requests, wanted.project, wanted.private):
            run.add(request, await ctx.run(request))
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
    ctx: Context, status: int = 200, error: str = "", report: ImportRun | None = None
) -> Reply:
    limits = {"max_bytes": MAX_UPLOAD_BYTES, "max_items": MAX_ITEMS, "shown": MAX_EXAMPLES}
    words = {"formats": _FORMATS, "stays_behind": STAYS_BEHIND}
    typed = {name: await ctx.field(name) for name in ("pasted", "format", "project", "private")}
    return ctx.page("transfer", status, error=error, report=report, typed=typed, **limits, **words)
