"""The requests and replies about invitations, shared by the server and the client."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from center.access.messages import Member, NewMember

MAX_HOURS = 7 * 24

InvitationStatus = Literal["pending", "used", "cancelled", "expired"]


class NewInvitation(NewMember, frozen=True, kw_only=True):
    hours: Annotated[int, Meta(ge=1, le=MAX_HOURS)] = MAX_HOURS
    """How long the link works."""


class Invitation(msgspec.Struct, frozen=True):
    id: str
    status: InvitationStatus
    member: Member
    """Who its holder will be. The generation is 0 for someone who is not a member yet."""
    invited_by: str
    created: int
    expiry: int

    @property
    def is_for_newcomer(self) -> bool:
        return self.member.generation == 0


class IssuedInvitation(Invitation, frozen=True):
    code: str
    """The page `/join?code=` takes it."""


class InvitationList(msgspec.Struct, frozen=True):
    invitations: list[Invitation]
