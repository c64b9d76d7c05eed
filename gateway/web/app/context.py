"""What a page knows of one request: who is asking, in which vault, and how to answer."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote, unquote, urlencode

from litestar import Response

from center import wire
from center.access.caller import Author, Caller
from center.access.principal import Principal
from center.access.rights import Right
from center.api.failures import status_of
from center.center import Center
from center.errors import CenterError, Forbidden, NotFound
from center.store.vaults import DEFAULT, VaultName
from center.vault.operation import Operation, Result
from gateway.identity.people import People, Visitor
from gateway.web import pages
from gateway.web.app import wording
from gateway.web.app.meter import Meter
from gateway.web.app.navigation import NavigationEntry
from gateway.web.language import _, translated
from gateway.web.pages import AnyRequest, Cookies

if TYPE_CHECKING:
    from gateway.services import Services

Reply = Response[Any]
Wanted = TypeVar("Wanted")

_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    # With no-referrer a browser sends `Origin: null` with our own forms.
    "referrer-policy": "same-origin",
}
_FLASH_SECONDS, _FLASH_LENGTH = 60, 300


@dataclass(frozen=True)
class WebApp:
    """What this program has."""

    people: People
    cookies: Cookies
    services: "Services | None" = None
    """The gateway's. `memories-center` has no OAuth, and so no connections."""
    meters: dict[tuple[str, str], list[Meter]] = field(default_factory=dict, compare=False)
    """By vault and subject: the forms that this process is working through."""

    @property
    def center(self) -> Center | None:
        return self.people.center

    def clock(self) -> float:
        if self.services:
            return self.services.clock()
        if self.center:
            return self.center.store.clock()
        raise NotFound("This server has neither connections nor vaults.")


@dataclass
class Context:
    web: WebApp
    request: AnyRequest
    visitor: Visitor
    vaults: Sequence[VaultName] = ()
    standing: Principal | None = None
    """None in a program without vaults."""
    sections: Sequence[NavigationEntry] = field(default_factory=list)
    section: NavigationEntry | None = None
    waiting: Counter[str] = field(default_factory=Counter)
    """By vault id: the requests that the visitor can decide or start."""
    meters: Sequence[Meter] = ()

    @property
    def center(self) -> Center:
        if self.web.center is None:
            raise NotFound("This server hosts no vaults.")
        return self.web.center

    @property
    def principal(self) -> Principal:
        if self.standing is None:
            raise NotFound("This server hosts no vaults.")
        return self.standing

    @property
    def vault(self) -> VaultName | None:
        return self.standing.vault if self.standing else None

    @property
    def _rights(self) -> Right:
        return self.standing.scope.rights if self.standing else Right.NONE

    def may(self, *rights: str) -> bool:
        """For what a page offers. The dispatcher decides what happens."""
        return all(Right[right.upper()] in self._rights for right in rights)

    def require(self, right: str) -> None:
        """Before showing a form that could only be refused."""
        self._require(Right[right.upper()])

    def _require(self, rights: Right) -> None:
        if missing := rights & ~self._rights:
            raise Forbidden("This needs {right} rights.", right=missing.in_words())

    async def run(self, operation: Operation[Result]) -> Result:
        caller = Caller.of(self.principal)
        self._require(operation.needs)  # The dispatcher's refusal would name the operation.
        return await self.center.dispatcher.run(caller, operation)

    @property
    def id(self) -> str:
        """The route's `{id:str}`."""
        return unquote(self.request.path_params["id"])

    def query(self, name: str) -> str:
        return str(self.request.query_params.get(name, ""))

    async def field(self, name: str) -> str:
        """A browser sends each line break of a text area as CRLF."""
        return (await pages.form_value(self.request, name)).replace("\r\n", "\n")

    async def fields(self, name: str) -> list[str]:
        return await pages.form_values(self.request, name)

    def link(self, asset: str, *below: str, **query: object) -> str:
        """An asset's page, whatever its kind. It remembers the list that the person came from."""
        return self.url("/app/memories", asset, *below, **{"from": self.query("from"), **query})

    def url(self, path: str, *segments: str, **query: object) -> str:
        """Every link and form names its vault, so that each tab stays in the one that it shows."""
        if self.visitor.is_owner and self.vault and self.vault.name != DEFAULT:
            query = {"vault": self.vault.name, **query}
        path = "/".join([path, *map(_segment, segments)])
        given = urlencode({name: value for name, value in query.items() if value})
        return f"{path}?{given}" if given else path

    def page(self, name: str, status: int = 200, /, **values: object) -> Reply:
        """Renders templates/app/`name`.html, with the flash message that is waiting."""
        cookies = self.web.cookies
        flash = unquote(cookies.read(self.request, "flash"))
        shared = {"ctx": self, "url": self.url, "wording": wording, "flash": flash}
        response = pages.page(f"app/{name}", status, _HEADERS, **shared, **values)
        if flash:
            response.set_cookie(cookies.clear("flash"))
        return response

    def refusal(self, name: str, error: CenterError, /, **values: object) -> Reply:
        """A form again, with what the person typed and why it was refused."""
        return self.page(name, status_of(error), error=translated(error), **values)

    def redirect(self, url: str, flash: str = "") -> Reply:
        cookie = self.web.cookies.set("flash", quote(flash[:_FLASH_LENGTH]), _FLASH_SECONDS)
        return pages.see_other(url, *([cookie] if flash else []))

    def who(self, subject: str) -> str:
        return _("You") if subject == self.principal.subject else wording.person(subject)

    def writer(self, author: Author) -> str:
        who = self.who(author.subject)
        return author.client or (_("{who}, by a grant", who=who) if author.grant else who)


def checked(shape: type[Wanted], values: Mapping[str, object]) -> Wanted:
    """A struct's constructor checks no limit, so what a person typed goes through here."""
    return wire.convert(values, shape)


def _segment(text: str) -> str:
    """An imported id may hold a slash or be "..", and the server decodes a path before routing."""
    once = quote(text, safe="")
    return quote(once.replace(".", "%2E") if not once.strip(".") else once, safe="")
