"""The requests and replies of the access API, shared by the server and the client.

This module imports no storage code, so that the client loads no SQLAlchemy.
"""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import msgspec
from msgspec import UNSET, Meta, UnsetType

from center.access.chain import Entry
from center.access.fence import Fence, asked_for
from center.access.scopes import Role, Scope
from center.store.erasure import Erasure
from center.store.vault_name import DEFAULT, VaultName

if TYPE_CHECKING:
    from sqlalchemy import Row

    from center.access.principal import Principal

Minutes = Annotated[int, Meta(ge=1, le=60)]


class _MayFence(
    msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True
):
    projects: tuple[str, ...] | None = None
    """Limit it to these projects. It never reaches further than those whom it comes from."""
    general: bool | None = None
    """With `projects`: it also reads the memories that belong to no project."""

    @property
    def fence(self) -> Fence | None:
        return asked_for(self.projects, self.general)


class _Fenced(msgspec.Struct, frozen=True, kw_only=True):
    projects: tuple[str, ...] | None = None
    """The projects that it is limited to. Null is the whole vault."""
    general: bool = True
    """Whether it reads the memories that belong to no project."""

    @property
    def fence(self) -> Fence | None:
        return None if self.projects is None else Fence(self.projects, self.general)

    def behind(self, fence: Fence | None) -> Self:
        projects, general = (fence.projects, fence.general) if fence else (None, True)
        return msgspec.structs.replace(self, projects=projects, general=general)


class NewGrant(_MayFence, frozen=True):
    vault: str | None = None
    scope: str | None = None
    write: bool = False
    minutes: Minutes = 15
    grantee: str | None = None


class Grant(_Fenced, frozen=True):
    id: str
    parent: str | None
    issued_by: str
    grantee: str
    scope: Scope
    role: Role
    vault: str
    vault_id: str
    expiry: int
    generation: int
    depth: int
    created: int


class IssuedGrant(Grant, frozen=True):
    subject: str
    token: str


class GrantList(msgspec.Struct, frozen=True):
    grants: list[Grant]


class Revoked(msgspec.Struct, frozen=True):
    revoked: list[str]
    """The ids of the grants that ended, descendants included."""


class MemberChange(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    vault: str | None = None
    scope: str | None = None
    write: bool = False
    role: str | None = None
    projects: tuple[str, ...] | UnsetType | None = UNSET
    """Limit the member to these projects. Null is the whole vault."""
    general: bool | None = None
    """Whether a member with `projects` also reads the memories that belong to no project."""

    def fence_after(self, old: Fence | None) -> Fence | None:
        """Apply `projects` and `general` to a fence. One that is left out keeps its value."""
        held = old.projects if old else None
        projects = held if self.projects is UNSET else self.projects
        is_kept = self.general is None and projects is not None
        return asked_for(projects, bool(old and old.general) if is_kept else self.general)


class NewMember(MemberChange, frozen=True, kw_only=True):
    id: str


class Member(_Fenced, frozen=True):
    id: str
    vault: str
    vault_id: str
    scope: Scope
    role: Role
    generation: int

    @classmethod
    def of(cls, principal: "Principal") -> "Member":
        vault, rights = principal.content_vault(), (principal.scope, principal.role)
        member = cls(principal.subject, vault.name, vault.id, *rights, principal.generation)
        return member.behind(principal.fence)


class AddedMember(Member, frozen=True):
    token: str


class MemberList(msgspec.Struct, frozen=True):
    members: list[Member]


RequestStatus = Literal["pending", "approved", "rejected", "cancelled", "expired"]

Reason = Annotated[str, Meta(max_length=1000, pattern=r"^[^\x00]*$")]


class NewRequest(_MayFence, frozen=True):
    vault: str | None = None
    scope: str | None = None
    write: bool = False
    minutes: Minutes = 15
    reason: Reason = ""
    approvers: Annotated[tuple[str, ...], Meta(max_length=32)] = ()


class Request(_Fenced, frozen=True):
    id: str
    status: RequestStatus
    requester: str
    vault: str
    vault_id: str
    scope: Scope
    minutes: int
    reason: str
    approvers: tuple[str, ...]
    created: int
    changed: int
    decided_by: str | None = None
    claimed: bool = False
    device: str | None = None
    """Set on a pairing: its id. The attestation then says how long the grant lasts."""


class RequestList(msgspec.Struct, frozen=True):
    requests: list[Request]


class Device(msgspec.Struct, frozen=True):
    id: str
    name: str
    status: Literal["active", "expired", "revoked"]
    member: str
    scope: Scope
    fingerprint: str
    approved_by: str
    created: int
    expiry: int

    @classmethod
    def of(cls, row: "Row[*tuple[Any, ...]]", now: int) -> "Device":
        has_expired = row.expiry <= (row.revoked or now)
        return cls(
            id=row.id,
            name=row.name,
            status="expired" if has_expired else "revoked" if row.revoked else "active",
            member=row.member,
            scope=Scope(row.scope),
            fingerprint=row.fingerprint,
            approved_by=row.approved_by,
            created=row.created,
            expiry=row.expiry,
        )


class Session(_Fenced, frozen=True):
    subject: str
    vault: str
    vault_id: str
    scope: Scope
    role: Role
    expires_at: int | None
    can_read: bool
    can_write: bool
    can_delete: bool
    server_readable: bool


class VaultAccess(msgspec.Struct, frozen=True):
    vault: str
    vault_id: str
    members: list[Member]
    static_grants: list[Member]
    grants: list[Grant]
    devices: list[Device]
    needs_rotation: list[str]
    """The sealed cards whose secret a device that has ended may know."""


class VaultList(msgspec.Struct, frozen=True):
    vaults: list[VaultName]


class NamedVault(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str


class VaultSummary(msgspec.Struct, frozen=True):
    id: str
    name: str
    memories: int
    cards: int
    files: int
    credentials: int
    revisions: int
    """Of everything, the trash included."""
    stored_bytes: int
    members: int
    devices: int


class DeletedVault(Erasure, frozen=True):
    id: str
    name: str


Ttl = Annotated[int, Meta(ge=1, le=30 * 86400)]


class _Wanted(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class BootstrapTicket(_Wanted, frozen=True):
    device_name: Annotated[str, Meta(pattern=r"^[^\x00-\x1f]{1,128}$")]
    ttl: Ttl = 3600


class GrantTicket(_Wanted, frozen=True):
    vault: str = DEFAULT
    scope: str | None = None
    write: bool = False
    minutes: Minutes = 15
    ttl: Ttl = 3600


class UnlockTicket(_Wanted, frozen=True):
    ttl: Annotated[int, Meta(ge=1, le=3600)] = 300


class Ticket(msgspec.Struct, frozen=True, omit_defaults=True):
    ticket: str
    access_token: str | None = None


Password = Annotated[str, Meta(min_length=1, max_length=1024)]


class Unlock(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    password: Password


class Rekey(Unlock, frozen=True):
    new_password: Annotated[str, Meta(min_length=12, max_length=1024)]


class Status(Erasure, frozen=True):
    locked: bool
    restart_required: bool


PAGE = 1000


class AuditFilter(msgspec.Struct, frozen=True):
    """Which audit entries are wanted. An entry must match all that is given."""

    action: str | None = None
    """Such as `grant.revoke`, or `grant` for the whole family."""
    person: str | None = None
    """Who did it, whom it was for, or who issued the grant that it was done with."""
    objects: tuple[str, ...] = ()
    """Any of these, such as credentials' ids."""
    since: int | None = None
    until: int | None = None
    """The first second that is left out."""


class Entries(msgspec.Struct, frozen=True):
    entries: list[Entry]
    next: int | None = None
    """The `after` of the next page, if there may be one."""
