"""Makes a form create one asset, on any replica and after a restart."""

import hashlib

import msgspec

from gateway.web.app.context import Context


async def creation_key(ctx: Context, sent: object) -> dict[str, object]:
    """Give the operation's `creation_key`. The same form with other content makes another asset."""
    form = await ctx.field("creation_key")
    key = hashlib.sha256(msgspec.json.encode([form, sent])).hexdigest()
    return {"creation_key": key} if form else {}
