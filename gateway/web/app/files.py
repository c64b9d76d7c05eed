"""The list of files, uploading one, and making them searchable. The editor replaces them."""

from center.api.failures import status_of
from center.errors import CenterError, Conflict, Invalid
from center.messages import message_key
from center.transfer.sources.document_reader import DocumentReader, kind_of
from center.vault.assets import Put, ReadMany
from center.vault.content import MAX_BODY_BYTES
from gateway.web.app.context import Context, Reply, checked
from gateway.web.app.creation_keys import creation_key
from gateway.web.app.documents import after_storing, make_searchable, text_of_file
from gateway.web.app.paging import page_of
from gateway.web.app.reading import current
from gateway.web.app.section import Section, reads
from gateway.web.app.selection import selected
from gateway.web.app.sent_file import sent_file
from gateway.web.app.whereabouts import list_url
from gateway.web.language import _, ngettext, translated

section = Section(message_key("Files"), "/app/files", "files", reads)

_FORM_OVERHEAD = 64 * 1024
_BULK_SECONDS, _REMARKS_SHOWN = 45, 1


@section.get("/app/files")
async def browse(ctx: Context) -> Reply:
    return await _list(ctx)


@section.post("/app/files", MAX_BODY_BYTES + _FORM_OVERHEAD)
async def upload(ctx: Context) -> Reply:
    try:
        asset = await _store(ctx)
    except CenterError as error:
        return await _list(ctx, status_of(error), translated(error))
    read = await after_storing(ctx, asset) if await ctx.field("searchable") else ""
    return ctx.redirect(ctx.url(section.path), f"{_('Uploaded.')} {read}".strip())


@section.post("/app/memories/{id:str}/searchable")
async def make_one_searchable(ctx: Context) -> Reply:
    ctx.require("write")
    file = await current(ctx)
    return ctx.redirect(ctx.link(file.id), await after_storing(ctx, file.id))


@section.post("/app/files/searchable")
async def make_selection_searchable(ctx: Context) -> Reply:
    """It stops after a while, and passes over what has a text, so that a repeat carries on."""
    ctx.require("write")
    try:
        chosen = await selected(ctx)
    except Conflict as moved:
        return ctx.redirect(list_url(ctx, section.path), translated(moved))
    done, remarks, until = 0, list[str](), ctx.web.clock() + _BULK_SECONDS
    with DocumentReader() as reader:
        for asset in chosen:
            if ctx.web.clock() > until:
                remarks.insert(0, _("There was no time for the rest. Do it again to carry on."))
                break
            try:
                for file in (await ctx.run(checked(ReadMany, {"assets": [asset]}))).assets:
                    text = await text_of_file(ctx, file)
                    if kind_of(file.title) and not (text and text.body):
                        if missing := await make_searchable(ctx, asset, reader):
                            remarks.append(_("{name}: {reason}", name=file.title, reason=missing))
                        done += 1
            except CenterError as error:
                remarks.append(translated(error))
    said = [
        ngettext("Made {count} document searchable.", "Made {count} documents searchable.", done)
    ]
    said += remarks[:_REMARKS_SHOWN]
    if (more := len(remarks) - _REMARKS_SHOWN) > 0:
        said.append(ngettext("{count} more had a problem.", "{count} more had problems.", more))
    notice = " ".join(said) if chosen else _("Nothing was selected.")
    return ctx.redirect(list_url(ctx, section.path), notice)


async def _list(ctx: Context, status: int = 200, error: str = "") -> Reply:
    page = await page_of(ctx, kind="file", containing=ctx.query("q").strip())
    return ctx.page("files", status, page=page, error=error, max_bytes=MAX_BODY_BYTES)


async def _store(ctx: Context) -> str:
    """One form stores one file once, on any replica. Another file in it is another upload."""
    if (file := await sent_file(ctx)) is None:
        raise Invalid("Choose a file to upload.")
    content = {"kind": "file", "title": file.name, "body": file.body}
    try:
        wanted = checked(Put, {"content": content, **await creation_key(ctx, file)})
        return (await ctx.run(wanted)).asset
    except Conflict:
        raise Conflict("It was uploaded, and has since been deleted. Choose it again.") from None
