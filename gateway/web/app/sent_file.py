"""The file that a form sends, to be kept in a vault."""

import asyncio
from dataclasses import dataclass

from litestar.datastructures import UploadFile

from center.errors import TooLarge
from center.vault import file_bodies
from center.vault.content import MAX_BODY_BYTES
from gateway.web.app.context import Context


@dataclass(frozen=True)
class SentFile:
    name: str
    body: str
    """Its bytes, as a `Put` takes them."""


async def sent_file(ctx: Context) -> SentFile | None:
    file = (await ctx.request.form()).get("file")
    if not (isinstance(file, UploadFile) and file.filename):
        return None
    data = await file.read()
    if len(data) > MAX_BODY_BYTES:
        raise TooLarge("A file is at most 16 MiB.")
    return SentFile(file.filename, await asyncio.to_thread(file_bodies.encoded, data))
