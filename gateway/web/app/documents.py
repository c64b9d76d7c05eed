"""Reading the text of a stored file, so that it can be searched."""

import asyncio

from center.errors import CenterError, Invalid, LimitReached
from center.transfer.documents import PutText
from center.transfer.sources.document_reader import DocumentReader, kind_of
from center.vault import file_bodies
from center.vault.assets import Asset, Read, ReadMany
from center.vault.document_text import text_id
from gateway.web.app.context import Context, checked
from gateway.web.app.upload_reader import turn_of
from gateway.web.language import _, translated


async def text_of_file(ctx: Context, asset: Asset) -> Asset | None:
    """Find the memory that holds a file's text."""
    if asset.kind != "file":
        return None
    return next(iter((await ctx.run(ReadMany((text_id(asset.id),)))).assets), None)


async def make_searchable(ctx: Context, asset: str, reader: DocumentReader) -> str:
    """Store a file's text. Return what is missing from it, or raise why there is none."""
    file = await ctx.run(checked(Read, {"asset": asset}))
    if file.kind != "file":
        raise Invalid("Only a file has a text of its own.")
    if (turn := turn_of(ctx.visitor.is_account)).locked():
        raise LimitReached("The server is busy with other imports. Try again in a minute.")
    async with turn:
        data = await asyncio.to_thread(file_bodies.decoded, file.body)
        found = await asyncio.to_thread(reader.read, kind_of(file.title), data)
    problem = Invalid("{reason}", reason=found.problem.phrase()) if found.problem else None
    if problem and not found.text:
        raise Invalid("{name}: {reason}", name=file.title, reason=problem)
    await ctx.run(PutText(asset, found.text, file.revision))
    return translated(problem) if problem else ""


async def after_storing(ctx: Context, asset: str) -> str:
    """Make a file searchable that was just stored, and say how that went. The file stays."""
    try:
        with DocumentReader() as reader:
            missing = await make_searchable(ctx, asset, reader)
    except CenterError as error:
        return _("Its text cannot be searched. {reason}", reason=translated(error))
    return f"{_('Its text can be searched.')} {missing}".strip()
