"""A write, together with the secrets that were taken out of its text."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar

import msgspec
from msgspec import Meta, structs

from center import wire
from center.access.rights import Right
from center.credentials.storing import Name, Secret
from center.errors import Invalid
from center.memory.remembering import Remembered
from center.vault.content import Content
from center.vault.operation import Operation, Written
from center.vault.revision import Revision
from center.vault.revision_reader import RevisionReader
from center.vault.vault import Vault
from center.vault.writing import Draft

MAX_SECRETS = 100
_MAX_LINKS = 256


class Carried(msgspec.Struct, frozen=True):
    result: Any
    """The write's own."""


def may_carry_secrets(operation: type[Operation[Any]]) -> bool:
    """Say whether it writes what assistants can read."""
    needs = operation.needs
    return Right.WRITE in needs and Right.SECRETS not in needs and operation is not MoveSecrets


class MoveSecrets(Operation[Carried], tag="move_secrets", frozen=True):
    """Run `write`, another operation, and in the same transaction store the `secrets` that were
    taken out of its text, by name. Each becomes a credential that links to what was written.
    It needs no access to secrets, and tells nothing about those that the vault holds.
    """

    needs = Right.WRITE
    destructive = True
    operations: ClassVar[Mapping[str, type[Operation[Any]]]]
    """Set by `center.operations`, whose table lists this operation too."""
    write: dict[str, Any]
    secrets: Annotated[dict[Name, Secret], Meta(max_length=MAX_SECRETS)]

    def __repr__(self) -> str:
        return f"<{self.op()}>"

    async def run(self, vault: Vault) -> Carried:
        write = self._write()
        write.check_caller(vault)
        result = await write.run(vault)
        if not getattr(write, "dry_run", False):
            await self._store(vault, _written_by(result, vault))
        return Carried(result)

    async def after_commit(self, vault: Vault, result: Carried) -> Carried:
        return Carried(await self._write().after_commit(vault, result.result))

    def _write(self) -> Operation[Any]:
        declared = self.operations.get(str(self.write.get("op")))
        if not (declared and may_carry_secrets(declared)):
            raise Invalid("`write` is an operation that writes memories or cards.")
        return wire.convert(self.write, declared)

    async def _store(self, vault: Vault, sources: list[str]) -> None:
        """Append a revision even for a known secret, or a list's cursor would confirm a guess."""
        caller = replace(vault.caller, rights=vault.caller.rights | Right.SECRETS, fence=None)
        keeper = Vault(vault.unchecked_ledger, caller, vault.now, {})
        # Not the memory's words, which would outlive its erasure here. The link says where from.
        origin = f", saved {datetime.fromtimestamp(vault.now, UTC):%Y-%m-%d %H:%M} UTC"
        for secret, name in {secret: name for name, secret in self.secrets.items()}.items():
            key = vault.storage.keys.fingerprint(msgspec.json.encode(("pasted", secret)))
            asset, data = key[:10].hex(), secret.encode()
            content = Content(name + origin, kind="credential", created_at=vault.now)
            head = None
            if found := await RevisionReader(keeper).head(asset):
                # The owner may have renamed, limited or replaced it. An erased one starts anew.
                head = Revision(found.stamp, found.content or content)
                content = head.content
                if found.content and not found.stamp.deleted:
                    data = await keeper.bytes_of(head)
            links = tuple(dict.fromkeys((*content.links, *sources)))[-_MAX_LINKS:]
            content = structs.replace(content, links=links, updated_at=vault.now)
            await keeper.save_all([(Draft(content, data=data, asset=asset), head)])
        vault.events += keeper.events


def _written_by(result: object, vault: Vault) -> list[str]:
    if isinstance(result, Remembered):
        return [result.memory.id]
    if isinstance(result, Written):
        return [result.asset]
    return [event.revision.stamp.asset for event in vault.events[:_MAX_LINKS]]
