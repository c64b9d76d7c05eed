"""The rules that hold for a change by every route."""

from collections.abc import Collection, Mapping
from typing import Any

from msgspec import structs

from center.access.caller import Caller
from center.access.rights import Right
from center.access.scopes import Role
from center.errors import Forbidden, Invalid, Malformed
from center.vault.content import Content

MOVED_LITERAL = "literal"
"""The form of a credential whose secret was once written out in another asset."""
_TEXT_FIELDS = ("title", "body", "tags", "source", "aliases", "notes", "category", "project")


def check_change(caller: Caller, before: Content, after: Content) -> None:
    if after.kind != before.kind:
        raise Invalid("An asset's kind never changes.")
    if after.shelf != before.shelf:
        raise Invalid("That id belongs to something else.")
    if Right.ALLOW_ALL not in caller.rights:
        if before.private and not after.private:
            raise Forbidden("Clearing `private` needs allow_all.")
        if widens(before.allowed_hosts, after.allowed_hosts):
            raise Forbidden("Widening `allowed_hosts` needs allow_all.")
    if (before.e2e or after.e2e) and (after.secret_refs or after.has_bytes):
        raise Malformed("An e2e card holds no secret that this server could read.")
    # A device's grant never has this role.
    if before.e2e and not after.e2e and caller.role is not Role.OWNER:
        raise Malformed("Only an owner that is not a device can clear `e2e`.")


def widens(before: Collection[str], after: Collection[str]) -> bool:
    """Say whether a change of `allowed_hosts` lets in a new host. An empty list allows all."""
    return bool(before) and not (after and set(map(host_key, after)) <= set(map(host_key, before)))


def host_key(host: str) -> str:
    return host.strip().rstrip(".").lower()


def no_weaker(old: Content, head: Content) -> Content:
    """Give an old revision's content all the protection that the head has."""
    if head.e2e and not old.e2e:
        raise Malformed("This card is `e2e`, so it cannot go back to content from before that.")
    is_wider = widens(head.allowed_hosts, old.allowed_hosts)
    return structs.replace(
        old,
        private=old.private or head.private,
        protected=old.protected or head.protected,
        allowed_hosts=head.allowed_hosts if is_wider else old.allowed_hosts,
        secret_refs=tuple(dict.fromkeys((*old.secret_refs, *head.secret_refs))),
    )


def masked(content: Content, secret: str, credential: str) -> Content:
    """Replace a secret, wherever it is written out, with a reference to its credential."""

    def mask(value: Any) -> Any:
        if isinstance(value, str) and value not in content.secret_refs:
            return value.replace(secret, f"{{{{secret:{credential}}}}}")
        if isinstance(value, Mapping):
            return {key: mask(item) for key, item in value.items()}
        return type(value)(map(mask, value)) if isinstance(value, list | tuple) else value

    fields = (*_TEXT_FIELDS, "files", "data")
    return structs.replace(content, **{name: mask(getattr(content, name)) for name in fields})
