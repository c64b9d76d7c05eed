from msgspec import UNSET, UnsetType, structs

from center.access.rights import Right
from center.errors import Invalid
from center.personas.archives import ArchiveCount, make_archives_private
from center.personas.persona import FORM, persona_head
from center.vault.assets import check_generic_write
from center.vault.content import Content, Id, Ids, Line, Lines, Notes
from center.vault.operation import Operation, Written
from center.vault.vault import Vault

_CONTENT_FIELDS = ("title", "body", "tags", "project", "links", "private")


class PersonaCard(Operation[Written], tag="persona_card", frozen=True):
    """Create a persona, or with `asset` update one. Fields that are left out keep their values.
    `keep_archives` is how many archives it lists (10 at first). `private` covers its archives too.
    """

    needs = Right.WRITE
    destructive = True
    title: Line | UnsetType = UNSET
    body: Notes | UnsetType = UNSET
    tags: Lines | UnsetType = UNSET
    project: Line | UnsetType = UNSET
    links: Ids | UnsetType = UNSET
    private: bool | UnsetType = UNSET
    keep_archives: ArchiveCount | UnsetType = UNSET
    asset: Id | None = None
    expected_revision: Id | None = None

    async def run(self, vault: Vault) -> Written:
        if self.expected_revision and not self.asset:
            raise Invalid("`expected_revision` needs the `asset` to update.")
        head = await persona_head(vault, self.asset, self.expected_revision) if self.asset else None
        before = head.content if head else Content(kind="card", form=FORM)
        fields = {name: getattr(self, name) for name in _CONTENT_FIELDS}
        given = {name: value for name, value in fields.items() if value is not UNSET}
        if self.keep_archives is not UNSET:
            given["data"] = {"keep_archives": self.keep_archives}
        content = structs.replace(before, **given)
        if not content.title.strip():
            raise Invalid("A persona needs a title.")
        check_generic_write(before, content)
        saved = await vault.save(content, head)
        if head and self.private is True:
            await make_archives_private(vault, saved)
        return Written.of(saved)
