"""One page of a list, and its place in the whole. templates/app/rows.html shows it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from msgspec import Struct, json, structs

from center.errors import Invalid
from center.search.finding import Find
from center.vault.listing import List, Listing, Summary
from gateway.web.app.context import Context, checked
from gateway.web.app.whereabouts import this_list, url_of

PAGE = 30
OPENING = 1024
"""Characters of a note that are enough for its row."""


class Matching(Struct, frozen=True):
    """What a form sends in place of the ids of all that match."""

    listing: List | Find


@dataclass(frozen=True)
class Page:
    assets: Sequence[Summary]
    start: int
    """How many come before it."""
    total: int
    matching: List
    """Lists them all, for whoever selects more than this page."""
    address: str
    """Of this page, as the `from` of a link or form that leads back here."""
    previous_url: str
    next_url: str

    @property
    def encoded_matching(self) -> str:
        return json.encode(Matching(self.matching)).decode()

    def as_of(self, time: int) -> "Page":
        """Keep what comes later out of `matching`."""
        return replace(self, matching=structs.replace(self.matching, until=time))

    def url(self, ctx: Context, **changes: object) -> str:
        """Give the address of the first page, with those filters changed."""
        return url_of(ctx, self.address, start=0, **changes)

    @property
    def end(self) -> int:
        return self.start + len(self.assets)


async def page_of(ctx: Context, **filters: object) -> Page:
    """List the page that the request's `start` names. The filters are those of `List`."""
    # A row shows when its text was written, and in the trash when it was deleted.
    shown = {"by_text_time": not filters.get("deleted"), "name_private": True}
    return (await paged(ctx, checked(List, filters | shown)))[0]


async def paged(ctx: Context, matching: List) -> tuple[Page, Listing]:
    """Run a listing for one page. Past its end, as after a deletion, that is the last page."""
    if not re.fullmatch("[0-9]{0,9}", ctx.query("start")):
        raise Invalid("That is not a page of this list.")
    start = int(ctx.query("start") or 0)
    listing = await ctx.run(structs.replace(matching, limit=PAGE, offset=start, max_body=OPENING))
    if start and start >= (total := listing.total or 0):
        start = max(total - 1, 0) // PAGE * PAGE
        listing = await ctx.run(
            structs.replace(matching, limit=PAGE, offset=start, max_body=OPENING)
        )
    total, end = listing.total or 0, start + max(len(listing.assets), 1)
    previous = url_of(ctx, this_list(ctx, start=max(start - PAGE, 0))) if start else ""
    onward = url_of(ctx, this_list(ctx, start=end)) if end < total else ""
    here = this_list(ctx, start=start)
    return Page(listing.assets, start, total, matching, here, previous, onward), listing
