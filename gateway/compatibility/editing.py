"""How an editor used to refuse a save, before edits were merged field by field."""

from center.errors import CenterError, Conflict
from gateway.web.app.context import Context, Reply


async def edit_refusal(
    self: Context, name: str, error: CenterError, head: str, /, **values: object
) -> Reply:
    if not isinstance(error, Conflict):
        return self.refusal(name, error, revision=await self.field("revision"), **values)
    moved = Conflict("It changed while you were editing. Save again to use what you typed.")
    return self.refusal(name, moved, revision=head, **values)
