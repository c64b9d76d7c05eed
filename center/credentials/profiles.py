"""Saving secrets: by themselves, or in a profile, a card that only its own operation edits."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import msgspec
from msgspec import Meta, structs

from center import wire
from center.access.rights import Right
from center.credentials.codes import generator
from center.credentials.storing import Hosts, Secret, check_url, credentials, with_secrets
from center.errors import Invalid
from center.vault.content import Content, Id, Line, Lines, Notes
from center.vault.creation_keys import already_created, id_for
from center.vault.operation import Operation, Written
from center.vault.revision import Revision
from center.vault.vault import Vault

Variable = Annotated[str, Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$(?!\n)", max_length=128)]
Value = Annotated[str, Meta(max_length=65536)]


class _Details(msgspec.Struct, frozen=True):
    values: dict[str, str] = {}


class _Saving(Operation[Written], frozen=True, kw_only=True):
    needs = Right.WRITE | Right.SECRETS
    destructive = True
    title: Line | None = None
    notes: Notes | None = None
    tags: Lines | None = None
    project: Line | None = None
    allowed_hosts: Hosts | None = None
    asset: Id | None = None
    expected_revision: Id | None = None
    creation_key: Id | None = None

    def __repr__(self) -> str:
        return f"<{self.op()}>"

    async def run(self, vault: Vault) -> Written:
        new_id = None if self.asset else id_for(vault, self.creation_key)
        return await already_created(vault, new_id) or Written.of(await self._save(vault, new_id))

    @abstractmethod
    async def _save(self, vault: Vault, new_id: str | None) -> Revision: ...

    async def _start(self, vault: Vault, blank: Content) -> tuple[Content, Revision | None]:
        """The content with the common fields set, and the head that it follows."""
        if self.expected_revision and not self.asset:
            raise Invalid("`expected_revision` needs the `asset` to update.")
        head = await vault.head(self.asset, self.expected_revision) if self.asset else None
        before = head.content if head else blank
        if _sort(before) != _sort(blank):
            raise Invalid(
                "{asset} is not something that `{operation}` updates.",
                asset=self.asset,
                operation=self.op(),
            )
        common = ("title", "notes", "tags", "project", "allowed_hosts")
        content = structs.replace(before, **self._given(common))
        if not content.title.strip():
            raise Invalid("`{operation}` needs a `title`.", operation=self.op())
        return content, head

    def _given(self, names: tuple[str, ...]) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(self, name)) is not None}


def _sort(content: Content) -> tuple[str, str, bool]:
    return content.kind, content.form, content.protected


class CredentialSet(_Saving, tag="credential_set", frozen=True):
    """Store a secret as a credential, or with `asset` replace one. Omitted fields are kept."""

    secret: Secret | None = None

    async def _save(self, vault: Vault, new_id: str | None) -> Revision:
        content, head = await self._start(vault, Content(kind="credential"))
        if not (head or self.secret):
            raise Invalid("A new credential needs a `secret`.")
        data = self.secret.encode() if self.secret else None
        return await vault.save(content, head, data, new_id)


class _Profile(_Saving, frozen=True):
    form: ClassVar[str]
    readable: ClassVar[tuple[str, ...]] = ()
    hidden: ClassVar[tuple[str, ...]] = ()
    required: ClassVar[str] = ""

    def _secrets(self) -> Mapping[str, str | None]:
        return self._given(self.hidden)

    def _deletes_cleared(self) -> bool:
        return False

    async def _save(self, vault: Vault, new_id: str | None) -> Revision:
        card, head = await self._start(vault, Content(kind="card", form=self.form, protected=True))
        if self.required and not (head or getattr(self, self.required)):
            raise Invalid(
                "A new {form} card needs `{required}`.", form=self.form, required=self.required
            )
        given = self._given(self.readable)
        if given.get("url"):
            check_url(given["url"], "url")
        if head and card.allowed_hosts != head.content.allowed_hosts:
            await _limit_hosts(vault, card)
        card = await with_secrets(
            vault, card, self._secrets(), delete_cleared=self._deletes_cleared()
        )
        merged = wire.convert(card.data, _Details).values | given
        values = {name: value for name, value in merged.items() if value}
        lines = [f"{name}: {value}" for name, value in values.items()]
        lines += [f"{name}: (secret)" for name in card.data["secrets"]]
        card = structs.replace(card, body="\n".join(lines), data=card.data | {"values": values})
        return await vault.save(card, head, new_id=new_id)


async def _limit_hosts(vault: Vault, card: Content) -> None:
    """Copy a profile's `allowed_hosts` to its credentials, which can be asked for by id."""
    for head in await credentials(vault, list(card.secret_refs)):
        await vault.save(structs.replace(head.content, allowed_hosts=card.allowed_hosts), head)


class _WithOptionalSecret(_Profile, frozen=True, kw_only=True):
    remove: Annotated[tuple[Line, ...], Meta(max_length=8)] = ()
    with_credentials: bool = False

    def _deletes_cleared(self) -> bool:
        return self.with_credentials

    def _secrets(self) -> Mapping[str, str | None]:
        given = super()._secrets()
        for name in self.remove:
            if name not in self.hidden or name == self.required:
                raise Invalid("`{name}` is not an optional secret of this card.", name=name)
            if name in given:
                raise Invalid("Give `{name}` a new value or remove it, not both.", name=name)
        return {**given, **dict.fromkeys(self.remove)}


class AccountCard(_WithOptionalSecret, tag="account_card", frozen=True):
    """Save an account at a service, or with `asset` update one. `password` becomes a credential.
    `remove` can name it, and `with_credentials` then deletes that credential too.
    """

    form = "account"
    readable = ("service", "username", "email", "url")
    hidden = ("password",)
    service: Line | None = None
    username: Line | None = None
    email: Line | None = None
    url: Line | None = None
    password: Secret | None = None


class EnvCard(_Profile, tag="env_card", frozen=True):
    """Save environment variables, or with `asset` change some. Each value becomes a credential;
    null removes a variable, and `with_credentials` deletes its credential too.
    """

    form = "env"
    required = "variables"
    variables: Annotated[dict[Variable, Value | None], Meta(max_length=128)] = msgspec.field(
        default_factory=dict
    )
    with_credentials: bool = False

    def _deletes_cleared(self) -> bool:
        return self.with_credentials

    def _secrets(self) -> Mapping[str, str | None]:
        return self.variables


class TokenCard(_Profile, tag="token_card", frozen=True):
    """Save an API token, or with `asset` update one. `token` becomes a credential."""

    form = "token"
    readable = ("service", "url", "expires")
    hidden = ("token",)
    required = "token"
    token: Secret | None = None
    service: Line | None = None
    url: Line | None = None
    expires: Line | None = None


class LoginCard(_WithOptionalSecret, tag="login_card", frozen=True):
    """Save a site's login, or with `asset` update one. `password` and `otp` (a Base32 seed or an
    otpauth URI) become credentials. `remove` can name `otp`, and `with_credentials` then deletes
    its credential too.
    """

    form = "login"
    readable = ("username", "url")
    hidden = ("password", "otp")
    required = "password"
    username: Line | None = None
    password: Secret | None = None
    url: Line | None = None
    otp: Secret | None = None

    def _secrets(self) -> Mapping[str, str | None]:
        if self.otp:
            generator(self.otp)
        return super()._secrets()


class OtpCard(_Profile, tag="otp_card", frozen=True):
    """Save a source of one-time codes, or with `asset` update one. `secret` is a Base32 seed
    (TOTP) or an otpauth URI (TOTP or HOTP), and becomes a credential.
    """

    form = "otp"
    readable = ("service", "username")
    hidden = ("secret",)
    required = "secret"
    secret: Secret | None = None
    service: Line | None = None
    username: Line | None = None

    def _secrets(self) -> Mapping[str, str | None]:
        if self.secret:
            generator(self.secret)
        return super()._secrets()
