"""The masked boxes of a form. An editor never shows a stored secret, so an empty box keeps it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from center.errors import Invalid
from center.vault.assets import Asset, ReadMany
from gateway.web.app.context import Context
from gateway.web.app.merging import FormValues
from gateway.web.language import _

_NEW = "="
"""Begins a typed secret among form values, which tells an empty secret from a removed one."""


def as_typed(text: str) -> str:
    """Keep every line break, but for those after a single line: Enter, or a paste, added them."""
    text = text.replace("\r\n", "\n")
    line = text.rstrip("\n")
    return text if "\n" in line else line


def as_change(secret: str) -> str:
    return _NEW + secret


def secret_in(change: str | bool) -> str | None:
    """None for a secret that is to be removed."""
    return str(change).removeprefix(_NEW) if change else None


@dataclass(frozen=True)
class SecretBoxes:
    """What a person typed in the boxes, and which they ticked to remove, by the boxes' names."""

    typed: Mapping[str, str]
    removed: frozenset[str] = frozenset()

    @classmethod
    async def sent(cls, ctx: Context, names: Iterable[str]) -> "SecretBoxes":
        typed = {name: as_typed(await ctx.field(name)) for name in names}
        return cls(typed, frozenset(await ctx.fields("remove")).intersection(typed))

    def changes(self) -> dict[str, str]:
        if any(self.typed[name] for name in self.removed):
            raise Invalid("A secret has a new value and is also ticked for removal. Choose one.")
        new = {name: as_change(secret) for name, secret in self.typed.items() if secret}
        return new | dict.fromkeys(self.removed, "")


def saved_notice(ctx: Context, boxes: SecretBoxes, *, saved: bool) -> str:
    if not saved:
        return _("Nothing was changed.")
    if not boxes.removed:
        return _("Saved.")
    if ctx.may("delete"):
        return _(
            "Saved. The secrets that you removed are in the trash. To have them here again, "
            "restore the earlier version in History."
        )
    return _("Saved. The old secret stays under Secrets, since you may not delete.")


@dataclass(frozen=True)
class SecretVersions:
    """Tells whether someone replaced a secret while an editor was open, without reading it.

    The form carries `seen`, the revisions that the credentials had when it was opened.
    """

    revisions: Mapping[str, str]
    """Today's, by credential."""
    opened_at: str
    seen_then: str

    @classmethod
    async def of(cls, ctx: Context, asset: Asset) -> "SecretVersions":
        held = [asset] if asset.has_bytes else (await ctx.run(ReadMany(asset.secret_refs))).assets
        sent = [await ctx.field(name) for name in ("revision", "seen")]
        return cls({each.id: each.revision for each in held}, *sent)

    @property
    def seen(self) -> str:
        return " ".join(self.revisions.values())

    def values(self, asset: Asset, credentials: Mapping[str, str]) -> FormValues:
        """Stand in for each box's secret, with a value that differs once it has been replaced."""
        is_later = asset.revision != self.opened_at
        return {
            box: "new" if is_later and self.revisions.get(ref, "") not in self.seen_then else "old"
            for box, ref in credentials.items()
        }
