import asyncio
import base64

from litestar.datastructures import UploadFile

from center.errors import CenterError, Invalid, TooLarge
from center.vault.assets import Put
from center.vault.content import MAX_BODY_BYTES
from gateway.web.app.context import Context, Reply, checked
from gateway.web.app.paging import page_of
from gateway.web.app.section import Section, reads

section = Section("Files", "/app/files", "files", reads)

_FORM_OVERHEAD = 64 * 1024


@section.get("/app/files")
async def browse(ctx: Context) -> Reply:
    return ctx.page("files", listing=await page_of(ctx, kind="file"), max_bytes=MAX_BODY_BYTES)


@section.post("/app/files", MAX_BODY_BYTES + _FORM_OVERHEAD)
async def upload(ctx: Context) -> Reply:
    try:
        await ctx.run(checked(Put, {"content": await _uploaded(ctx)}))
    except CenterError as error:
        listing = await page_of(ctx, kind="file")
        return ctx.refusal("files", error, listing=listing, max_bytes=MAX_BODY_BYTES)
    return ctx.redirect(ctx.url(section.path), "Uploaded.")


async def _uploaded(ctx: Context) -> dict[str, str]:
    file = (await ctx.request.form()).get("file")
    if not (isinstance(file, UploadFile) and file.filename):
        raise Invalid("Choose a file to upload.")
    data = await file.read()
    if len(data) > MAX_BODY_BYTES:
        raise TooLarge("A file is at most 16 MiB.")
    body = await asyncio.to_thread(base64.urlsafe_b64encode, data)
    return {"kind": "file", "title": file.filename, "body": body.decode()}
