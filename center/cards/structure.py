"""What structured cards share: finding one, and the fields that each takes."""

from msgspec import structs

from center.errors import Invalid
from center.vault.content import Content, Id, Line, Lines
from center.vault.operation import Operation, Written
from center.vault.revision import Revision
from center.vault.vault import Vault


async def card_of(vault: Vault, form: str, asset: str, expected: str | None = None) -> Revision:
    head = await vault.head(asset, expected)
    content = head.content
    if (content.kind, content.form) != ("card", form) or content.e2e or content.protected:
        raise Invalid("{asset} is not a {form} card.", asset=asset, form=form.replace("_", " "))
    return head


class Saving(Operation[Written], frozen=True, kw_only=True):
    """The fields that any new structured card takes."""

    title: Line | None = None
    tags: Lines | None = None
    project: Line | None = None
    private: bool | None = None

    def over(self, card: Content) -> Content:
        given = {name: getattr(self, name) for name in Saving.__struct_fields__}
        card = structs.replace(card, **{k: v for k, v in given.items() if v is not None})
        if not card.title.strip():
            raise Invalid("`{operation}` needs a `title`.", operation=self.op())
        return card


class Updating(Saving, frozen=True, kw_only=True):
    destructive = True
    asset: Id | None = None
    expected_revision: Id | None = None

    async def start(self, vault: Vault, form: str) -> tuple[Content, Revision | None]:
        if self.asset:
            head = await card_of(vault, form, self.asset, self.expected_revision)
            return self.over(head.content), head
        if self.expected_revision:
            raise Invalid("`expected_revision` needs the `asset` to update.")
        return self.over(Content(kind="card", form=form)), None
