"""A typed client for a Center's HTTP API. Every failure is a `CenterError`."""

import os
import re
import ssl
from collections.abc import Iterator, Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any, Self, TypeVar, get_type_hints
from urllib.parse import quote

import httpx
import msgspec
import truststore

from center import errors
from center.access.chain import Entry, Head
from center.access.messages import (
    PAGE,
    AddedMember,
    AuditFilter,
    BootstrapTicket,
    DeletedVault,
    Device,
    Entries,
    GrantList,
    GrantTicket,
    IssuedGrant,
    Member,
    MemberChange,
    MemberList,
    NamedVault,
    NewGrant,
    NewMember,
    NewRequest,
    Rekey,
    Request,
    RequestList,
    Revoked,
    Session,
    Status,
    Ticket,
    Unlock,
    UnlockTicket,
    VaultAccess,
    VaultList,
    VaultSummary,
)
from center.compatibility.http_clients import library_of
from center.devices.log import LogPage
from center.devices.records import Attestation, Envelope, Offer, Revocation, Rotation
from center.devices.replies import (
    Approval,
    Envelopes,
    NewPairing,
    Pairing,
    SealedCard,
    SealedCards,
    Withdrawal,
)
from center.errors import CenterError, Invalid, LimitReached, Unavailable
from center.loopback import LOOPBACK_HOSTS
from center.status import ServerStatus
from center.store.vault_name import VaultName
from center.team.messages import Invitation, InvitationList, IssuedInvitation, NewInvitation
from center.validation import in_words

if TYPE_CHECKING:
    from center.vault.operation import Operation

Reply = TypeVar("Reply")

_PORTS = {"http": 80, "https": 443}
_HOST = re.compile(rb"[a-zA-Z0-9_.:-]+")
_TICKET_ROUTES = {BootstrapTicket: "bootstrap", GrantTicket: "mcp-grant", UnlockTicket: "unlock"}
_BY_CODE = {
    kind.code: kind
    for kind in vars(errors).values()
    if isinstance(kind, type) and issubclass(kind, CenterError)
}


class PublicKey(msgspec.Struct, frozen=True):
    center_id: str
    public_key: str


class _Refusal(msgspec.Struct, frozen=True):
    error: str
    message: str


class CenterClient:
    """Calls a Center's HTTP API with one bearer token.

    `ca_file`, `insecure` and `timeout` set up its own connection. A client passed as `http` keeps
    its own settings, and is left open.
    """

    def __init__(
        self,
        url: str,
        token: str | None = None,
        *,
        ca_file: str | PathLike[str] | None = None,
        insecure: bool = False,
        timeout: float = 60,
        http: httpx.Client | None = None,
    ) -> None:
        self.url = center_origin(url)
        if token and not (token.isascii() and token.isprintable()):
            raise Invalid("A bearer is printable ASCII on one line.")
        if http and (ca_file or insecure):
            raise Invalid("Set TLS on the client that you pass as `http`.")
        self._headers = {"authorization": f"Bearer {token.strip()}"} if token else {}
        self._owns_http = http is None
        # A proxy from the environment would read a loopback bearer in the clear.
        trust_env = httpx.URL(self.url).host not in LOOPBACK_HOSTS
        self._http = http or httpx.Client(
            verify=_trust(ca_file, insecure, trust_env),
            timeout=httpx.Timeout(timeout, connect=min(timeout, 10)),
            trust_env=trust_env,
        )

    def __repr__(self) -> str:
        return f"CenterClient({self.url!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._owns_http:
            self._http.close()

    def call(
        self,
        method: str,
        route: str,
        reply: type[Reply],
        *ids: str,
        body: object = None,
        query: Mapping[str, str | int | tuple[str, ...] | None] | None = None,
    ) -> Reply:
        """Send one request, with `ids` quoted into the route's `{}`. It is never retried."""
        library = library_of(self._http)
        try:
            response = self._http.request(
                method,
                self.url + route.format(*map(_segment, ids)),
                params={name: value for name, value in (query or {}).items() if value is not None},
                content=None if body is None else msgspec.json.encode(body),
                headers=self._headers | {"content-type": "application/json"},
                follow_redirects=False,
            )
        except (UnicodeError, library.InvalidURL) as error:
            raise Invalid("That cannot be sent: {reason}.", reason=error) from None
        except library.HTTPError as error:
            cause = str(error) or type(error).__name__
            raise Unavailable(
                "Cannot reach the Center at {url}: {cause}", url=self.url, cause=cause
            ) from error
        if not response.is_success:
            raise self._refusal(response)
        try:
            return msgspec.json.decode(response.content, type=reply)
        except (ValueError, RecursionError) as error:
            raise Unavailable(
                "{url} did not answer as a Center does: {reason}",
                url=self.url,
                reason=in_words(error),
            ) from error

    def run(self, operation: "Operation[Reply]", *, route: str = "/v1/rpc") -> Reply:
        """Run a vault operation, and return the result type that it declares."""
        result: type[Reply] = _declared_result(type(operation))
        return self.call("POST", route, result, body=operation)

    def rpc(self, request: Mapping[str, object]) -> Any:
        """Run a vault operation given as plain JSON, and return plain JSON."""
        return self.call("POST", "/v1/rpc", object, body=dict(request))

    def session(self) -> Session:
        return self.call("GET", "/v1/session", Session)

    def public_key(self) -> PublicKey:
        return self.call("GET", "/v1/public-key", PublicKey)

    def issue_ticket(self, wanted: BootstrapTicket | GrantTicket | UnlockTicket) -> Ticket:
        route = f"/v1/tickets/{_TICKET_ROUTES[type(wanted)]}"
        return self.call("POST", route, Ticket, body=wanted)

    def status(self) -> Status:
        return self.call("GET", "/v1/admin/status", Status)

    def server_status(self) -> ServerStatus:
        return self.call("GET", "/v1/admin/server", ServerStatus)

    def lock(self) -> Status:
        return self.call("POST", "/v1/admin/lock", Status)

    def unlock(self, password: str) -> Status:
        return self.call("POST", "/v1/admin/unlock", Status, body=Unlock(password))

    def rekey(self, password: str, new_password: str) -> Status:
        return self.call("POST", "/v1/admin/rekey", Status, body=Rekey(password, new_password))

    def vaults(self) -> VaultList:
        return self.call("GET", "/v1/vaults", VaultList)

    def vault(self, vault: str) -> VaultSummary:
        return self.call("GET", "/v1/vaults/{}", VaultSummary, vault)

    def create_vault(self, name: str) -> VaultName:
        return self.call("POST", "/v1/vaults", VaultName, body=NamedVault(name))

    def rename_vault(self, vault: str, new_name: str) -> VaultName:
        return self.call("PATCH", "/v1/vaults/{}", VaultName, vault, body=NamedVault(new_name))

    def delete_vault(self, vault: str, *, confirm: str) -> DeletedVault:
        """Erase a vault for good. `confirm` is its name."""
        return self.call("DELETE", "/v1/vaults/{}", DeletedVault, vault, query={"confirm": confirm})

    def access(self, vault: str) -> VaultAccess:
        return self.call("GET", "/v1/access/{}", VaultAccess, vault)

    def members(self) -> MemberList:
        return self.call("GET", "/v1/members", MemberList)

    def add_member(self, wanted: NewMember) -> AddedMember:
        return self.call("POST", "/v1/members", AddedMember, body=wanted)

    def set_member(self, member_id: str, wanted: MemberChange) -> Member:
        return self.call("PATCH", "/v1/members/{}", Member, member_id, body=wanted)

    def remove_member(self, member_id: str) -> Revoked:
        return self.call("DELETE", "/v1/members/{}", Revoked, member_id)

    def rotate_token(self, member_id: str) -> AddedMember:
        return self.call("POST", "/v1/members/{}/token", AddedMember, member_id)

    def rotate_to_link(self, member_id: str) -> IssuedInvitation:
        return self.call("POST", "/v1/members/{}/link", IssuedInvitation, member_id)

    def invitations(self) -> InvitationList:
        return self.call("GET", "/v1/invitations", InvitationList)

    def invite(self, wanted: NewInvitation) -> IssuedInvitation:
        return self.call("POST", "/v1/invitations", IssuedInvitation, body=wanted)

    def cancel_invitation(self, invitation_id: str) -> Invitation:
        return self.call("DELETE", "/v1/invitations/{}", Invitation, invitation_id)

    def grants(self, vault: str | None = None) -> GrantList:
        return self.call("GET", "/v1/grants", GrantList, query={"vault": vault})

    def issue_grant(self, wanted: NewGrant) -> IssuedGrant:
        return self.call("POST", "/v1/grants", IssuedGrant, body=wanted)

    def revoke_grant(self, grant_id: str) -> Revoked:
        return self.call("DELETE", "/v1/grants/{}", Revoked, grant_id)

    def requests(self, vault: str | None = None, status: str | None = None) -> RequestList:
        query = {"vault": vault, "status": status}
        return self.call("GET", "/v1/requests", RequestList, query=query)

    def create_request(self, wanted: NewRequest) -> Request:
        return self.call("POST", "/v1/requests", Request, body=wanted)

    def get_request(self, request_id: str) -> Request:
        return self.call("GET", "/v1/requests/{}", Request, request_id)

    def approve(self, request_id: str, attestation: Attestation | None = None) -> Request:
        body = Approval(attestation) if attestation else None
        return self.call("POST", "/v1/requests/{}/approve", Request, request_id, body=body)

    def reject(self, request_id: str) -> Request:
        return self.call("POST", "/v1/requests/{}/reject", Request, request_id)

    def cancel(self, request_id: str) -> Request:
        return self.call("POST", "/v1/requests/{}/cancel", Request, request_id)

    def claim(self, request_id: str) -> IssuedGrant:
        return self.call("POST", "/v1/requests/{}/claim", IssuedGrant, request_id)

    def create_pairing(self, offer: Offer) -> NewPairing:
        return self.call("POST", "/v1/devices/pairings", NewPairing, body=offer)

    def redeem_pairing_code(self, code: str) -> Pairing:
        return self.call("GET", "/v1/devices/pairings/{}", Pairing, code)

    def revoke_device(self, device: str, revocation: Revocation | None = None) -> Device:
        body = Withdrawal(revocation) if revocation else None
        return self.call("DELETE", "/v1/devices/{}", Device, device, body=body)

    def rotate_identity(self, rotation: Rotation) -> Rotation:
        return self.call("POST", "/v1/devices/identity-rotations", Rotation, body=rotation)

    def device_log(self, vault: str | None = None, after: int = 0) -> LogPage:
        return self.call("GET", "/v1/devices/log", LogPage, query={"vault": vault, "after": after})

    def put_envelope(self, envelope: Envelope) -> SealedCard:
        place = (envelope.vault, envelope.card, envelope.device)
        return self.call("PUT", "/v1/sealed/{}/{}/{}", SealedCard, *place, body=envelope)

    def envelope(self, vault: str, card: str, device: str) -> Envelope:
        return self.call("GET", "/v1/sealed/{}/{}/{}", Envelope, vault, card, device)

    def delete_envelope(self, vault: str, card: str, device: str) -> SealedCard:
        return self.call("DELETE", "/v1/sealed/{}/{}/{}", SealedCard, vault, card, device)

    def envelopes(self, device: str | None = None) -> Envelopes:
        return self.call("GET", "/v1/sealed", Envelopes, query={"device": device})

    def cards_to_rotate(self, vault: str | None = None) -> SealedCards:
        return self.call("GET", "/v1/sealed/rotation", SealedCards, query={"vault": vault})

    def audit_head(self) -> Head:
        return self.call("GET", "/v1/audit/head", Head)

    def audit_page(
        self,
        vault: str | None = None,
        after: int = 0,
        limit: int = PAGE,
        wanted: AuditFilter | None = None,
    ) -> Entries:
        query = msgspec.structs.asdict(wanted or AuditFilter())
        query |= {"vault": vault, "after": after, "limit": limit, "object": query.pop("objects")}
        return self.call("GET", "/v1/audit", Entries, query=query)

    def audit_entries(self, vault: str | None = None, after: int = 0) -> Iterator[Entry]:
        """Yield every audit entry that this bearer may see, fetching a page at a time."""
        while True:
            page = self.audit_page(vault, after)
            yield from page.entries
            if page.next is None:
                return
            if page.next <= after:
                raise Unavailable(
                    "{url} serves the same page of its audit log again.", url=self.url
                )
            after = page.next

    def _refusal(self, response: httpx.Response) -> CenterError:
        status = response.status_code
        if 300 <= status < 400:
            return Unavailable(
                "{url} redirects, which is not followed. Use the final URL.", url=self.url
            )
        try:
            refusal = msgspec.json.decode(response.content, type=_Refusal)
        except (ValueError, RecursionError):
            return Unavailable(
                "{url} answered HTTP {status}, and not as a Center does.",
                url=self.url,
                status=status,
            )
        kind = _BY_CODE.get(refusal.error, Unavailable if status >= 500 else CenterError)
        wait = response.headers.get("retry-after", "")
        if kind is LimitReached and wait.isdecimal():
            return LimitReached("{reason}", int(wait), reason=refusal.message)
        return kind(refusal.message)


def center_origin(url: str) -> str:
    """Check and normalise a Center's URL. An error omits the URL, which may hold a password."""
    try:
        parts = httpx.URL(url.strip())
        usable = parts.scheme in _PORTS and _HOST.fullmatch(parts.raw_host)
    except (httpx.InvalidURL, ValueError):
        usable = False
    if not usable or not 0 <= (parts.port or 0) < 2**16:
        raise Invalid("A Center's URL looks like https://center.example.com.")
    if parts.userinfo or parts.path.strip("/") or parts.query or parts.fragment:
        raise Invalid("A Center's URL is an origin only: no user, path, query or fragment.")
    if parts.scheme == "http" and parts.host not in LOOPBACK_HOSTS:
        raise Invalid("A Center's URL must use https, unless its host is loopback.")
    return f"{parts.scheme}://{parts.netloc.decode()}".removesuffix(f":{_PORTS[parts.scheme]}")


def _trust(
    ca_file: str | PathLike[str] | None, insecure: bool, trust_env: bool
) -> ssl.SSLContext | bool:
    """Choose httpx's `verify`: the CA file, else the environment's CAs, else the system's."""
    if ca_file is None:
        if insecure:
            return False
        if trust_env and (os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR")):
            return True  # httpx reads these two itself.
        # httpx's default is certifi's list, which lacks the authorities that a company installs.
        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if insecure:
        raise Invalid("A CA file has no effect when certificates are not checked. Choose one.")
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise Invalid(
            "{ca_file} cannot be read as PEM certificates: {reason}", ca_file=ca_file, reason=error
        ) from None


def _segment(name: str) -> str:
    # Quoting is not enough for these: a proxy or a router would resolve them to another route.
    if not name.strip(".") or "/" in name:
        raise Invalid("That is not an id or a name: it is empty, only dots, or has a slash.")
    return quote(name, safe="")


def _declared_result(kind: "type[Operation[Any]]") -> Any:
    return get_type_hints(kind.run)["return"]
