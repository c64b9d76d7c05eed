"""How a card keeps named secrets: each is a credential, and the card holds only its id."""

from collections.abc import Mapping
from typing import Annotated
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, structs

from center import wire
from center.errors import Invalid
from center.vault.content import Content
from center.vault.revision import Revision
from center.vault.vault import Vault

_MAX_SECRETS = 1024

Secret = Annotated[str, Meta(min_length=1, max_length=65536)]
Name = Annotated[str, Meta(pattern=r"^[^\x00-\x20][^\x00-\x1f]*(?<!\s)$", max_length=128)]
Host = Annotated[str, Meta(pattern=r"^[^\s/@*]+$", max_length=260)]
Hosts = Annotated[tuple[Host, ...], Meta(max_length=256)]


class _Named(msgspec.Struct, frozen=True):
    secrets: dict[str, str] = {}


def secrets_of(card: Content) -> dict[str, str]:
    """Map fields to credential ids, only those in `secret_refs`: an import can forge `data`."""
    named = wire.convert(card.data, _Named).secrets
    return {field: ref for field, ref in named.items() if ref in card.secret_refs}


async def with_secrets(
    vault: Vault, card: Content, changes: Mapping[str, str | None], *, delete_cleared: bool = False
) -> Content:
    """Store each secret, in its field's credential if it has one. None clears the field."""
    named, refs = secrets_of(card), list(card.secret_refs)
    for field, secret in changes.items():
        if secret is None:
            if (cleared := named.pop(field, None)) and delete_cleared:
                await vault.delete_credentials([cleared])
        elif found := await credentials(vault, [named[field]] if field in named else []):
            held = found[0].content
            # A new secret must not stay behind in a project that its card has left.
            moved = structs.replace(held, project=held.project and card.project)
            await vault.save(moved, found[0], secret.encode())
        else:
            title = f"{card.title[:800]}: {field}"
            new = Content(title, kind="credential", allowed_hosts=card.allowed_hosts)
            new = structs.replace(new, project=card.project) if vault.fence else new
            named[field] = (await vault.save(new, data=secret.encode())).stamp.asset
            refs.append(named[field])
    if len(refs) > _MAX_SECRETS:
        raise Invalid(
            "A card refers to at most {limit} credentials, past ones included.", limit=_MAX_SECRETS
        )
    return structs.replace(card, data=card.data | {"secrets": named}, secret_refs=tuple(refs))


async def credentials(vault: Vault, refs: list[str]) -> list[Revision]:
    return [head for head in await vault.heads(refs) if head.content.kind == "credential"]


def check_url(url: str, field: str) -> None:
    """Refuse a URL that carries a password, since URLs are stored as readable text."""
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and not parts.password:
            return
    except ValueError:
        pass
    raise Invalid("`{field}` is an http or https URL, without a password in it.", field=field)
