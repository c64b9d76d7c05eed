"""The list of files, and uploading one. The editor renames and replaces them."""

from center.api.failures import status_of
from center.errors import CenterError, Conflict, Invalid
from center.messages import message_key
from center.vault.assets import Put
from center.vault.content import MAX_BODY_BYTES
from gateway.web.app.context import Context, Reply, checked
from gateway.web.app.creation_keys import creation_key
from gateway.web.app.paging import page_of
from gateway.web.app.section import Section, reads
from gateway.web.app.sent_file import sent_file
from gateway.web.language import _, translated

section = Section(message_key("Files"), "/app/files", "files", reads)

_FORM_OVERHEAD = 64 * 1024


@section.get("/app/files")
async def browse(ctx: Context) -> Reply:
    return await _list(ctx)


@section.post("/app/files", MAX_BODY_BYTES + _FORM_OVERHEAD)
async def upload(ctx: Context) -> Reply:
    try:
        await _store(ctx)
    except CenterError as error:
        return await _list(ctx, status_of(error), translated(error))
    return ctx.redirect(ctx.url(section.path), _("Uploaded."))


async def _list(ctx: Context, status: int = 200, error: str = "") -> Reply:
    page = await page_of(ctx, kind="file", containing=ctx.query("q").strip())
    return ctx.page("files", status, page=page, error=error, max_bytes=MAX_BODY_BYTES)


async def _store(ctx: Context) -> None:
    """One form stores one file once, on any replica. Another file in it is another upload."""
    if (file := await sent_file(ctx)) is None:
        raise Invalid("Choose a file to upload.")
    content = {"kind": "file", "title": file.name, "body": file.body}
    try:
        await ctx.run(checked(Put, {"content": content, **await creation_key(ctx, file)}))
    except Conflict:
        raise Conflict("It was uploaded, and has since been deleted. Choose it again.") from None
