"""Who a bearer turned out to be, and the checks that every access route shares."""

from dataclasses import dataclass
from typing import Literal

from center.access.fence import Fence
from center.access.scopes import Role, Scope
from center.errors import Forbidden, Unauthenticated
from center.store.vaults import VaultName

OPERATOR_ID = "center-admin"
SYSTEM_ID = "system"


@dataclass(frozen=True)
class Principal:
    kind: Literal["operator", "owner", "member", "static", "grant"]
    subject: str
    vault: VaultName | None
    """None for the operator alone, who manages every vault's access and reads no content."""
    scope: Scope
    role: Role
    generation: int = 0
    grant: str | None = None
    issued_by: str | None = None
    expiry: int | None = None
    depth: int = 0
    borrowed: bool = False
    """Somebody other than its subject has held this bearer, or one that it descends from."""
    delegable: bool = True
    session: str | None = None
    """The hash of the session that a member came with, if it was not their lasting token."""
    device: str | None = None
    """The paired device whose grant this is."""
    fence: Fence | None = None

    @classmethod
    def owner(cls, subject: str, vault: VaultName) -> "Principal":
        """The gateway's owner, at work in one vault."""
        return cls("owner", subject, vault, Scope.ALLOW_ALL, Role.OWNER)

    @property
    def true_issuer(self) -> str:
        """Who answers for a grant that this bearer issues."""
        return self.issued_by or self.subject

    def require_operator(self) -> None:
        if self.kind != "operator":
            raise Forbidden("Only the operator's admin token may do this.")

    @property
    def manages_vault(self) -> bool:
        """Whether it may see and change everyone's access, which spans all projects."""
        return self.role.manages_access and self.fence is None

    def require_manager(self) -> None:
        self.require_delegator()
        if self.fence:
            raise Forbidden("This concerns the whole vault, and you are limited to some projects.")

    def require_delegator(self) -> None:
        if self.device:
            raise Forbidden("A device manages no access and seals nothing. Use a member's token.")
        if not self.role.manages_access:
            raise Forbidden(
                "This needs the admin or owner role, and yours is {role}.", role=self.role
            )

    def content_vault(self, named: str | None = None) -> VaultName:
        """The bearer's own vault, which is the only one that it may name."""
        if self.vault is None:
            raise Unauthenticated("The admin token reads no content. Use a member or a grant.")
        if named is not None and named != self.vault.id and named.lower() != self.vault.name:
            raise Forbidden("This bearer is bound to the vault {vault}.", vault=self.vault.name)
        return self.vault


OPERATOR = Principal("operator", OPERATOR_ID, None, Scope.ALLOW_ALL, Role.OWNER)
