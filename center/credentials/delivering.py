"""Reading credentials. `credential_copy` and `otp` are the only ways out for a secret."""

import msgspec
import pyotp

from center.access.rights import Right
from center.credentials.codes import generator, take_count
from center.credentials.storing import Host, Name, secrets_of
from center.errors import Forbidden, Invalid, NotFound
from center.vault.assets import Asset
from center.vault.content import Content, Id
from center.vault.operation import Operation
from center.vault.protection import host_key
from center.vault.revision import Revision
from center.vault.vault import Vault


class Holder(msgspec.Struct, frozen=True):
    asset: str
    title: str
    field: str
    """Empty for a secret that was moved out of its text."""


class Shown(Asset, frozen=True, kw_only=True):
    secrets: dict[str, str]
    """A card's credential ids, by the `field` that asks for each."""
    held_by: Holder | None = None
    """The card or note that a credential belongs to."""


class CredentialShow(Operation[Shown], tag="credential_show", frozen=True):
    """Describe a credential, or a card that holds some, without any secret."""

    needs = Right.READ | Right.SECRETS
    asset: Id

    async def run(self, vault: Vault) -> Shown:
        head = await vault.head(self.asset)
        content = head.content
        if not (content.kind == "credential" or content.protected or content.secret_refs):
            raise Invalid("{asset} holds no secret.", asset=self.asset)
        holder = await _holder(vault, self.asset) if content.kind == "credential" else None
        shown = msgspec.structs.asdict(Asset.of(head))
        return Shown(**shown, secrets=_fields(content), held_by=holder)


async def _holder(vault: Vault, credential: str) -> Holder | None:
    card = await vault.holder_of(credential)
    if card is None:
        return None
    fields = {ref: field for field, ref in secrets_of(card.content).items()}
    return Holder(card.stamp.asset, card.content.heading, fields.get(credential, ""))


class Copied(msgspec.Struct, frozen=True):
    secret: str

    def __repr__(self) -> str:
        return "<secret>"


class CredentialCopy(Operation[Copied], tag="credential_copy", frozen=True):
    """Deliver a credential's secret, or a card's: its `field`, else its password or only secret.
    Where `allowed_hosts` is set, `host` must be one of them. Each delivery is audited.
    """

    needs = Right.READ | Right.SECRETS
    audited = True
    asset: Id
    field: Name | None = None
    host: Host | None = None

    async def run(self, vault: Vault) -> Copied:
        credential = await _chosen(vault, self.asset, self.field, "password", self.host)
        return Copied(await _opened(vault, credential, "credential.copy"))


class Code(msgspec.Struct, frozen=True, omit_defaults=True):
    code: str
    expires_in: int | None = None
    """Seconds, for TOTP."""

    def __repr__(self) -> str:
        return "<code>"


class Otp(Operation[Code], tag="otp", frozen=True):
    """Deliver a one-time code from a stored seed. HOTP also needs write, and advances once.
    Where `allowed_hosts` is set, `host` must be one of them. Each delivery is audited.
    """

    needs = Right.READ | Right.SECRETS
    audited = True
    asset: Id
    field: Name | None = None
    host: Host | None = None

    async def run(self, vault: Vault) -> Code:
        credential = await _chosen(vault, self.asset, self.field, "otp", self.host)
        source = generator(await _opened(vault, credential, "credential.otp"))
        if isinstance(source, pyotp.TOTP):
            step, elapsed = divmod(vault.now, source.interval)
            return Code(source.generate_otp(step), source.interval - elapsed)
        vault.require(Right.WRITE, "An HOTP code")
        return Code(source.generate_otp(await take_count(vault.storage, source)))


def _fields(card: Content) -> dict[str, str]:
    """Map a card's fields to credential ids. Without secret fields, each id is its own name."""
    return secrets_of(card) if "secrets" in card.data else {ref: ref for ref in card.secret_refs}


async def _chosen(
    vault: Vault, asset: str, field: str | None, usual: str, host: str | None
) -> Revision:
    head = await vault.head(asset)
    _check_host(head.content, host)
    if head.content.kind == "credential":
        if field:
            raise Invalid("A credential has no fields. Leave `field` out.")
        return head
    fields = _fields(head.content)
    if not fields:
        raise Invalid("{asset} holds no secret.", asset=asset)
    ref = fields.get(field or (next(iter(fields)) if len(fields) == 1 else usual))
    if ref is None:
        raise Invalid("Name one of the card's secrets as `field`. `credential_show` lists them.")
    credential = await vault.head(ref)
    if credential.content.kind != "credential":
        raise NotFound("There is no credential with the id {ref}.", ref=ref)
    _check_host(credential.content, host)
    return credential


def _check_host(content: Content, host: str | None) -> None:
    allowed = set(map(host_key, content.allowed_hosts))
    if allowed and not (host and host_key(host) in allowed):
        raise Forbidden("This secret is delivered only for a `host` in its `allowed_hosts`.")


async def _opened(vault: Vault, credential: Revision, action: str) -> str:
    await vault.audit(action, credential.stamp.asset)
    try:
        return (await vault.bytes_of(credential)).decode()
    except UnicodeDecodeError:
        raise Invalid("This credential is not UTF-8 text, so it cannot be delivered.") from None
