from center.vault.listing import List, Listing
from gateway.web.app.context import Context, checked

PAGE = 30


async def page_of(ctx: Context, **filters: object) -> Listing:
    """The page that the request's `cursor` names."""
    place = {"limit": PAGE, "cursor": ctx.query("cursor") or None}
    # A row shows when its text was written, and in the trash when it was deleted.
    filters["by_text_time"] = not filters.get("deleted")
    return await ctx.run(checked(List, place | filters))
