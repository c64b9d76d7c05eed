"""Which cards have a secret that only paired devices can open."""

from collections.abc import Sequence

from center.vault.assets import ReadMany
from center.vault.listing import Summary
from gateway.web.app.context import Context


async def needing_rotation(ctx: Context) -> set[str]:
    """Only an admin or an owner is told."""
    if not ctx.principal.manages_vault:
        return set()
    return {
        each.card for each in (await ctx.center.sealed.needing_rotation(ctx.principal, None)).cards
    }


async def seals_of(ctx: Context, shown: Sequence[Summary]) -> dict[str, bool]:
    """The ids of the `e2e` ones, each with whether it needs rotation."""
    guarded = tuple(each.id for each in shown if each.body is None)
    sealed = [each.id for each in (await ctx.run(ReadMany(guarded))).assets if each.e2e]
    exposed = await needing_rotation(ctx) if sealed else set()
    return {card: card in exposed for card in sealed}
