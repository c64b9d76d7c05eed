"""Names for the secrets that the audit log and the list of devices know only by id."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from center.credentials.naming import CredentialNames, SecretName
from center.errors import Locked
from center.messages import Phrase
from gateway.web.app.context import Context
from gateway.web.language import _

_STANDARD_FIELDS = {
    each.key: each
    for each in (Phrase("password"), Phrase("token"), Phrase("otp"), Phrase("secret"))
}


@dataclass(frozen=True)
class Names:
    known: Mapping[str, SecretName]
    are_readable: bool = True
    is_locked: bool = False

    def label(self, asset: str) -> str:
        name = self.known.get(asset)
        if name is None and self.are_readable:
            return _("An erased secret ({id})", id=asset)
        if name is None:
            return _("Name unavailable ({id})", id=asset)
        title = name.title or _("Untitled")
        field = _STANDARD_FIELDS.get(name.field, name.field)
        title = _("{title}: {field}", title=title, field=field) if field else title
        return _("{title} (deleted)", title=title) if name.deleted else title

    def page_of(self, asset: str) -> str | None:
        """The asset whose page shows it, unless it is gone."""
        name = self.known.get(asset)
        return name.asset if name and not name.deleted else None


async def names_of(ctx: Context, ids: Iterable[str]) -> Names:
    """The pages that ask must work while the vaults are locked, and for one who may not read."""
    if not ctx.may("read", "secrets"):
        return Names({}, are_readable=False)
    wanted = tuple(dict.fromkeys(ids))
    try:
        return Names((await ctx.run(CredentialNames(wanted))).names if wanted else {})
    except Locked:
        return Names({}, are_readable=False, is_locked=True)
