"""A secret that belongs to a card goes where the card goes, and is not deleted alone."""

from center.credentials.delivering import CredentialShow, Holder
from center.errors import Invalid
from center.vault.assets import Asset
from gateway.web.app.context import Context


async def holder_of(ctx: Context, asset: Asset) -> Holder | None:
    return (await ctx.run(CredentialShow(asset.id))).held_by if asset.kind == "credential" else None


async def check_stands_alone(ctx: Context, asset: Asset) -> None:
    if holder := await holder_of(ctx, asset):
        raise Invalid(
            "This secret belongs to “{card}”. Remove it there, or delete the whole card.",
            card=holder.title,
        )
