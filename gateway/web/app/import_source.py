"""The Import page's question: which source is this file?"""

import asyncio
from dataclasses import dataclass
from hashlib import sha256

from center.errors import CenterError, Invalid
from center.transfer.identifying import Resemblance, lookup_for
from center.transfer.origins import Source
from center.transfer.sources.reading import Reading
from gateway.web.app.context import Context
from gateway.web.app.upload_reader import Upload

MAX_NAME_LENGTH = 255


@dataclass(frozen=True)
class SourceChoice:
    resemblance: Resemblance
    file_digest: str
    """An answer counts only for the file that it was asked about."""
    name: str
    is_settled: bool
    """If not, the person must see a preview under this name before anything is imported."""
    problem: CenterError | None = None

    @property
    def earlier(self) -> Source | None:
        return self.resemblance.named(self.name)


async def chosen_source(ctx: Context, upload: Upload, reading: Reading) -> SourceChoice | None:
    """Take the person's answer, or suggest one. There is no question if the items have ids."""
    picked = await ctx.field("source")
    typed = (await ctx.field("source_name")).strip()
    lookup = await asyncio.to_thread(lookup_for, reading, picked, typed)
    if lookup is None:
        return None
    found = Resemblance(reading.name, len(lookup.samples), (await ctx.run(lookup)).sources)
    digest = (await asyncio.to_thread(sha256, upload.data)).hexdigest()
    suggested = (found.likeliest and found.likeliest.name) or found.free_name
    if await ctx.field("source_for") != digest:
        return SourceChoice(found, digest, suggested, not found.is_in_doubt)
    if picked and picked != await ctx.field("previewed"):
        return SourceChoice(found, digest, picked, False)
    if picked and not typed:  # The box was shown empty, so a name in it means a new source.
        return SourceChoice(found, digest, picked, True)
    if problem := _problem_with(typed, found):
        name = typed if found.named(typed) else suggested
        return SourceChoice(found, digest, name, False, problem)
    return SourceChoice(found, digest, typed or found.free_name, True)


def _problem_with(new_name: str, found: Resemblance) -> Invalid | None:
    if len(new_name) > MAX_NAME_LENGTH or "/" in new_name:
        return Invalid(
            "Give the new source a name of up to {limit} characters, without a slash.",
            limit=MAX_NAME_LENGTH,
        )
    if new_name and found.named(new_name):
        return Invalid(
            "There is a source called {name} already. Import into it, or give another name.",
            name=new_name,
        )
    return None
