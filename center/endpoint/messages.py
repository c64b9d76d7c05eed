"""What crosses the socket, besides vault operations."""

from typing import Annotated

import msgspec
from msgspec import Meta

from center.access.locking import Password
from center.access.scopes import Scope
from center.endpoint.config import Mode, TrustedCenter
from center.endpoint.modes import Action

TicketText = Annotated[str, Meta(max_length=4096)]


class _Body(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Intent(_Body, frozen=True):
    """Asks whether an action would be refused, before a password is typed for it."""

    action: Action
    ticket: TicketText = ""


class WithPassword(_Body, frozen=True):
    password: Password


class WithTicket(_Body, frozen=True):
    ticket: TicketText


class WithBoth(WithPassword, frozen=True):
    ticket: TicketText


class NewPassword(WithPassword, frozen=True):
    new_password: Password


class Restore(WithPassword, frozen=True):
    backup: Annotated[str, Meta(pattern=r"^/[^\x00]*$")]


class EndpointStatus(msgspec.Struct, frozen=True, omit_defaults=True):
    """The daemon's state. With a SaaS Center, only the first two fields are set."""

    mode: Mode
    centers: tuple[TrustedCenter, ...]
    initialized: bool | None = None
    locked: bool | None = None
    elevated: bool | None = None
    elevated_until: int | None = None
    vaults: list[str] | None = None
    erasure_pending: bool = False


class GrantSession(msgspec.Struct, frozen=True):
    subject: str
    vault_id: str
    scope: Scope
