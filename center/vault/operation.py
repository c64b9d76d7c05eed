from abc import abstractmethod
from typing import ClassVar, Generic, TypeVar

import msgspec

from center.access.rights import Right
from center.vault.revision import Revision
from center.vault.vault import Vault

Result = TypeVar("Result")


class Operation(
    msgspec.Struct,
    Generic[Result],
    frozen=True,
    tag_field="op",
    omit_defaults=True,
    forbid_unknown_fields=True,
):
    """One class declares an operation: its name (the tag), its request, its rights, its handler."""

    needs: ClassVar[Right]
    spans_projects: ClassVar[bool] = False
    """It concerns the whole vault, so a caller with a fence is refused."""
    audited: ClassVar[bool] = False
    destructive: ClassVar[bool] = False
    """It removes something, or changes what was there."""
    in_steps: ClassVar[bool] = False
    """It may be long, so it commits where it calls `vault.steps.pause`. A repeat carries it on."""

    @classmethod
    def op(cls) -> str:
        return str(cls.__struct_config__.tag)

    @classmethod
    def writes(cls) -> bool:
        """Say whether it runs in a transaction. Outside one, the database refuses to write."""
        return cls.audited or bool(cls.needs & (Right.WRITE | Right.DELETE | Right.ALLOW_ALL))

    def check_caller(self, vault: Vault) -> None:
        """Refuse a caller who lacks its rights, or whose fence it would cross."""
        vault.require(self.needs, f"`{self.op()}`")
        if self.spans_projects:
            vault.require_unfenced(f"`{self.op()}`")

    @abstractmethod
    async def run(self, vault: Vault) -> Result: ...

    async def after_commit(self, vault: Vault, result: Result) -> Result:
        """Add to a write's result by reading, while other writers have their turns again."""
        return result


class Written(msgspec.Struct, frozen=True, omit_defaults=True):
    asset: str
    revision: str
    duplicate: bool = False

    @classmethod
    def of(cls, revision: Revision, *, duplicate: bool = False) -> "Written":
        return cls(revision.stamp.asset, revision.stamp.id, duplicate)
