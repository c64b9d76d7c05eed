"""Moving a secret that was written out in a note into a credential."""

from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta, structs

from center.access.rights import Right
from center.credentials.storing import Hosts
from center.errors import Forbidden, Invalid
from center.store.erasure import Erasure
from center.vault.content import Content, Id, Line
from center.vault.operation import Operation
from center.vault.protection import MOVED_LITERAL, masked
from center.vault.revision_reader import RevisionReader
from center.vault.vault import Vault

_MAX_OCCURRENCES = 1000
_PAGE = 200


class Protected(Erasure, frozen=True):
    asset: str
    revision: str
    credential: str
    erased: int
    """Earlier revisions that held the secret, and are gone."""
    remaining: int
    """Earlier revisions that still hold it."""


class ProtectSecret(Operation[Protected], tag="protect_secret", frozen=True):
    """Move a literal out of a memory or card into a new credential, and leave a reference.
    With allow_all, earlier revisions that hold it are erased for good; otherwise they are counted.
    Assistants no longer see the asset afterwards.
    """

    needs = Right.READ | Right.WRITE | Right.SECRETS
    destructive = True
    asset: Id
    secret: Annotated[str, Meta(min_length=4, max_length=65536)]
    title: Line = ""
    allowed_hosts: Hosts = ()
    expected_revision: Id | None = None

    def __repr__(self) -> str:
        return f"<{self.op()}>"

    async def run(self, vault: Vault) -> Protected:
        head = await vault.head(self.asset, self.expected_revision)
        self._check(head.content)
        title = self.title.strip() or f"From {head.content.title or self.asset}"
        new = Content(
            title.replace(self.secret, "…")[:1024],
            kind="credential",
            form=MOVED_LITERAL,
            project=head.content.project if vault.fence else "",
            allowed_hosts=self.allowed_hosts or head.content.allowed_hosts,
        )
        ref = (await vault.save(new, data=self.secret.encode())).stamp.asset
        content = masked(head.content, self.secret, ref)
        saved = await vault.save(
            structs.replace(content, secret_refs=(*content.secret_refs, ref)), head
        )
        erased, remaining = await self._sweep(vault, saved.stamp.position)
        await vault.audit("credential.protect", self.asset)
        return Protected(self.asset, saved.stamp.id, ref, erased, remaining)

    def _check(self, content: Content) -> None:
        # Only text that the caller can read is searched, so no answer confirms a guessed secret.
        if content.has_bytes or content.protected:
            raise Forbidden("`protect_secret` works on no file, credential or profile.")
        references = [f"{{{{secret:{ref}}}}}" for ref in ("", *content.secret_refs)]
        fixed = (*references, *content.links, *content.allowed_hosts, *self.allowed_hosts)
        if any(self.secret in text for text in (*fixed, content.card_type, *_keys(content.data))):
            raise Invalid("That text is part of a reference, id, host or field name, which stay.")
        count = self._occurrences(content)
        if not count:
            raise Invalid(
                "{asset} does not hold that text. Case and spaces count.", asset=self.asset
            )
        if count > _MAX_OCCURRENCES:
            raise Invalid("That text occurs more than {limit} times.", limit=_MAX_OCCURRENCES)

    def _occurrences(self, content: Content) -> int:
        written = structs.replace(content, form="", imported="")
        fields = [value for name, value in structs.asdict(written).items() if name != "kind"]
        return sum(text.count(self.secret) for text in _texts(fields))

    async def _sweep(self, vault: Vault, before: int | None) -> tuple[int, int]:
        """Erase the earlier revisions that hold the secret. Count those erased, and those left."""
        head, erased, remaining = await vault.head(self.asset), 0, 0
        while before:
            page, before = await RevisionReader(vault).history(head, before, _PAGE)
            holding = [p.stamp for p in page if p.content and self._occurrences(p.content)]
            if holding and vault.may(Right.ALLOW_ALL):
                erased += await vault.erase_revisions(holding)
            else:
                remaining += len(holding)
        return erased, remaining


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _keys(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _keys(item)
